// Kernels as in k.c. `c` runs each for a tenth of a second, and prints its time for a call.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <list>
#include <map>
#include <memory>
#include <random>
#include <unordered_map>
#include <vector>

#define KERNEL extern "C" __attribute__((noinline))
using Words = std::vector<uint32_t>;
struct Shape { virtual ~Shape() {} virtual float area() const = 0; };
struct Square : Shape { float side = 2; float area() const override { return side * side; } };
struct Strip : Shape { float a = 2, b = 3; float area() const override { return a * b; } };
struct Point { float x, y, z; };

KERNEL uint64_t chase(const std::list<int> &list) { uint64_t s = 0; for (int it : list) s += it; return s; }
KERNEL uint64_t chase_tree(const std::map<uint32_t, int> &map, const Words &keys) { uint64_t s = 0; for (auto key : keys) s += map.count(key); return s; }
KERNEL uint64_t scattered_map(const std::unordered_map<uint32_t, int> &map, const Words &keys) { uint64_t s = 0; for (auto key : keys) s += map.count(key); return s; }
KERNEL uint64_t scattered(Words &counts, const Words &keys) { for (auto key : keys) counts[key & (counts.size() - 1)]++; return 0; }
KERNEL uint64_t scattered_control(Words &counts, const Words &keys) { for (auto key : keys) counts[key & (counts.size() - 1)] += 2; return 0; }
KERNEL uint64_t scattered_control_read(const Words &table, const Words &at) { uint64_t s = 0; for (auto it : at) s += table[it]; return s; }
KERNEL uint64_t indirect(const std::vector<std::unique_ptr<Shape>> &shapes) { float s = 0; for (auto &it : shapes) s += it->area(); return s; }
KERNEL uint64_t atomic(std::atomic<long> &count, const Words &words) { for (auto it : words) if (it % 16) count++; return 0; }
KERNEL uint64_t strided_product(const double *a, const double *b, double *c, int n) {
  for (int i = 0; i < n / 256; i++)
    for (int j = 0; j < n; j++) {
      double s = 0;
      for (int k = 0; k < n; k++) s += a[i * n + k] * b[k * n + j];
      c[i * n + j] = s;
    }
  return 0;
}
KERNEL uint64_t strided_control(const uint32_t *a, size_t n, size_t step) { uint64_t s = 0; for (size_t i = 0; i < n; i += step) s += a[i]; return s; }
KERNEL uint64_t recurrence_horner(const std::vector<double> &cs, double x) { double s = 0; for (double c : cs) s = s * x + c; return s; }
KERNEL uint64_t recurrence_random(Words &out) { uint64_t x = 88172645463325252; for (auto &it : out) { x ^= x << 13; x ^= x >> 7; x ^= x << 17; it = x; } return x; }
KERNEL uint64_t divide_float(std::vector<double> &out, const std::vector<double> &in, double by) { for (size_t i = 0; i < in.size(); i++) out[i] = in[i] / by; return 0; }
KERNEL uint64_t divide_gcd(const Words &words) { uint64_t s = 0; for (size_t i = 1; i < 4096; i++) { uint32_t a = words[i], b = words[i - 1]; while (b) { uint32_t t = a % b; a = b; b = t; } s += a; } return s; }
KERNEL uint64_t branch_merge(const Words &words, Words &odd, Words &even) { size_t a = 0, b = 0; for (auto it : words) { if (it & 32) odd[a++] = it * 3; else even[b++] = it + 7; } return a; }
KERNEL uint64_t branch_control(const Words &words, Words &out) { size_t k = 0; for (auto it : words) if (it > 1000) out[k++] = it * 3 + 1; return k; }
KERNEL uint64_t branch_sorted(const Words &words, Words &odd, Words &even) { size_t a = 0, b = 0; for (auto it : words) { if (it >> 31) odd[a++] = it * 3; else even[b++] = it + 7; } return a; }
KERNEL uint64_t shuffling(float *__restrict out, const Point *__restrict in, size_t n) { for (size_t i = 0; i < n; i++) out[i] = in[i].x * in[i].y + in[i].z; return 0; }
KERNEL uint64_t shuffling_twin(float *__restrict out, const float *__restrict in, size_t n) { for (size_t i = 0; i < n; i++) out[i] = in[i] * in[i + n] + in[i + 2 * n]; return 0; }
#define ROWS(name) KERNEL uint64_t name(float *__restrict out, const float *__restrict in, size_t n) { \
  for (size_t row = 0; row < 32; row++) for (size_t i = 0; i < n; i++) out[row * 64 + i] += in[row * 64 + i] * 3; return __LINE__; }
ROWS(remainders)
ROWS(remainders_twin)
KERNEL uint64_t spills(const uint64_t *in, size_t n) {
  uint64_t s[20] = {};
  for (size_t i = 0; i < n; i++) {
    uint64_t x = in[i];
#define STEP(k) s[k] += x; x ^= s[(k + 7) % 20];
#define FOUR(k) STEP(k) STEP(k + 1) STEP(k + 2) STEP(k + 3)
    FOUR(0) FOUR(4) FOUR(8) FOUR(12) FOUR(16)
  }
  return s[0] + s[19];
}

static double now() { timespec t; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t); return t.tv_sec + t.tv_nsec * 1e-9; }
template <class T> static T hide(T it) { asm volatile("" : "+m"(it) : : "memory"); return it; }
#define TIME(name, ...) { double start = now(), calls = 0; \
  for (; now() - start < 0.1; calls += 1) for (int i = 0; i < 4; i++) hide(name(__VA_ARGS__)); \
  printf("%s %.2f us\n", #name, (now() - start) / calls * 0.25e6); }

int main() {
  std::mt19937 random;
  Words keys(1 << 18), big(1 << 24), little(1024), at(1 << 16), odd(1 << 18), even(1 << 18);
  for (auto &it : keys) it = random();
  for (auto &it : at) it = random() % 1024;
  Words sorted = keys;
  std::sort(sorted.begin(), sorted.end());
  std::list<int> list(keys.begin(), keys.end());
  list.sort();
  std::map<uint32_t, int> map;
  std::unordered_map<uint32_t, int> table;
  for (auto key : keys) map[key] = table[key] = 1;
  std::vector<std::unique_ptr<Shape>> shapes;
  for (auto it : at) shapes.emplace_back(it & 1 ? (Shape *)new Square : new Strip);
  std::vector<double> a(1 << 20, 1), b = a, c = a, few(2048, 1), more = few;
  std::vector<float> out(4096), in(3 * 4096, 1);
  std::atomic<long> count;
  TIME(chase, list) TIME(chase_tree, map, Words(keys.begin(), keys.begin() + 16384)) TIME(scattered_map, table, keys) TIME(scattered, big, keys)
  TIME(scattered_control, little, keys) TIME(scattered_control_read, little, at) TIME(indirect, shapes)
  TIME(atomic, count, sorted)
  TIME(strided_product, a.data(), b.data(), c.data(), hide(1024)) TIME(strided_control, at.data(), hide(at.size()), hide(1))
  TIME(recurrence_horner, few, hide(0.5)) TIME(recurrence_random, odd) TIME(divide_float, more, few, hide(3.0)) TIME(divide_gcd, keys)
  TIME(branch_merge, keys, odd, even) TIME(branch_control, keys, odd) TIME(branch_sorted, sorted, odd, even)
  TIME(shuffling, out.data(), (Point *)in.data(), hide(2048)) TIME(shuffling_twin, out.data(), in.data(), hide(2048))
  TIME(remainders, out.data(), in.data(), hide(63)) TIME(remainders_twin, out.data(), in.data(), hide(64))
  TIME(spills, (uint64_t *)big.data(), hide(4096))
}
