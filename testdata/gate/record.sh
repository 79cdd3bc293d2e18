#!/bin/sh
# Builds and records each variant of g.c, and packs the results beside it.
set -e
record() {
  env -i PATH=/usr/bin perf record -q --no-buildid-cache -e cpu-clock:u -c 250000 -o "$1.data" ./g "$2"
  zstd -qf -19 --rm "$1.data"
}
build() {
  name=$1
  shift
  gcc -O2 "$@" g.c -o g
  zstd -qf -19 g -o "$name.zst"
  record "$name" 1
}
edit='-DEDIT=if (n < 0) return printf("%ld is negative, and %ld\n", n, shift);'
build plain
record plain-slow 3
build renamed -Dhot=warm
build cloned -O3 '-DHOT=__attribute__((noinline))'
build inlined '-DHOT=inline __attribute__((always_inline))'
build renamed-edited -Dhot=warm "$edit"
build stripped -s
build stripped-edited -s "$edit"
record stripped-edited-slow 3
rm g
