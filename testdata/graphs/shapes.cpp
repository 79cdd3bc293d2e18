// Each function has one shape of control flow. tests/cli/graphs.rs knows their loops.
extern "C" {
#define APART __attribute__((noinline, visibility("protected")))
volatile long sink;
long work(long);

// One dispatch loop with 5 handlers, one of which has a loop of its own. Opcode 5 is opcode 1.
APART long threaded(const unsigned char *pc, long a) {
  static void *const table[] = {&&halt, &&add, &&mul, &&call, &&repeat, &&add, &&test};
#define NEXT goto *table[*pc++]
  NEXT;
add: a += *pc++; NEXT;
mul: a *= 12345; NEXT;
call: a = work(a); NEXT;
repeat: do a = work(a); while (sink); NEXT;
test: if (a & 1) sink = a; NEXT;
halt: return a;
}

// A dispatch loop without a table.
APART void op_nop() { sink = 1; }
APART void op_add() { sink = 3; }
APART void direct(void **pc, int init) {
  if (init) { pc[0] = &&a; pc[1] = &&b; pc[2] = &&end; return; }
  goto **pc++;
a: op_nop(); goto **pc++;
b: op_add(); goto **pc++;
end: sink = 0;
}

// Two nested loops around a switch, which stay two.
APART void rows(const int *ops) {
  do {
    sink = 0;
    do {
      switch (*ops++) {
#define CASE(n) case n: sink = work(n * n) + n; break;
        CASE(0) CASE(1) CASE(2) CASE(3) CASE(4) CASE(5) CASE(6) CASE(7) CASE(8) CASE(9)
      }
    } while (sink);
  } while (work(0));
}

// No loop: the jumps through pointers are tail calls.
APART long forward(long (**calls)(long), long n) {
  switch (n & 7) {
    case 0: return calls[0](1); case 1: return calls[n](2); case 2: return calls[3](n);
    case 3: return 7; case 4: return sink; case 5: return calls[sink](3); case 6: return n * n;
    default: return -n;
  }
}

// A loop that passes through a cold part, which has a loop of its own.
APART __attribute__((cold)) void note(long n) { sink = n; }
APART long split(const int *v) {
  long sum = 0;
  do {
    if (*v % 3 == 0) { note(sum); do sum = sum * 31 + work(sum); while (sink); }
    sum += *v;
  } while (*++v);
  return sum;
}

// A loop that only an exception closes.
APART long retry() {
  for (;;) try { return work(1); } catch (int) { sink = 1; }
}
}
