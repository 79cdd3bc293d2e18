#include <algorithm>
#include <numeric>

namespace work {
static inline unsigned mix(unsigned x) {
  x ^= x << 13;
  return x ^ (x >> 7);
}

unsigned digest(const unsigned *begin, const unsigned *end) {
  auto step = [](unsigned sum, unsigned x) { return sum * 33 + mix(x); };
  unsigned sum = std::accumulate(begin, end, 1u, step);
  auto is_odd = [](unsigned x) { return x % 7 == 3; };
  sum += std::count_if(begin, end, is_odd);
  return sum + *std::max_element(begin, end);
}
}  // namespace work
