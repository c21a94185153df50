/* A hidden function between two exported ones, and a function with several names. */
volatile int sink;

int before(int value)
{
    return sink + value;
}

__attribute__((noinline, visibility("hidden"))) int hidden(int count)
{
    for (int i = 0; i < count; i++)
        sink += i;
    return sink;
}

int after(int value)
{
    return hidden(value) + 1;
}

int __internal_reserve(int size)
{
    return sink * size;
}
int reserve(int size) __attribute__((weak, alias("__internal_reserve")));
