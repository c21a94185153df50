/* What MPI 4 added: large counts, persistent collectives, partitions and Isendrecv. Three ranks. */
#include "ledger.h"

#if MPI_VERSION >= 4

static void large_counts(void)
{
    const MPI_Count counts[] = {1, 2, 4}, own[] = {counts[me], counts[me], counts[me]};
    const MPI_Aint starts[] = {0, 10, 20};
    MPI_Request request;
    CALL(previous, MPI_Irecv_c(in, 9, MPI_INT, previous, 0, WORLD, &request));
    PLANT(next, 20, MPI_Send_c(out, 5, MPI_INT, next, 0, WORLD));
    CALL(previous, MPI_Wait(&request, IGNORE));
    CALL(UNCHECKED, MPI_Send_init_c(out, 6, MPI_INT, next, 0, WORLD, &request));
    PLANT(next, 24, MPI_Start(&request));
    CALL(previous, MPI_Recv_c(in, 9, MPI_INT, MPI_ANY_SOURCE, 0, WORLD, IGNORE));
    CALL(next, MPI_Wait(&request, IGNORE));
    MPI_Request_free(&request);
    GIVE(28, MPI_Allreduce_c(out, in, 7, MPI_INT, MPI_SUM, WORLD));
    GIVE(28, MPI_Alltoallv_c(out, counts, starts, MPI_INT, in, own, starts, MPI_INT, WORLD));
    GIVE(4 * counts[me],
         MPI_Allgatherv_c(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, counts, starts, MPI_INT, WORLD));
}

static void persistent_collectives(void)
{
    MPI_Request sum, news;
    PLAIN(MPI_Allreduce_init(out, in, 3, MPI_INT, MPI_SUM, WORLD, MPI_INFO_NULL, &sum));
    PLAIN(MPI_Bcast_init(in + 10, 5, MPI_INT, 1, WORLD, MPI_INFO_NULL, &news));
    for (int i = 0; i < 2; i++) {
        GIVE(12, MPI_Start(&sum));
        GIVE(me == 1 ? 20 : NOTHING, MPI_Start(&news));
        PLAIN(MPI_Wait(&sum, IGNORE));
        PLAIN(MPI_Wait(&news, IGNORE));
    }
    MPI_Request_free(&sum);
    MPI_Request_free(&news);
}

static void partitions(void)
{
    MPI_Request both[2];
    CALL(UNCHECKED, MPI_Psend_init(out, 3, 5, MPI_INT, next, 0, WORLD, MPI_INFO_NULL, &both[0]));
    CALL(UNCHECKED, MPI_Precv_init(in, 3, 5, MPI_INT, previous, 0, WORLD, MPI_INFO_NULL, &both[1]));
    CALL(previous, MPI_Start(&both[1]));
    PLANT(next, 3 * 20, MPI_Start(&both[0]));
    MPI_Pready_range(0, 2, both[0]);
    CALL(UNCHECKED, MPI_Waitall(2, both, MPI_STATUSES_IGNORE));
    MPI_Request_free(&both[0]);
    MPI_Request_free(&both[1]);
}

void version_4(void)
{
    MPI_Request request;
    large_counts();
    persistent_collectives();
    partitions();
    PLANT(next, 8,
          MPI_Isendrecv(out, 2, MPI_INT, next, 0, in, 2, MPI_INT, previous, 0, WORLD, &request));
    CALL(UNCHECKED, MPI_Wait(&request, IGNORE));
}

#else

void version_4(void)
{
}

#endif
