/*
 * All parts of an operation draw the same number. Each is kept if that is below its gap over the
 * period: the gap is the time since its channel's previous operation, and the period grows with the
 * run's age. So a channel keeps a fixed number of parts for each doubling of that age.
 */
#include "agent/core/threads.h"
#include "agent/mpi/calls.h"

/* A small world's period is this part of its age, which counts as a second at least. */
#define AGE_SHIFT 7
#define LEAST_AGE_MS 1000
/* From this size on the period grows with the world, up to a limit. */
#define SMALL_WORLD 16
#define MOST_THRIFT 32
/* For ranks with many channels: so many parts within one doubling of the age double the period. */
#define PARTS_PER_PRESSURE 512
#define LEAST_PARTS_PER_PRESSURE 32
#define MOST_PRESSURE 16
#define NS_PER_DOING 2000000

void parts_start(void)
{
    uint64_t thrift = mpi->shared->size / SMALL_WORLD;
    mpi->thrift = thrift < 1 ? 1 : thrift > MOST_THRIFT ? MOST_THRIFT : thrift;
    mpi->epoch_end = LEAST_AGE_MS * mpi->ticks_per_ms;
}

void parts_draw_message(const Caller *caller, Exchange *exchange, bool only_looks)
{
    SharedOperation *operation = &exchange->operation;
    Communicator *comm = exchange_communicator(exchange);
    if (!comm || operation->kind > OPERATION_RECEIVE)
        return;
    mpi_lock();
    Channel *channel = exchange->channel = channels_find(comm, operation);
    bool has_part = channel && !channel->was_probed;
    if (channel) {
        operation->number = channel->count + 1;
        channel->count += !only_looks;
        channel->was_probed = only_looks;
        exchange->previous = channel->last;
    }
    mpi_unlock();
    if (!has_part)
        return;
    exchange->part = operation->kind == OPERATION_SEND ? PART_SEND : PART_RECEIVE;
    exchange->draw =
        mix(operation->communicator, operation->number << 32 | (uint32_t)operation->tag) >> 32;
    exchange->members = 0;
    exchange->thread = caller->record;
    exchange->since = caller->completed[operation->peer % PEER_SLOTS];
}

void parts_draw_collective(const Caller *caller, Exchange *exchange, PartKind kind)
{
    const Communicator *comm = exchange->comm;
    if (exchange->operation.kind != OPERATION_COLLECTIVE || comm->shared.is_inter || comm->size < 2)
        return;
    exchange->part = kind;
    exchange->draw = mix(~exchange->operation.communicator, exchange->operation.number) >> 32;
    exchange->members = comm->size;
    exchange->thread = caller->record;
    exchange->since = exchange->previous = comm->last_collective;
}

static void note_activity(const Exchange *exchange, uint64_t now)
{
    Communicator *comm = exchange_communicator(exchange);
    if (comm && exchange->channel)
        exchange->channel->last = now;
    else if (comm && exchange->operation.kind == OPERATION_COLLECTIVE)
        comm->last_collective = now;
}

void parts_post(Exchange *exchange, const Call *call)
{
    exchange->posted = call->entered;
    note_activity(exchange, call->left);
}

void parts_withdraw(Exchange *exchange)
{
    mpi_lock();
    Communicator *comm = exchange_communicator(exchange);
    if (comm && exchange->channel)
        exchange->channel->count--;
    mpi_unlock();
    exchange->channel = NULL;
    exchange->part = PART_NONE;
}

static uint64_t key_of(const Exchange *exchange)
{
    const SharedOperation *operation = &exchange->operation;
    uint64_t key = mix(operation->communicator, operation->number);
    uint64_t own = mpi->shared->rank, other = operation->peer;
    if (exchange->part >= PART_ALL)
        return key;
    return mix(mix(key, (uint32_t)operation->tag),
               exchange->part == PART_SEND ? own << 32 | other : other << 32 | own);
}

static uint64_t to_ns(uint64_t ticks)
{
    uint64_t rate = mpi->ticks_per_ms;
    return ticks / rate * 1000000 + ticks % rate * 1000000 / rate;
}

static void recall_doings(Caller *caller, SharedPart *part)
{
    History *history = &caller->history;
    threads_extend_history(this_thread.thread, 0);
    uint64_t posted_ns = monotonic_ns() - to_ns(mpi_now() - part->posted),
             length_ns = to_ns(part->posted - part->since), count = 1 + length_ns / NS_PER_DOING;
    count = count < MOST_DOINGS ? count : MOST_DOINGS;
    history->is_in_use = true;
    atomic_signal_fence(memory_order_seq_cst);
    if (history_recall(history, posted_ns - length_ns, posted_ns, part->doings, count))
        part->doing_count = count;
    atomic_signal_fence(memory_order_seq_cst);
    history->is_in_use = false;
}

static void adjust_pressure(uint64_t age)
{
    uint64_t allowed = PARTS_PER_PRESSURE / mpi->thrift;
    if (age > mpi->epoch_end) {
        mpi->epoch_end = 2 * age;
        mpi->pressure -= mpi->pressure && mpi->kept < allowed / 2;
        mpi->kept = 0;
    } else if (++mpi->kept >= allowed && mpi->kept >= LEAST_PARTS_PER_PRESSURE) {
        mpi->pressure += mpi->pressure < MOST_PRESSURE;
        mpi->kept = 0;
    }
}

__attribute__((noinline)) static void keep(Caller *caller, const Exchange *exchange,
                                           const Call *call, uint32_t operations, uint64_t gap,
                                           uint64_t period)
{
    uint64_t since = exchange->since ? exchange->since : mpi->began;
    SharedPart part = {.key = key_of(exchange),
                       .bytes = exchange->operation.bytes,
                       .gap = gap,
                       .period = period,
                       .since = since < exchange->posted ? since : exchange->posted,
                       .posted = exchange->posted,
                       .posting_thread = exchange->thread,
                       .members = exchange->members,
                       .operations = operations,
                       .kind = exchange->part,
                       .is_root = exchange->is_root};
    if (call) {
        part.tally = call->timed;
        part.from = call->entered;
        part.to = call->left;
    }
    if (exchange->thread == caller->record)
        recall_doings(caller, &part);
    SharedMpi *shared = mpi->shared;
    mpi_lock();
    if (!shared->parts)
        shared->parts = arena_allocate(PART_RING_SIZE * sizeof part);
    if (shared->parts) {
        ((SharedPart *)arena_at(shared->parts))[shared->part_count % PART_RING_SIZE] = part;
        shared->part_count++;
    }
    adjust_pressure(part.posted - mpi->began);
    mpi_unlock();
}

static uint64_t period_at(uint64_t time)
{
    uint64_t age = time - mpi->began, least = LEAST_AGE_MS * mpi->ticks_per_ms;
    return ((age > least ? age : least) >> AGE_SHIFT) * mpi->thrift << mpi->pressure;
}

/* The gap that it must exceed. */
static uint64_t hurdle_of(const Exchange *exchange, uint64_t period)
{
    return (unsigned __int128)exchange->draw * period >> 32;
}

uint64_t parts_earliest_win(const Exchange *exchange)
{
    return exchange->part ? exchange->previous + hurdle_of(exchange, period_at(exchange->previous))
                          : UINT64_MAX;
}

void parts_complete(Caller *caller, Exchange *exchange, const Call *call, uint32_t operations)
{
    const SharedOperation *operation = &exchange->operation;
    uint64_t now = call ? call->left : exchange->posted;
    if (call && operation->kind <= OPERATION_RECEIVE && operation->peer != NO_PEER)
        caller->completed[operation->peer % PEER_SLOTS] = now;
    if (call)
        note_activity(exchange, now);
    if (exchange->part == PART_NONE)
        return;
    /* The call's own time counts, so that a rare long wait is kept on both sides. */
    uint64_t gap =
        (exchange->posted > exchange->previous ? exchange->posted - exchange->previous : 0) +
        (call ? now - call->entered : 0) + 1;
    uint64_t period = period_at(now);
    if (hurdle_of(exchange, period) < gap)
        keep(caller, exchange, call, operations, gap, period);
    exchange->part = PART_NONE;
}
