/* A serial program that would use MPI if there were any. */
#include <dlfcn.h>
#include <stdio.h>

int MPI_Init(int *argc, char ***argv) __attribute__((weak));
int PMPI_Init(int *argc, char ***argv) __attribute__((weak));

int main(int argc, char **argv)
{
    if (MPI_Init)
        return MPI_Init(&argc, &argv) + 1;
    if (PMPI_Init || dlsym(RTLD_DEFAULT, "MPI_Init") || dlsym(RTLD_DEFAULT, "mpi_init_"))
        return 1;
    puts("serial");
}
