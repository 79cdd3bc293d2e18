// Each function that main calls spends its time under a stack of another kind.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#define KEEP __attribute__((noinline))
volatile unsigned long sink;
long rounds;

KEEP void spin(void) { for (long i = 0; i < rounds; i++) sink += i; }
KEEP void recurse(int depth) { depth ? recurse(depth - 1) : spin(); sink++; }
KEEP void too_deep(void) { volatile char room[20000]; room[0] = 1; spin(); sink += room[0]; }
KEEP void handler(int number) { spin(); sink += number; }
KEEP void signalled(void) { signal(SIGUSR1, handler); raise(SIGUSR1); sink++; }
KEEP void *worker(void *unused) { spin(); return unused; }
KEEP void in_thread(void) { pthread_t it; pthread_create(&it, 0, worker, 0); pthread_join(it, 0); }
KEEP int compare(const void *a, const void *b) { spin(); return a < b; }
KEEP void called_back(void) { int two[2] = {0}; qsort(two, 2, sizeof *two, compare); sink++; }
KEEP void in_vdso(void) { struct timespec now; for (long i = 0; i < rounds / 20; i++) clock_gettime(CLOCK_MONOTONIC, &now); }
KEEP void through_stub(char *text) { for (long i = 0; i < rounds / 2; i++) { sink += strlen(text); __asm__("" ::: "memory"); } }
KEEP void in_kernel(void) { char bytes[256]; for (long i = 0; i < rounds / 500; i++) sink += getrandom(bytes, 256, 0); }

int main(int count, char **words) {
  rounds = atol(words[1]);
  recurse(5), too_deep(), signalled(), in_thread(), called_back(), in_vdso(), through_stub(words[1]), in_kernel();
  return sink == 1;
}
