// `g N` runs `hot` N times as long as `g 1`. The macros give the builds that a gate must tell apart.
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noipa))
#ifndef HOT
#define HOT APART
#endif
#ifndef EDIT
#define EDIT
#endif

HOT static long hot(long n, long shift) {
  EDIT
  long h = 1;
  for (long i = 0; i < n; i++) h = (h * 33 + i) ^ (h >> shift);
  return h;
}

APART long second(long n) {
  long h = 1;
  for (long i = 0; i < n; i++) h = (h * 35 + i) ^ (h >> 7);
  return h;
}

APART long third(long n) {
  long h = 1;
  for (long i = 0; i < n; i++) h = (h * 37 + i) ^ (h >> 7);
  return h;
}

int main(int argc, char **argv) {
  long sum = 0, times = atol(argv[1]);
  for (long round = 0; round < 200; round++)
    sum += hot(times * 1000000 + round, 7) + second(200000) + third(200000);
  printf("%ld\n", sum);
}
