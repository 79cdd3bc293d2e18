// A program with what graph recovery must get right: nested loops, an inlined callee, a jump
// table, constants and imported functions. The tests find its lines by their comments.
#include <stdio.h>
#include <stdlib.h>

namespace work {

static inline __attribute__((always_inline)) double scaled(double value, int index) {
  return value * 1.0000001 + index;  // inlined line
}

__attribute__((noinline)) double nested(const double* values, int rows, int columns) {
  double sum = 0.25;
  for (int row = 0; row < rows; row++) {
    for (int column = 0; column < columns; column++) {
      sum = scaled(sum, column) - values[row ^ column];
    }
  }
  return sum;
}

__attribute__((noinline)) long interpret(const unsigned char* code, int length, long state) {
  for (int at = 0; at < length; at++) {
    switch (code[at]) {
      case 0: state += 3; break;
      case 1: state *= 5; break;
      case 2: state ^= state >> 7; break;
      case 3: state -= at; break;
      case 4: state <<= 1; break;
      case 5: state = ~state; break;
      case 6: state |= at; break;
      case 7: state += rand(); break;
      default: abort();
    }
  }
  return state;
}

}  // namespace work

int main(int count, char** arguments) {
  static double values[512];
  static unsigned char code[4096];
  for (unsigned char& operation : code) operation = rand() % 8;
  double sum = 0;
  for (int round = count > 1 ? atoi(arguments[1]) : 1; round > 0; round--) {
    sum += work::nested(values, 199 + count, 199 + count) + work::interpret(code, 4090 + count, round);
  }
  printf("%g\n", sum);
}
