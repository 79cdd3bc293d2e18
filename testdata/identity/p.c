// gcc -O2 -g -shared -nostdlib -Wl,--build-id,-z,max-page-size=4096 p.c -o p.so
// The same with -DSWAP gives swapped.so, whose samples fit the other build's instructions.
// objcopy --only-keep-debug p.so p.sym
#define LOOP(name, shift) \
  long name(long n) { long h = 1; for (long i = 0; i < n; i++) h = (h * 33 + i) >> shift; return h; }
#ifdef SWAP
LOOP(cold, 9)
LOOP(hot, 7)
#else
LOOP(hot, 7)
LOOP(cold, 9)
#endif
