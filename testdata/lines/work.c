unsigned digest(unsigned count) {
  unsigned sum = 1;
  while (count--) sum = sum * 33 + count;
  return sum;
}
