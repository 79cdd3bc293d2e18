#!/bin/sh
# Builds the files here.
set -e
link="-nostdlib -Wl,-z,noseparate-code,-z,max-page-size=4096,--build-id=none"
build() {
  name=$1
  shift
  "$@" $link -o "$name"
  zstd -q -19 -f --rm "$name"
}
shared="shapes.cpp -fPIC -shared -fno-stack-protector"
clang="clang -fuse-ld=lld -Wl,--no-rosegment -fno-unroll-loops"
build x86_64-gcc gcc -O2 -fno-gcse -fno-crossjumping -g1 -fdebug-prefix-map="$PWD"=. $shared
build x86_64-gcc-O0 gcc -O0 $shared
build x86_64-gcc-stripped gcc -O2 -s $shared
build x86_64-gcc-fixed gcc -O2 shapes.cpp -fno-pie -static -Wl,-e0,--eh-frame-hdr,--unresolved-symbols=ignore-all
build x86_64-clang $clang -O2 -fbasic-block-sections=list=hot-blocks.txt $shared
build x86_64-clang-O0 $clang -O0 $shared
build arm64-gcc aarch64-linux-gnu-gcc -O2 -freorder-blocks-and-partition --param=case-values-threshold=4 $shared
build arm64-clang $clang --target=aarch64-linux-gnu -O2 $shared
build arm-gcc arm-linux-gnueabihf-gcc -O2 $shared
build x86-gcc-stripped i686-linux-gnu-gcc -O2 -s $shared
build riscv64-gcc riscv64-linux-gnu-gcc -O2 $shared
build by-hand gcc -shared by-hand.s -Wl,-z,noexecstack
build big gcc -shared big.s -Wl,-z,noexecstack
