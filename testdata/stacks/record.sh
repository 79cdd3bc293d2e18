#!/bin/sh
# Run in /tmp/demo/stacks, with copies of the two sources.
flags="-O2 -g -D_GNU_SOURCE -fno-omit-frame-pointer -momit-leaf-frame-pointer"
gcc $flags -shared -fPIC library.c -o library.so
gcc $flags calls.c ./library.so -pthread -o calls
env -i /usr/bin/perf record -N -e cpu-clock:u -F 1000 -g --sample-cpu -o perf.data ./calls
zstd -19 -f calls library.so perf.data
aarch64-linux-gnu-gcc -O2 -D_GNU_SOURCE -nostdlib -shared -fPIC -Wl,-z,max-page-size=4096 calls.c -o arm64.so
zstd -19 -f arm64.so
