static volatile int sink;
__attribute__((noipa)) static void leaf_in_library(void) { for (volatile long i = 0; i < 30000000; i++) {} }
void library_entry(void) { leaf_in_library(); sink++; }
