/* Usage: faults ACTION...  Does each in turn. With -DWITH_MPI, "R:ACTION" is for rank R alone. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static void *volatile sink, *volatile kept;

/* Or a stale copy of a pointer could keep its block reachable. */
__attribute__((noinline)) static void wipe_stack(void)
{
    volatile char room[16384];
    for (size_t i = 0; i < sizeof room; i++)
        room[i] = 0;
}

__attribute__((noinline)) static void lose(void)
{
    sink = malloc(1000); /* line: lose */
    sink = NULL;
}

__attribute__((noinline)) static void keep(void)
{
    kept = malloc(77);
}

__attribute__((noinline)) static void free_twice(void)
{
    sink = malloc(24);
    free(sink);
    free(sink); /* NOLINT: the planted fault */
    sink = NULL;
}

static void lose_in_team(void)
{
#ifdef _OPENMP
#pragma omp parallel num_threads(3)
#endif
    {
        lose();
        wipe_stack();
    }
}

static void act(const char *action)
{
    if (strcmp(action, "lose") == 0)
        lose();
    else if (strcmp(action, "team") == 0)
        lose_in_team();
    else if (strcmp(action, "keep") == 0)
        keep();
    else if (strcmp(action, "twice") == 0)
        free_twice();
    else if (strcmp(action, "open") == 0)
        printf("%d\n", open("/dev/null", O_RDONLY));
    else if (strcmp(action, "pid") == 0)
        printf("%d\n", getpid());
    else if (strcmp(action, "fork") == 0 && fork())
        wait(NULL);
    else if (strcmp(action, "crash") == 0)
        raise(SIGSEGV);
    else if (strcmp(action, "nap") == 0)
        usleep(500000);
    else if (strcmp(action, "hang") == 0)
        pause();
    wipe_stack();
}

int main(int argc, char **argv)
{
    int rank = 0, status = 0;
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* Hydra does not reliably end a job whose rank dies after this. */
    if (strcmp(argv[argc - 1], "hang") != 0)
        MPI_Finalize();
#endif
    for (int i = 1; i < argc; i++) {
        const char *colon = strchr(argv[i], ':'), *action = colon ? colon + 1 : argv[i];
        if (colon && argv[i][0] - '0' != rank)
            continue;
        if (strcmp(action, "fail") == 0)
            status = 43;
        act(action);
    }
    return status;
}
