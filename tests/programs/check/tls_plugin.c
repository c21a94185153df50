/* Too large for the loader's spare room, so that each thread's copy is allocated on first use. */
static __thread void *volatile slots[1024];

void *volatile *plugin_slot(void)
{
    return &slots[1000];
}
