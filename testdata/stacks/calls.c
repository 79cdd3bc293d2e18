// Each leaf is reached in one way only, so the source says what its stack is.
#include <pthread.h>
#define KEEP __attribute__((noipa))
#define SPIN for (volatile long i = 0; i < 30000000; i++) {}
volatile int sink;
void library_entry(void);

KEEP void leaf_direct(void) { SPIN }
static inline __attribute__((always_inline)) void inlined(void) { leaf_direct(); sink++; }
KEEP void direct(void) { inlined(); }

KEEP void leaf_after_tail(void) { SPIN }
KEEP void tail_called(void) { leaf_after_tail(); sink++; }
KEEP void tail_caller(void) { sink++; tail_called(); }

KEEP void leaf_by_tail(void) { SPIN }
KEEP void jumps_to_leaf(void) { sink++; leaf_by_tail(); }
KEEP void calls_jumper(void) { jumps_to_leaf(); sink++; }

KEEP void leaf_under_pointer(void) { SPIN }
KEEP void by_pointer(void) { leaf_under_pointer(); sink++; }
void (*volatile pointer)(void) = by_pointer;

KEEP void leaf_in_thread(void) { SPIN }
KEEP void work(void) { leaf_in_thread(); sink++; }
KEEP void *worker(void *unused) {
  pthread_setname_np(pthread_self(), "work;er");
  work();
  return unused;
}

int main(void) {
  direct();
  tail_caller();
  calls_jumper();
  pointer();
  library_entry();
  pthread_t thread;
  pthread_create(&thread, 0, worker, 0);
  return pthread_join(thread, 0) + sink * 0;
}
