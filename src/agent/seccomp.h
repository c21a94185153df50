/* The program's calls of syscall that install a seccomp filter. */
#pragma once

#pragma GCC visibility push(hidden)

long seccomp_raw(long operation, long flags, long program);
long seccomp_raw_prctl(long mode, long program);

#pragma GCC visibility pop
