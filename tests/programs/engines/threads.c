/* Two threads add to one counter: with "race" unguarded, and with "unlock" a mutex is misused. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static const char *fault;

static void *add(void *counter)
{
    int is_guarded = strcmp(fault, "race") != 0;
    if (is_guarded)
        pthread_mutex_lock(&mutex);
    ++*(long *)counter; /* line: race */
    if (is_guarded)
        pthread_mutex_unlock(&mutex);
    return NULL;
}

int main(int argc, char **argv)
{
    fault = argc > 1 ? argv[1] : "";
#ifdef WITH_MPI
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
#endif
    long *counter = malloc(sizeof *counter); /* line: counter */
    if (strcmp(fault, "uninitialised") != 0)
        *counter = 0;
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, add, counter);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    if (strcmp(fault, "unlock") == 0)
        pthread_mutex_unlock(&mutex); /* line: unlock */
    long total = 2;
    if (*counter == 77) /* line: decision */
        total++;
    free(counter);
#ifdef WITH_MPI
    MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    return 0;
}
