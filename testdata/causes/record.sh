#!/bin/sh
# Builds and records the programs of this folder. Run it in a copy of the folder at /tmp/demo/causes.
# NAME.times has the CPU time of one call of each kernel.
set -e
record() {
  name=$1; shift
  "$@" -o "$name"
  env -i /usr/bin/perf record -q -N -e cpu-clock:u -F 3000 -o "$name.data" "./$name" > "$name.times"
  zstd -qf -19 "$name" "$name.data"
}
record c-gcc gcc -O2 -g1 k.c -lm
record c-gcc-O0 gcc -O0 -g1 k.c -lm
record cpp-clang clang++ -O3 -g1 -march=x86-64-v3 c.cpp
cp "$(rustc --print target-libdir)"/libstd-*.so .
record rust rustc --edition 2021 -O -C debuginfo=1 -C prefer-dynamic -C link-arg=-Wl,-rpath,/tmp/demo/causes r.rs
# These are not run. The tests put samples on them.
aarch64-linux-gnu-gcc -O2 -fno-math-errno -mno-outline-atomics k.c -lm -o arm64-gcc
clang --target=aarch64-linux-gnu -fuse-ld=lld -O2 -fno-math-errno -march=armv8.2-a k.c -lm -o arm64-clang
zstd -qf -19 arm64-gcc arm64-clang
