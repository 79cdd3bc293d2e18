// g++ -O1 -shared -nostdlib -fvisibility=hidden -fno-ipa-ra -Wl,--build-id=none callers.cpp -o callers.so
#define FUNCTION __attribute__((noipa))

namespace geo::deep { FUNCTION int area(int side) { return side * side; } }
FUNCTION int größe() { return 1; }
FUNCTION int operator""_km(unsigned long long count) { return count * 1000; }

int in_linker() asm("__dl__ZN6soinfo4linkEv");
int clone() asm("solve.part.0");
int in_go() asm("\"main.(*Grid).Step\"");
int in_java() asm("\"LW;maps()J\"");
FUNCTION int in_linker() { return 2; }
FUNCTION int clone() { return 3; }
FUNCTION int in_go() { return 4; }
FUNCTION int in_java() { return 5; }

FUNCTION int caller() { return größe() + 5_km + in_linker() + geo::deep::area(2); }
