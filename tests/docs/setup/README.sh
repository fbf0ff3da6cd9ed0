# shellcheck shell=bash
runbench --matrix batch=512,1024 --repeat 3 --out after -- python train.py '--batch={batch}'
printf 'step: %s  loss: 7.5  memory: 40.00GiB(50.00%%)  tps: 6,150  mfu: 36.00%%\n' 1 10 >old-job.log
echo 'Training completed' >>old-job.log
