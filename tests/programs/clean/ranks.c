/* With "leak", each rank loses a block. With "inside", it does so through MPI and under it. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void *volatile sink;

static int forget(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    sink = malloc(56); /* line: callback */
    sink = NULL;
    return MPI_SUCCESS;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const char *mode = argc > 1 ? argv[1] : "";
    int one = 1, size;
    MPI_Allreduce(&one, &size, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (strcmp(mode, "leak") == 0) {
        sink = malloc(1000); /* line: rank */
    } else if (strcmp(mode, "inside") == 0) {
        int key;
        MPI_Alloc_mem(4000, MPI_INFO_NULL, (void *)&sink); /* line: alloc_mem */
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key, NULL);
        MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
        MPI_Comm_free_keyval(&key);
    }
    sink = NULL;
    puts("hello");
    MPI_Finalize();
    return 0;
}
