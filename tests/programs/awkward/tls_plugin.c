/* A plugin with thread-local data, of which tls_libraries loads many copies. */
static _Thread_local int calls[256];

int count_call(void)
{
    return ++calls[255];
}
