/* For three ranks. An argument that MPI ignores on a rank has a value that nobody may use. */
#include "ledger.h"

#include <sys/mman.h>

#define NO_TYPE MPI_DATATYPE_NULL
#define UNUSED 12345, NO_TYPE

/* Makes the call in both forms. */
#define BOTH(bytes, blocking, immediate, ...)          \
    do {                                               \
        GIVE(bytes, blocking(__VA_ARGS__));            \
        MPI_Request request;                           \
        GIVE(bytes, immediate(__VA_ARGS__, &request)); \
        PLAIN(MPI_Wait(&request, IGNORE));             \
    } while (0)

static const int counts[] = {1, 2, 4}, starts[] = {0, 10, 20}, byte_starts[] = {0, 80, 160};

static void with_a_root(void)
{
    int is_root = turned_me == 1, mine = counts[turned_me];
    MPI_Datatype at_root = is_root ? MPI_INT : NO_TYPE;
    const int *root_counts = is_root ? counts : NULL, *root_starts = is_root ? starts : NULL;
    BOTH(is_root ? 40 : NOTHING, MPI_Bcast, MPI_Ibcast, in, 10, MPI_INT, 1, turned);
    BOTH(12, MPI_Reduce, MPI_Ireduce, out, in, 3, MPI_INT, MPI_SUM, 1, turned);
    BOTH(20, MPI_Gather, MPI_Igather, out, 5, MPI_INT, in, 5, at_root, 1, turned);
    BOTH(4 * mine, MPI_Gatherv, MPI_Igatherv, out, mine, MPI_INT, in, root_counts, root_starts,
         at_root, 1, turned);
    BOTH(is_root ? 3 * 24 : NOTHING, MPI_Scatter, MPI_Iscatter, out, 6, at_root, in, 6, MPI_INT, 1,
         turned);
    BOTH(is_root ? 28 : NOTHING, MPI_Scatterv, MPI_Iscatterv, out, root_counts, root_starts,
         at_root, in, mine, MPI_INT, 1, turned);

    if (is_root) {
        GIVE(12, MPI_Reduce(MPI_IN_PLACE, in, 3, MPI_INT, MPI_SUM, 1, turned));
        GIVE(20, MPI_Gather(MPI_IN_PLACE, UNUSED, in, 5, MPI_INT, 1, turned));
        GIVE(8, MPI_Gatherv(MPI_IN_PLACE, UNUSED, in, counts, starts, MPI_INT, 1, turned));
        GIVE(3 * 24, MPI_Scatter(out, 6, MPI_INT, MPI_IN_PLACE, UNUSED, 1, turned));
    } else {
        GIVE(12, MPI_Reduce(out, NULL, 3, MPI_INT, MPI_SUM, 1, turned));
        GIVE(20, MPI_Gather(out, 5, MPI_INT, NULL, UNUSED, 1, turned));
        GIVE(4 * mine, MPI_Gatherv(out, mine, MPI_INT, NULL, NULL, NULL, NO_TYPE, 1, turned));
        PLAIN(MPI_Scatter(NULL, UNUSED, in, 6, MPI_INT, 1, turned));
    }
}

static void among_all(void)
{
    int mine = counts[turned_me];
    const int own_counts[] = {mine, mine, mine}, twos[] = {2, 2, 2};
    MPI_Datatype types[] = {MPI_CHAR, MPI_INT, MPI_DOUBLE}, own = types[turned_me];
    const MPI_Datatype own_types[] = {own, own, own},
                       doubles[] = {MPI_DOUBLE, MPI_DOUBLE, MPI_DOUBLE};
    BOTH(NOTHING, MPI_Barrier, MPI_Ibarrier, turned);
    BOTH(56, MPI_Allreduce, MPI_Iallreduce, out, in, 7, MPI_DOUBLE, MPI_MAX, turned);
    BOTH(12, MPI_Allgather, MPI_Iallgather, out, 3, MPI_INT, in, 3, MPI_INT, turned);
    BOTH(4 * mine, MPI_Allgatherv, MPI_Iallgatherv, out, mine, MPI_INT, in, counts, starts, MPI_INT,
         turned);
    BOTH(3 * 20, MPI_Alltoall, MPI_Ialltoall, out, 5, MPI_INT, in, 5, MPI_INT, turned);
    BOTH(28, MPI_Alltoallv, MPI_Ialltoallv, out, counts, starts, MPI_INT, in, own_counts, starts,
         MPI_INT, turned);
    BOTH(1 + 8 + 32, MPI_Alltoallw, MPI_Ialltoallw, out, counts, byte_starts, types, in, own_counts,
         byte_starts, own_types, turned);
    BOTH(28, MPI_Reduce_scatter, MPI_Ireduce_scatter, out, in, counts, MPI_INT, MPI_SUM, turned);
    BOTH(3 * 8, MPI_Reduce_scatter_block, MPI_Ireduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM,
         turned);
    BOTH(36, MPI_Scan, MPI_Iscan, out, in, 9, MPI_INT, MPI_SUM, turned);
    BOTH(44, MPI_Exscan, MPI_Iexscan, out, in, 11, MPI_INT, MPI_SUM, turned);

    GIVE(56, MPI_Allreduce(MPI_IN_PLACE, in, 7, MPI_DOUBLE, MPI_MAX, WORLD));
    GIVE(12, MPI_Allgather(MPI_IN_PLACE, UNUSED, in, 3, MPI_INT, WORLD));
    GIVE(4 * mine, MPI_Allgatherv(MPI_IN_PLACE, UNUSED, in, counts, starts, MPI_INT, turned));
    GIVE(3 * 20, MPI_Alltoall(MPI_IN_PLACE, UNUSED, in, 5, MPI_INT, WORLD));
    GIVE(3 * 8, MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, NO_TYPE, in, twos, starts, MPI_INT, WORLD));
    GIVE(3 * 16,
         MPI_Alltoallw(MPI_IN_PLACE, NULL, NULL, NULL, in, twos, byte_starts, doubles, WORLD));
}

/* Rank 1 faces the ranks 0 and 2, of which 2 is the root. */
static void between_groups(void)
{
    MPI_Comm half, both;
    MPI_Comm_split(WORLD, me % 2, me, &half);
    MPI_Intercomm_create(half, 0, WORLD, me == 1 ? 0 : 1, 9, &both);
    int root = (int[]){MPI_PROC_NULL, 1, MPI_ROOT}[me], others = me == 1 ? 2 : 1;
    GIVE(me == 2 ? 40 : NOTHING, MPI_Bcast(in, 10, MPI_INT, root, both));
    GIVE(me == 1 ? 12 : NOTHING, MPI_Reduce(out, in, 3, MPI_INT, MPI_SUM, root, both));
    GIVE(me == 1 ? 20 : NOTHING, MPI_Gather(out, 5, MPI_INT, in, 5, MPI_INT, root, both));
    GIVE(me == 2 ? 24 : NOTHING, MPI_Scatter(out, 6, MPI_INT, in, 6, MPI_INT, root, both));
    GIVE(28, MPI_Allreduce(out, in, 7, MPI_INT, MPI_SUM, both));
    GIVE(20 * others, MPI_Alltoall(out, 5, MPI_INT, in, 5, MPI_INT, both));
    /* Its vector has a block for each rank of the own group. */
    GIVE(24, MPI_Reduce_scatter_block(out, in, 3 * others, MPI_INT, MPI_SUM, both));
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}

/* In the graph rank 0 sends to both others, and each of those sends only to the next. */
static void among_neighbours(void)
{
    MPI_Comm ring, graph;
    MPI_Cart_create(WORLD, 1, (int[]){3}, (int[]){1}, 0, &ring);
    BOTH(12, MPI_Neighbor_allgather, MPI_Ineighbor_allgather, out, 3, MPI_INT, in, 3, MPI_INT,
         ring);
    BOTH(2 * 20, MPI_Neighbor_alltoall, MPI_Ineighbor_alltoall, out, 5, MPI_INT, in, 5, MPI_INT,
         ring);
    MPI_Comm_free(&ring);

    int sources = me == 2 ? 2 : 1, targets = me == 0 ? 2 : 1;
    const int threes[] = {3, 3};
    const MPI_Aint places[] = {0, 80};
    const MPI_Datatype types[] = {MPI_INT, MPI_DOUBLE};
    MPI_Dist_graph_create_adjacent(WORLD, sources, (int[]){previous, 0}, threes, targets,
                                   (int[]){next, 2}, threes, MPI_INFO_NULL, 0, &graph);
    GIVE(20 * targets, MPI_Neighbor_alltoall(out, 5, MPI_INT, in, 5, MPI_INT, graph));
    BOTH(12, MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, out, 3, MPI_INT, in, threes, starts,
         MPI_INT, graph);
    BOTH(me ? 4 : 12, MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, out, counts, starts, MPI_INT,
         in, counts, starts, MPI_INT, graph);
    BOTH(me ? 4 : 20, MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, out, counts, places, types,
         in, counts, places, types, graph);
    MPI_Comm_free(&graph);
}

/* With nobody to send it to, no page of it is touched. */
static void beyond_32_bits(void)
{
    const long bytes = 5L << 30;
    void *space = mmap(NULL, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    CHECK(space != MAP_FAILED);
    GIVE(bytes, MPI_Bcast(space, bytes / 8, MPI_DOUBLE, 0, MPI_COMM_SELF));
#if MPI_VERSION >= 4
    GIVE(bytes, MPI_Bcast_c(space, bytes, MPI_BYTE, 0, MPI_COMM_SELF));
#endif
    munmap(space, bytes);
}

void collectives(void)
{
    CHECK(ranks == 3);
    with_a_root();
    among_all();
    between_groups();
    among_neighbours();
    beyond_32_bits();
}
