/* For three ranks, which mostly send to the next in a ring. In `turned`, that one has the rank
 * `me`, and the previous one has the rank `next`. */
#include "ledger.h"

#include <sched.h>

#define POLL(done, call)       \
    do {                       \
        sched_yield();         \
        CALL(UNCHECKED, call); \
    } while (!(done))

static void each_mode(void)
{
    static char buffer[4096];
    MPI_Request receives[8], sends[4];
    void *detached;
    int size;
    MPI_Buffer_attach(buffer, sizeof buffer);
    for (int i = 0; i < 8; i++)
        CALL(previous, MPI_Irecv(in + 100 * i, 100, MPI_DOUBLE, previous, i, WORLD, &receives[i]));
    PLAIN(MPI_Barrier(WORLD));
    PLANT(next, 8, MPI_Send(out, 1, MPI_DOUBLE, next, 0, WORLD));
    PLANT(next, 24, MPI_Bsend(out, 3, MPI_DOUBLE, next, 1, WORLD));
    PLANT(next, 40, MPI_Rsend(out, 5, MPI_DOUBLE, next, 2, WORLD));
    PLANT(next, 72, MPI_Ssend(out, 9, MPI_DOUBLE, next, 3, WORLD));
    PLANT(next, 16, MPI_Isend(out, 2, MPI_DOUBLE, next, 4, WORLD, &sends[0]));
    PLANT(next, 32, MPI_Ibsend(out, 4, MPI_DOUBLE, next, 5, WORLD, &sends[1]));
    PLANT(next, 48, MPI_Irsend(out, 6, MPI_DOUBLE, next, 6, WORLD, &sends[2]));
    PLANT(next, 800, MPI_Issend(out, 100, MPI_DOUBLE, next, 7, WORLD, &sends[3]));
    TAKE(next, 800, MPI_Wait(&sends[3], IGNORE));
    CALL(UNCHECKED, MPI_Waitall(3, sends, MPI_STATUSES_IGNORE));
    MPI_Buffer_detach(&detached, &size);

    int done, index, count, indices[8];
    TAKE(previous, 8, MPI_Wait(&receives[0], IGNORE));
    CALL(UNCHECKED, MPI_Waitany(1, receives + 1, &index, IGNORE));
    CALL(UNCHECKED, MPI_Waitsome(1, receives + 2, &count, indices, MPI_STATUSES_IGNORE));
    POLL(done, MPI_Test(receives + 3, &done, IGNORE));
    POLL(done, MPI_Testany(1, receives + 4, &index, &done, IGNORE));
    POLL(count, MPI_Testsome(1, receives + 5, &count, indices, MPI_STATUSES_IGNORE));
    POLL(done, MPI_Testall(2, receives + 6, &done, MPI_STATUSES_IGNORE));
    PLAIN(MPI_Wait(&receives[0], IGNORE));
}

/* One line, with each peer, itself too, and sizes on both sides of a class's edge. */
static void sizes_and_peers(void)
{
    static const int sizes[] = {0, 1, 2, 3, 4, 7, 8, 1023, 1024, 1025, 65535, 65536};
    MPI_Request sends[3 * 12], *send = sends;
    for (int peer = 0; peer < 3; peer++)
        for (int i = peer; i < 12; i++)
            PLANT(peer, sizes[i], MPI_Isend(out, sizes[i], MPI_BYTE, peer, 0, WORLD, send++));
    for (int peer = 0; peer < 3; peer++)
        for (int i = me; i < 12; i++)
            TAKE(peer, sizes[i], MPI_Recv(in, sizeof in, MPI_BYTE, peer, 0, WORLD, IGNORE));
    CALL(UNCHECKED, MPI_Waitall(send - sends, sends, MPI_STATUSES_IGNORE));
}

static void pass_on(int count, MPI_Datatype type, long bytes)
{
    PLANT(next, bytes,
          MPI_Sendrecv(out, count, type, next, 0, in, count + 1, type, previous, 0, WORLD, IGNORE));
}

/* A type's size counts, and not its extent. Each new type takes the handle of the freed one. */
static void derived_types(void)
{
    MPI_Datatype type;
    for (int blocks = 0; blocks < 4; blocks++) {
        MPI_Type_vector(blocks, 3, 10, MPI_INT, &type);
        MPI_Type_commit(&type);
        pass_on(2, type, 2 * blocks * 12);
        MPI_Type_free(&type);
    }
    MPI_Type_create_struct(2, (int[]){1, 2}, (MPI_Aint[]){0, 16},
                           (MPI_Datatype[]){MPI_CHAR, MPI_DOUBLE}, &type);
    MPI_Type_commit(&type);
    pass_on(5, type, 5 * 17);
    MPI_Type_free(&type);
    pass_on(3, MPI_DOUBLE_INT, 3 * 12);
    pass_on(3, MPI_SHORT_INT, 3 * 6);
    pass_on(3, MPI_C_DOUBLE_COMPLEX, 3 * 16);
    PLANT(previous, 28, MPI_Sendrecv_replace(in, 7, MPI_INT, previous, 0, next, 0, WORLD, IGNORE));
}

static void wildcards(void)
{
    MPI_Request sends[6], receive;
    MPI_Message message;
    int done;
    for (int tag = 0; tag < 6; tag++)
        PLANT(next, 4, MPI_Isend(out, 1, MPI_INT, me, tag, turned, &sends[tag]));
    TAKE(previous, 4, MPI_Recv(in, 9, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, turned, IGNORE));
    CALL(UNCHECKED, MPI_Irecv(in, 9, MPI_INT, MPI_ANY_SOURCE, 1, turned, &receive));
    CALL(previous, MPI_Wait(&receive, IGNORE));
    CALL(previous, MPI_Probe(MPI_ANY_SOURCE, 2, turned, IGNORE));
    POLL(done, MPI_Iprobe(MPI_ANY_SOURCE, 3, turned, &done, IGNORE));
    for (int tag = 2; tag < 4; tag++)
        CALL(previous, MPI_Recv(in, 9, MPI_INT, next, MPI_ANY_TAG, turned, IGNORE));
    CALL(previous, MPI_Mprobe(MPI_ANY_SOURCE, 4, turned, &message, IGNORE));
    TAKE(previous, 4, MPI_Mrecv(in, 9, MPI_INT, &message, IGNORE));
    POLL(done, MPI_Improbe(MPI_ANY_SOURCE, 5, turned, &done, &message, IGNORE));
    CALL(previous, MPI_Imrecv(in, 9, MPI_INT, &message, &receive));
    CALL(previous, MPI_Wait(&receive, IGNORE));
    CALL(UNCHECKED, MPI_Waitall(6, sends, MPI_STATUSES_IGNORE));
}

static void with_nobody(void)
{
    MPI_Request request;
    PLAIN(MPI_Send(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD));
    PLAIN(MPI_Recv(in, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, IGNORE));
    PLAIN(MPI_Isend(out, 5, MPI_INT, MPI_PROC_NULL, 0, turned, &request));
    PLAIN(MPI_Wait(&request, IGNORE));
    PLAIN(MPI_Send_init(out, 5, MPI_INT, MPI_PROC_NULL, 0, WORLD, &request));
    PLAIN(MPI_Start(&request));
    PLAIN(MPI_Wait(&request, IGNORE));
    MPI_Request_free(&request);

    int is_last = me == 2, to = is_last ? MPI_PROC_NULL : next,
        from = me ? previous : MPI_PROC_NULL;
    PLANT(is_last ? UNCHECKED : next, is_last ? NOTHING : 20,
          MPI_Sendrecv(out, 5, MPI_INT, to, 0, in, 5, MPI_INT, from, 0, WORLD, IGNORE));
}

/* A request outlives its type, and the second round's take the handles of the first's. */
static void persistent(int round)
{
    MPI_Request requests[4];
    MPI_Datatype type;
    long bytes = 40L * round;
    MPI_Type_contiguous(5 * round, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    CALL(UNCHECKED, MPI_Send_init(out, 1, type, me, 0, turned, &requests[0]));
    CALL(UNCHECKED, MPI_Recv_init(in, 1, type, next, 0, turned, &requests[1]));
    CALL(UNCHECKED, MPI_Ssend_init(out, 3, type, previous, 1, WORLD, &requests[2]));
    CALL(UNCHECKED, MPI_Recv_init(in + 100, 3, type, next, 1, WORLD, &requests[3]));
    MPI_Type_free(&type);
    for (int i = 0; i < 2; i++) {
        CALL(previous, MPI_Start(&requests[1]));
        PLANT(next, bytes, MPI_Start(&requests[0]));
        TAKE(previous, bytes, MPI_Wait(&requests[1], IGNORE));
        CALL(next, MPI_Wait(&requests[0], IGNORE));
    }
    CALL(UNCHECKED, MPI_Startall(4, requests));
    plant_message(next, bytes);
    plant_message(previous, 3 * bytes);
    CALL(UNCHECKED, MPI_Waitall(4, requests, MPI_STATUSES_IGNORE));
    for (int i = 0; i < 4; i++)
        MPI_Request_free(&requests[i]);
}

/* With rank 1 as the only member of the other group. */
static void between_groups(void)
{
    MPI_Comm half, both, merged;
    MPI_Comm_split(WORLD, me % 2, -me, &half);
    MPI_Intercomm_create(half, 0, WORLD, me == 1 ? 2 : 1, 9, &both);
    if (me == 1) {
        PLANT(2, 8, MPI_Send(out, 2, MPI_INT, 0, 0, both));
        PLANT(0, 12, MPI_Send(out, 3, MPI_INT, 1, 0, both));
        CALL(0, MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, both, IGNORE));
        CALL(2, MPI_Recv(in, 1, MPI_INT, MPI_ANY_SOURCE, 2, both, IGNORE));
    } else {
        CALL(1, MPI_Recv(in, 3, MPI_INT, 0, 0, both, IGNORE));
        PLANT(1, 4, MPI_Send(out, 1, MPI_INT, 0, me, both));
    }
    MPI_Intercomm_merge(both, me == 1, &merged);
    const int merged_ranks[] = {1, 2, 0}, to = merged_ranks[next], from = merged_ranks[previous];
    PLANT(next, 4, MPI_Sendrecv_replace(in, 1, MPI_INT, to, 0, from, 0, merged, IGNORE));
    MPI_Comm_free(&merged);
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}

/* Each communicator takes the handle of the freed one, and has the ranks in another order. */
static void reused_communicators(void)
{
    for (int turn = 0; turn < 2; turn++) {
        MPI_Comm order;
        MPI_Request receive;
        MPI_Comm_split(WORLD, 0, (me + turn) % 3, &order);
        CALL(UNCHECKED, MPI_Irecv(in, 1, MPI_INT, MPI_ANY_SOURCE, 0, order, &receive));
        PLANT(next, 4, MPI_Send(out, 1, MPI_INT, (next + turn) % 3, 0, order));
        CALL(previous, MPI_Wait(&receive, IGNORE));
        MPI_Comm_free(&order);
    }
    PLANT(me, 4, MPI_Sendrecv_replace(in, 1, MPI_INT, 0, 0, 0, 0, MPI_COMM_SELF, IGNORE));
}

/* The loader fills in this pointer, as it does those in the tables of a binding. */
static struct {
    __typeof__(MPI_Sendrecv_replace) *volatile MPI_Sendrecv_replace;
} table = {MPI_Sendrecv_replace};

static void through_a_pointer(void)
{
    __auto_type MPI_Sendrecv_replace = table.MPI_Sendrecv_replace;
    PLANT(next, 4, MPI_Sendrecv_replace(in, 1, MPI_INT, next, 0, previous, 0, WORLD, IGNORE));
}

void point_to_point(void)
{
    CHECK(ranks == 3);
    each_mode();
    sizes_and_peers();
    derived_types();
    wildcards();
    with_nobody();
    persistent(1);
    persistent(2);
    between_groups();
    reused_communicators();
    through_a_pointer();
}
