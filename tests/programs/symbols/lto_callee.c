/* Only link-time optimisation can inline this into lto_caller.c. */
volatile int sink;

void callee(int value)
{
    sink += value * value;
}
