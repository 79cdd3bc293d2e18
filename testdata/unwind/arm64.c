// Leaves, recursion, a frame of variable size, and a signal handler. emulate.py runs it.
#define KEEP __attribute__((noinline))
volatile long sink;
KEEP void leaf(void) { sink++; }
KEEP void recurse(int depth) { depth ? recurse(depth - 1) : leaf(); sink++; }
KEEP void variable(int size) { volatile char room[size]; room[0] = 1; leaf(); sink += room[0]; }
KEEP void handler(void) { leaf(); sink++; }
// The signal arrives at this function's first instruction.
KEEP void interrupted(void) { sink += 2; }
KEEP void run(void) { recurse(2); variable(40 + sink); interrupted(); sink++; }
__asm__(".type _start, %function\n.globl _start\n_start: .cfi_startproc\n.cfi_undefined x30\nnop\nbl run\nbrk 0\n.cfi_endproc\n.size _start, . - _start\n"
        ".type restorer, %function\nrestorer: nop\nmov x8, 139\nsvc 0\n.size restorer, . - restorer");
