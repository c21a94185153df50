#pragma once

/* Is really called, and really returns to its caller. */
#ifdef __clang__
#define CALLED __attribute__((noinline, disable_tail_calls))
#else
#define CALLED __attribute__((noipa, optimize("no-optimize-sibling-calls")))
#endif
#define PLAIN __attribute__((no_instrument_function))
#define KEEP() __asm__ volatile("" ::: "memory")
