/* Maps memory in an MPI program, and checks that UCX still hears of each unmapping. */
#include "../run/planted.h"
#include <mpi.h>

enum {
    UCM_EVENT_VM_UNMAPPED = 1 << 17
};
int ucm_set_event_handler(int events, int priority, void (*handler)(int, void **, void *),
                          void *argument);

static void *volatile watched;
static volatile int heard;

static void on_unmap(int type, void **event, void *unused)
{
    (void)type, (void)unused;
    heard += *event == watched;
}

NAMED static void kept_mapping(void)
{
    CHECK(touched(50 * MIB));
}

NAMED static void dropped_mapping(void)
{
    watched = touched(20 * MIB);
    CHECK(munmap(watched, 20 * MIB) == 0);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    CHECK(ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED, 0, on_unmap, NULL) == 0);
    dropped_mapping();
    CHECK(heard);
    kept_mapping();
    sleep(1);
    return MPI_Finalize();
}
