/* Two ranks draw their parts alike, and keep a bounded number. Here they take turns in one process.
 */
#include "agent/core/threads.h"
#include "agent/mpi/calls.h"

#include <glib.h>

#define MS ((uint64_t)1000000)

MpiState *mpi;
struct Arena arena;
__thread ThreadState this_thread;

static SharedPart memory[1 + PART_RING_SIZE];

Ref arena_allocate(size_t size)
{
    g_assert_cmpuint(size, <, sizeof memory);
    return 1;
}

void threads_extend_history(G_GNUC_UNUSED AgentThread *thread, G_GNUC_UNUSED Ref stack)
{
}

void system_back_off(G_GNUC_UNUSED unsigned tries)
{
    g_assert_not_reached();
}

typedef struct {
    MpiState state;
    SharedMpi shared;
    Communicator world;
    Caller caller;
    GHashTable *keys; /* of the parts that it kept */
} Rank;

static void free_rank(Rank *rank)
{
    g_hash_table_unref(rank->keys);
    g_free(rank);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Rank, free_rank)

static Rank *new_rank(int number, int size)
{
    Rank *rank = g_new0(Rank, 1);
    arena.views[0] = (char *)memory;
    mpi = &rank->state;
    mpi->shared = &rank->shared;
    mpi->ticks_per_ms = MS;
    rank->shared.rank = number;
    rank->shared.size = size;
    rank->world.shared.id = 1;
    rank->keys = g_hash_table_new(NULL, NULL);
    parts_start();
    return rank;
}

static Exchange post(Rank *rank, OperationKind kind, int peer, int tag)
{
    Exchange exchange;
    mpi = &rank->state;
    exchange_begin(&exchange, kind, CALL_Send, &rank->world);
    exchange.operation.peer = peer;
    exchange.operation.tag = tag;
    parts_draw_message(&rank->caller, &exchange, false);
    exchange.thread = 1; /* another's, whose history is not asked */
    return exchange;
}

static void pass(Rank *rank, OperationKind kind, int peer, int tag, uint64_t now)
{
    Exchange exchange = post(rank, kind, peer, tag);
    uint64_t before = rank->shared.part_count;
    exchange.posted = now;
    parts_complete(&rank->caller, &exchange, &(Call){.entered = now, .left = now}, 1);
    if (rank->shared.part_count > before)
        g_hash_table_add(
            rank->keys, GSIZE_TO_POINTER(((SharedPart *)arena_at(1))[before % PART_RING_SIZE].key));
}

/* Returns how many parts each side kept. The receiver has other traffic too. */
static guint exchange(int size, uint64_t messages, uint64_t seconds, int tags)
{
    g_autoptr(Rank) sender = new_rank(0, size), receiver = new_rank(1, size);
    Exchange cancelled = post(receiver, OPERATION_RECEIVE, 0, 0);
    parts_withdraw(&cancelled);
    for (uint64_t i = 1; i <= messages; i++) {
        uint64_t now = seconds * 1000 * MS / messages * i;
        pass(sender, OPERATION_SEND, 1, (int)(i % tags), now);
        post(receiver, OPERATION_SEND, 0, (int)(i % tags));
        pass(receiver, OPERATION_RECEIVE, 0, (int)(i % tags), now);
    }
    g_assert_cmpuint(g_hash_table_size(sender->keys), ==, sender->shared.part_count);
    g_assert_cmpuint(receiver->shared.part_count, ==, sender->shared.part_count);
    g_autoptr(GList) keys = g_hash_table_get_keys(sender->keys);
    for (GList *link = keys; link; link = link->next)
        g_assert_true(g_hash_table_contains(receiver->keys, link->data));
    return sender->shared.part_count;
}

static void test_number_follows_the_logarithm_of_time(void)
{
    g_assert_cmpuint(exchange(2, 40, 2, 1), ==, 40);
    /* 128 in the first second, and as many whenever the age grows by a factor of e. */
    g_assert_cmpfloat_with_epsilon(exchange(2, 20000, 3, 1), 269, 50);
    g_assert_cmpfloat_with_epsilon(exchange(2, 200000, 3, 1), 269, 50);
    g_assert_cmpfloat_with_epsilon(exchange(2, 200000, 3000, 1), 1150, 120);
    g_assert_cmpuint(exchange(10000, 200000, 3, 1), <, 20);
}

static void test_a_tag_for_each_message(void)
{
    guint kept = exchange(2, 500000, 3, G_MAXINT);
    g_assert_cmpuint(kept, >, 200);
    g_assert_cmpuint(kept, <, 6000);
}

static void test_full_table_never_counts_from_the_middle(void)
{
    g_autoptr(Rank) rank = new_rank(0, 100000);
    int refused = 0;
    while (post(rank, OPERATION_SEND, refused, 0).channel)
        refused++;
    g_assert_cmpint(refused, >, 10000);
    g_assert_cmpuint(post(rank, OPERATION_SEND, 0, 0).operation.number, ==, 2);
    g_assert_null(post(rank, OPERATION_SEND, refused, 0).channel);

    /* Its record goes to another communicator, and so does its room. */
    rank->world = (Communicator){.shared.id = 2, .life = 1};
    for (int peer = 0; peer < 10000; peer++)
        g_assert_cmpuint(post(rank, OPERATION_SEND, peer, 0).operation.number, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/mpi-parts/logarithm", test_number_follows_the_logarithm_of_time);
    g_test_add_func("/mpi-parts/many-tags", test_a_tag_for_each_message);
    g_test_add_func("/mpi-parts/full-table", test_full_table_never_counts_from_the_middle);
    return g_test_run();
}
