#!/usr/bin/env bash
# Usage: cluster.sh serve DIR SERVICE      runs a cluster until SIGTERM, or its parent's death
#        cluster.sh on DIR HOST COMMAND... runs a command on one of its machines
#
# SERVICE is ssh, slurm, or slurm_pair for two Slurm clusters that share a slurmdbd.
#
# The machines are network namespaces: login, node1 and node2. The name node3 has an address and no
# machine. They share all files but DIR/private, where each node sees DIR/NODE instead. It needs root.
set -euo pipefail

readonly ACTION=$1 DIR=$2 NODES=(node1 node2)
export PATH=$PATH:/usr/sbin:/sbin SLURM_CONF=$DIR/slurm.conf

# enter HOST COMMAND...: replaces this process.
enter() {
  exec nsenter --target "$(<"$DIR/$1.pid")" --net --uts --mount env -C "$PWD" "${@:2}"
}

on() { (enter "$@"); }

# await COMMAND...
await() {
  for _ in {1..600}; do
    ! "$@" || return 0
    sleep 0.1
  done
  echo "cluster: gave up waiting for: $*" >&2
  tail "$DIR"/*.log >&2
  return 1
}

# boot HOST PRIVATE_DIRECTORY: a process that holds the machine's name and mounts.
boot() {
  mkdir -p "$2"
  # shellcheck disable=SC2016
  ip netns exec "runbench-$$-$1" unshare --uts sh -ec '
    hostname "$1"
    mount --bind "$2/hosts" /etc/hosts
    mount --bind "$3" "$2/private"
    mount -t tmpfs run /run
    mkdir -p /run/sshd "$2/private/home"
    echo $$ >"$2/$1.pid"
    exec sleep infinity' sh "$1" "$DIR" "$2" &
  disown
  await test -s "$DIR/$1.pid"
}

start_machines() {
  local login=runbench-$$-login node
  printf '%s\n' '127.0.0.1 localhost' '10.77.0.10 login' '10.77.0.'{'1 node1','2 node2','3 node3'} \
    >"$DIR/hosts"
  ip netns add "$login"
  ip -n "$login" -batch - <<<'link set lo up
    link add switch type bridge
    addr add 10.77.0.10/24 dev switch
    link set switch up'
  boot login "$DIR/private"
  for node in "${NODES[@]}"; do
    ip netns add "runbench-$$-$node"
    ip -n "$login" link add "to-$node" up master switch type veth \
      peer name eth0 netns "runbench-$$-$node"
    ip -n "runbench-$$-$node" -batch - <<<"link set lo up
      addr add 10.77.0.${node#node}/24 dev eth0
      link set eth0 up"
    boot "$node" "$DIR/$node"
  done
}

start_ssh() {
  local node
  ssh-keygen -q -t ed25519 -N '' -f "$DIR/host_key"
  ssh-keygen -q -t ed25519 -N '' -f "$DIR/user_key"
  echo "* $(<"$DIR/host_key.pub")" >"$DIR/known_hosts"
  printf '%s\n' "IdentityFile $DIR/user_key" 'IdentitiesOnly yes' \
    "UserKnownHostsFile $DIR/known_hosts" >"$DIR/ssh_config"
  printf '%s\n' "HostKey $DIR/host_key" 'PidFile none' 'StrictModes no' 'UsePAM no' \
    "AuthorizedKeysFile $DIR/user_key.pub $DIR/private/home/.ssh/authorized_keys" \
    'PasswordAuthentication no' 'PermitUserRC no' "SetEnv HOME=$DIR/private/home" >"$DIR/sshd_config"
  for node in "${NODES[@]}"; do
    on "$node" /usr/sbin/sshd -f "$DIR/sshd_config" -E "$DIR/sshd-$node.log"
  done
  for node in "${NODES[@]}"; do await on login ssh -q -F "$DIR/ssh_config" "$node" true; done
}

# has_idle_nodes COUNT [SINFO_FLAG...]
has_idle_nodes() { [[ $(on login sinfo -h -p main -t idle -o %D "${@:2}" 2>/dev/null) == *"$1" ]]; }

# configure_slurm FILE CLUSTER CONTROLLER NODES
configure_slurm() {
  mkdir -p "$DIR/state-$2" "$DIR/spool"
  cat >"$1" <<TEXT
ClusterName=$2
SlurmctldHost=$3
SlurmUser=root
AuthInfo=socket=$DIR/munge.socket
StateSaveLocation=$DIR/state-$2
SlurmdSpoolDir=$DIR/spool/%n
SlurmctldPidFile=$DIR/slurmctld-$2.pid
SlurmdPidFile=$DIR/slurmd-%n.pid
SlurmctldLogFile=$DIR/slurmctld-$2.log
SlurmdLogFile=$DIR/slurmd-%n.log
MailProg=/bin/true
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
SlurmdParameters=config_overrides
ReturnToService=2
KillWait=10
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SchedulerParameters=batch_sched_delay=0,sched_interval=1
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu,npu
NodeName=$4 CPUs=4 RealMemory=2000 Gres=gpu:2,npu:2
PartitionName=main Nodes=ALL Default=YES
PartitionName=urgent Nodes=ALL PriorityTier=2
TEXT
  echo CgroupPlugin=cgroup/v1 >"$DIR/cgroup.conf"
  printf '%s\n' 'Name=gpu File=/dev/'{null,zero} 'Name=npu Count=2' >"$DIR/gres.conf"
}

start_munge() {
  mungekey --create --keyfile "$DIR/munge.key"
  on login munged --force --key-file="$DIR/munge.key" --socket="$DIR/munge.socket" \
    --pid-file="$DIR/munge.pid" --log-file="$DIR/munge.log" --seed-file="$DIR/munge.seed"
}

start_slurm() {
  local node
  configure_slurm "$SLURM_CONF" test login 'node[1-2]'
  start_munge
  on login slurmctld
  for node in "${NODES[@]}"; do on "$node" slurmd; done
  await has_idle_nodes 2
}

# The database is in the login machine's own /run, which is in memory.
start_slurmdbd() {
  on login mkdir /run/database /run/mysqld
  on login mariadbd --no-defaults --user=root --datadir=/run/database --skip-grant-tables \
    --skip-networking --innodb-log-file-size=8M &>"$DIR/mariadb.log" &
  disown
  await on login test -S /run/mysqld/mysqld.sock
  install -m 600 /dev/stdin "$DIR/slurmdbd.conf" <<TEXT
DbdHost=login
SlurmUser=root
AuthInfo=socket=$DIR/munge.socket
PidFile=$DIR/slurmdbd.pid
LogFile=$DIR/slurmdbd.log
StorageType=accounting_storage/mysql
TEXT
  on login slurmdbd
  await on login sacctmgr show cluster &>/dev/null
}

# The login machine belongs to the cluster "near", which has node1. The cluster "far" has node2.
start_slurm_pair() {
  configure_slurm "$SLURM_CONF" near login node1
  configure_slurm "$DIR/far.conf" far node2 node2
  printf '%s\n' AccountingStorage{Type=accounting_storage/slurmdbd,Host=login} \
    "AccountingStoragePass=$DIR/munge.socket" | tee -a "$SLURM_CONF" >>"$DIR/far.conf"
  start_munge
  start_slurmdbd
  on login slurmctld
  on node1 slurmd
  on node2 env SLURM_CONF="$DIR/far.conf" sh -ec 'slurmctld; slurmd'
  await has_idle_nodes 1 --clusters=near
  await has_idle_nodes 1 --clusters=far
}

# Whatever runs in these namespaces was started here.
stop_machines() {
  local host
  for host in login "${NODES[@]}"; do
    ip netns pids "runbench-$$-$host" | xargs -r kill -KILL || true
    ip netns delete "runbench-$$-$host" || true
  done
}

case $ACTION in
  on) enter "${@:3}" ;;
  serve)
    mkdir -p "$DIR"
    trap 'stop_machines; echo >>"$DIR/done"' EXIT
    trap exit TERM INT HUP
    start_machines
    "start_$3"
    touch "$DIR/ready"
    while kill -0 "$PPID" 2>/dev/null; do sleep 0.1; done
    ;;
esac
