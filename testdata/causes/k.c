// Each kernel has one planted cause, or is its twin without it, or is a control that has the shape
// and not the cost. `k NAME...` runs each for a tenth of a second, and prints its time for a call.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KERNEL __attribute__((noinline)) uint64_t
#define APART __attribute__((noinline))
enum { N = 1 << 16, BIG = 1 << 24, NODES = 1 << 20, SIDE = 2048 };
struct node { struct node *next; uint64_t value, rest[6]; } *nodes;
uint32_t *data, *sorted, *big, *out, **rows, small[256];
float *xs, *ys;
uint64_t counter, seed = 1, divisor = 1021, count = N, padded = 64;
APART uint64_t plus(uint64_t x) { return x + 3; }
APART uint64_t times(uint64_t x) { return x * 5; }
APART uint64_t work(uint64_t x) { for (uint64_t i = 0; i < padded; i++) x += small[i] ^ i; return x; }
uint64_t (*steps[2])(uint64_t) = {plus, times}, (*jobs[2])(uint64_t) = {work, work};
#define EACH for (uint64_t i = 0, n = count; i < n; i++)
#define GRID(a, b) for (int a = 0; a < SIDE; a++) for (int b = 0; b < SIDE; b++)

KERNEL divide(void) { uint64_t s = 0, d = divisor; EACH s += data[i] * 0x9e3779b97f4a7c15 % d; return s; }
KERNEL divide_twin(void) { uint64_t s = 0, d = divisor + 2; EACH s += data[i] * 0x9e3779b97f4a7c15 & d; return s; }
KERNEL divide_control(void) { uint64_t s = 0; EACH s += i % 1024 ? data[i] : data[i] / divisor; return s; }
KERNEL root(void) { double s = 0; EACH s += 1 / sqrt(data[i] + 1.0); return s; }
KERNEL chase(void) { uint64_t s = 0; static struct node *p; if (!p) p = nodes; struct node *q = p; EACH { s += q->value; q = q->next; } p = q; return s; }
KERNEL chase_twin(void) { uint64_t s = 0; EACH s += nodes[i].value; return s; }
KERNEL chase_index(void) { static uint32_t at; uint32_t j = at; EACH j = big[j]; return at = j; }
KERNEL scattered(void) { uint64_t s = 0, k = seed++ * 7919; EACH s += big[(data[i] + k) % BIG]; return s; }
KERNEL scattered_twin(void) { uint64_t s = 0, k = seed++ * 7919; EACH s += big[(i + k) % BIG]; return s; }
KERNEL scattered_hash(void) { uint64_t x = seed; EACH { x ^= x << 13; x ^= x >> 7; x ^= x << 17; big[x % BIG] ^= 1; } return seed = x; }
KERNEL scattered_divided(void) { uint64_t s = 0, k = seed++ * 7919, d = BIG - divisor; EACH s += big[(data[i] + k) % d]; return s; }
KERNEL scattered_control(void) { uint64_t s = 0; EACH s += small[data[i] & 255]; return s; }
KERNEL strided(void) { uint64_t s = 0; GRID(x, y) s += big[y * SIDE + x]; return s; }
KERNEL strided_twin(void) { uint64_t s = 0; GRID(y, x) s += big[y * SIDE + x]; return s; }
KERNEL strided_rows(void) { uint64_t s = 0; GRID(x, y) s += rows[y][x]; return s; }
KERNEL strided_unknown(void) { uint64_t s = 0, w = padded * 32; for (uint64_t x = 0; x < w; x++) for (uint64_t y = 0; y < w; y++) s += big[y * w + x]; return s; }
KERNEL strided_store(void) { GRID(y, x) big[BIG / 2 + x * SIDE + y] = big[y * SIDE + x]; return 0; }
KERNEL strided_bound(void) { float s = 0; EACH s = (s * 0.5f + xs[i % 64 * 16]) * 0.9f + 1; return s; }
KERNEL recurrence(void) { float s = 0; EACH s += xs[i]; return s; }
KERNEL recurrence_twin(void) { float s[8] = {0}; for (uint64_t i = 0; i < count; i += 8) { s[0] += xs[i]; s[1] += xs[i + 1]; s[2] += xs[i + 2]; s[3] += xs[i + 3]; s[4] += xs[i + 4]; s[5] += xs[i + 5]; s[6] += xs[i + 6]; s[7] += xs[i + 7]; } return s[0] + s[1] + s[2] + s[3] + s[4] + s[5] + s[6] + s[7]; }
KERNEL recurrence_hash(void) { uint64_t h = 1; EACH h = (h ^ data[i]) * 0x100000001b3; return h; }
KERNEL recurrence_crc(void) { uint32_t c = 1; EACH c = small[(c ^ data[i]) & 255] ^ c >> 8; return c; }
KERNEL recurrence_dot(void) { float s = 0; EACH s += xs[i] * ys[i]; return s; }
KERNEL recurrence_control(void) { uint64_t s = 0; EACH s += data[i] * 3 ^ i; return s; }
KERNEL atomic(void) { EACH __atomic_fetch_add(&counter, data[i], __ATOMIC_SEQ_CST); return 0; }
KERNEL atomic_twin(void) { uint64_t s = 0; EACH s += data[i]; return __atomic_fetch_add(&counter, s, __ATOMIC_SEQ_CST); }
KERNEL atomic_control(void) { for (int j = 0; j < 64; j++) { uint64_t s = 0; EACH s += data[i]; __atomic_fetch_add(&counter, s, __ATOMIC_SEQ_CST); } return 0; }
KERNEL small_call(void) { uint64_t s = 0; EACH s += plus(data[i]); return s; }
KERNEL small_call_twin(void) { uint64_t s = 0; EACH s += data[i] + 3ull; return s; }
KERNEL small_call_control(void) { uint64_t s = 0; EACH s += work(data[i]); return s; }
KERNEL indirect(void) { uint64_t s = 0; EACH s += steps[data[i] & 1](i); return s; }
KERNEL indirect_twin(void) { uint64_t s = 0; EACH s += i + 3 + (data[i] & 1) * (4 * i - 3); return s; }
KERNEL indirect_control(void) { uint64_t s = 0; EACH s += jobs[data[i] & 1](i); return s; }
KERNEL branch(void) { uint64_t k = 0, j = seed++ * N % (BIG - N); EACH if (big[j + i] & 64) out[k++] = i; return k; }
KERNEL branch_twin(void) { uint64_t k = 0, j = seed++ * N % (BIG - N); EACH { out[k] = i; k += big[j + i] >> 6 & 1; } return k; }
KERNEL branch_control(void) { uint64_t k = 0; EACH if (data[i] < 1000) out[k++] = i; return k; }
KERNEL branch_sorted(void) { uint64_t k = 0; EACH if (sorted[i] >= N / 2) out[k++] = i; return k; }
KERNEL branch_counted(void) { uint64_t k = 0; EACH if (i & 1) out[k++] = data[i]; return k; }

#define K(name) {#name, name}
struct { const char *name; uint64_t (*run)(void); } kernels[] = {
  K(divide), K(divide_twin), K(divide_control), K(root), K(chase), K(chase_twin), K(chase_index), K(scattered), K(scattered_twin),
  K(scattered_hash), K(scattered_divided), K(scattered_control), K(strided), K(strided_twin), K(strided_rows), K(strided_unknown),
  K(strided_store), K(strided_bound), K(recurrence), K(recurrence_twin), K(recurrence_hash), K(recurrence_crc), K(recurrence_dot),
  K(recurrence_control), K(atomic), K(atomic_twin), K(atomic_control), K(small_call), K(small_call_twin), K(small_call_control), K(indirect),
  K(indirect_twin), K(indirect_control), K(branch), K(branch_twin), K(branch_control), K(branch_sorted), K(branch_counted)};

static uint32_t next(void) { return (seed = seed * 6364136223846793005 + 1442695040888963407) >> 32; }
static double now(void) { struct timespec t; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t); return t.tv_sec + t.tv_nsec * 1e-9; }

int main(int argc, char **argv) {
  data = malloc(N * 4), sorted = malloc(N * 4), out = malloc(N * 4 + 4), big = malloc(BIG * 4ul), rows = malloc(SIDE * 8);
  xs = calloc(N, 4), ys = calloc(N, 4), nodes = malloc(NODES * sizeof *nodes);
  EACH data[i] = next(), sorted[i] = i, xs[i] = ys[i] = 1, small[i % 256] = next();
  for (uint32_t i = 0; i < BIG; i++) big[i] = next() % BIG;
  for (int i = 0; i < SIDE; i++) rows[i] = big + i * SIDE;
  for (uint32_t i = 0; i < NODES; i++) nodes[i].next = nodes + (i * 1664525 + 1013904223) % NODES;
  for (unsigned k = 0; k < sizeof kernels / sizeof *kernels; k++) {
    int wanted = argc == 1;
    for (int a = 1; a < argc; a++) wanted |= !strcmp(argv[a], kernels[k].name);
    if (!wanted) continue;
    double start = now(), calls = 0;
    for (; now() - start < 0.1; calls++) counter += kernels[k].run();
    printf("%s %.1f us\n", kernels[k].name, (now() - start) / calls * 1e6);
  }
}
