// One of each thing that a code hash leaves out: the addresses of globals, constants, jump tables
// and callees.
extern int imported(int);
int counter;
static long table[512];

__attribute__((noinline)) static int local(int value) { return value * counter + 0x12345678; }

long globals(int index) { return table[index & 511] += ++counter; }

double constants(const double *values, int count) {
  double sum = 0.3;
  for (int at = 0; at < count; at++) sum = sum * 1.0000001 + values[at];
  return sum;
}

int cases(int code, int state) {
  switch (code) {
    case 0: return state + local(3);
    case 1: return imported(state) * 5;
    case 2: return state ^ state >> 7;
    case 3: return state - counter;
    case 4: return local(state << 1);
    case 5: return ~state;
    case 6: return imported(-state);
    default: return 0;
  }
}

long *address(int index) { return index ? &table[index] : &table[7]; }

#ifndef __PIC__
int imported(int value) { return value + 1; }
#endif
