#include "agent/counter.h"

void counter_start(void)
{
}

void counter_expect_deepbind(void)
{
}
