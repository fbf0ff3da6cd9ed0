#!/usr/bin/env bash
# Cross-builds runbench for aarch64 into build/aarch64, and runs the unit and parser tests under
# qemu-user. Debian's arm64 libraries are unpacked there, so the system's packages do not change.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../.."

readonly LIBRARIES=(
  libarchive-dev libboost-program-options1.81-dev libfmt-dev libgmock-dev libre2-dev libsqlite3-dev
  libyaml-cpp-dev rapidjson-dev zlib1g-dev
)
readonly SUITES=(
  unit why command fms general graphcore mindspeed mlperf probe tft torchtitan trackers
)
readonly work=$PWD/build/aarch64
readonly root=$work/root

unpack_libraries() {
  mkdir -p "$work"/apt/{lists,archives}/partial
  touch "$work/apt/status"
  local apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o APT::Sandbox::User="$(id -un)" -o Debug::NoLocking=1 -o Dir::State="$work/apt"
    -o Dir::State::status="$work/apt/status" -o Dir::Cache="$work/apt")
  "${apt[@]}" update
  "${apt[@]}" install --download-only --no-install-recommends "${LIBRARIES[@]}"
  local package link
  for package in "$work"/apt/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
  while read -r link; do
    ln -sfn "$root$(readlink "$link")" "$link"
  done < <(find "$root" -lname '/*' ! -lname "$root/*")
  echo "${LIBRARIES[*]}" >"$root/unpacked"
}

# The tests start these programs directly, and the kernel need not know about qemu. So each program
# is replaced by a script that emulates it.
emulate() {
  local program
  for program in "$@"; do
    [[ $(head -c 2 "$program") != '#!' ]] || continue
    mv "$program" "$(dirname "$program")/.$(basename "$program")"
    printf '#!/bin/sh\nexec qemu-aarch64 -L %q "%s" "$@"\n' "$root" \
      "$(dirname "$program")/.$(basename "$program")" >"$program"
    chmod +x "$program"
  done
}

[[ $(cat "$root/unpacked" 2>/dev/null) == "${LIBRARIES[*]}" ]] || unpack_libraries
export PKG_CONFIG_SYSROOT_DIR=$root
export PKG_CONFIG_LIBDIR=$root/usr/lib/aarch64-linux-gnu/pkgconfig:$root/usr/share/pkgconfig
read -ra settings <<<"${CMAKE_ARGS:-}"
cmake --preset default -B "$work/build" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR=aarch64 \
  -DCMAKE_CXX_COMPILER=aarch64-linux-gnu-g++ -DCMAKE_SYSROOT="$root" \
  -DCMAKE_CROSSCOMPILING_EMULATOR="qemu-aarch64;-L;$root" "${settings[@]}"
cmake --build "$work/build" --parallel "$(nproc)" --target "${SUITES[@]/%/_tests}"
emulate "$work"/build/bin/* "$work/build/lib/runbench/runbench-supervisor"
ctest --test-dir "$work/build" --output-on-failure --no-tests=error --parallel "$(nproc)" \
  --label-regex "^($(IFS='|' && echo "${SUITES[*]}"))\$" "$@"
