/* Only spinning() has the instruction `pause`, though distant() has its bytes. */
volatile int flag;

void spinning(void)
{
    while (!flag)
        __builtin_ia32_pause();
}

void working(void)
{
    flag++;
}

void distant(void)
{
    __asm__ volatile("lea 0x390f3(%%rip), %%rax" ::: "rax");
}

static __attribute__((noinline)) void unexported(void)
{
    while (flag)
        __builtin_ia32_pause();
}

void *address_of_unexported(void)
{
    return unexported;
}
