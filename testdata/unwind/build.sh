#!/bin/sh
# Builds the programs, records or emulates them, and packs the results beside them.
set -e
emulate() {
  name=$1
  shift
  aarch64-linux-gnu-gcc -O2 -nostdlib -static-pie -fdebug-prefix-map="$PWD"=. "$@" arm64.c -o "$name"
  python3 emulate.py "$name" | zstd -qf -19 -o "$name.tsv.zst"
  zstd -qf -19 --rm "$name"
}
emulate arm64-signed -mbranch-protection=pac-ret
emulate arm64-debug-frame -g -fno-asynchronous-unwind-tables -fno-unwind-tables -fomit-frame-pointer

clang -O2 -fuse-ld=lld -pthread stacks.c -o stacks
env -i PATH=/usr/bin perf record -q --no-buildid-cache -e cpu-clock --call-graph dwarf ./stacks 10000000
# The program's functions in each sample, innermost first, for as long as they follow each other.
perf script --no-inline -F ip,sym,dso | awk -v RS= -F '\n' '{
  line = ""
  for (n = 1; n <= NF && $n ~ /stacks\)$/; n++) { split($n, words, " "); line = line " " words[2] }
  if (line ~ /^ spin /) print substr(line, 2)
}' | sort | uniq -c > callers.txt
zstd -qf -19 --rm stacks perf.data
