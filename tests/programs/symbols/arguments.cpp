// crash_method() faults under calls with known arguments.
int *volatile nowhere;
volatile long sink;

template <typename... Rest> __attribute__((noinline)) void variadic(int first, Rest... rest)
{
    *nowhere = 0;
    sink = (first + ... + rest);
}

struct Widget {
    __attribute__((noinline)) void method(int &counter, int, long last);
};

void Widget::method(int &counter, int, long last)
{
    variadic(sink + 1, sink + 2, sink + 3);
    sink = (long)this + (long)&counter + last;
}

extern "C" void crash_method()
{
    sink = 0;
    ((Widget *)0x1000)->method(*(int *)0x2000, 0, 4);
    sink = 0;
}
