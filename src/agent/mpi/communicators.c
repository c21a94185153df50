/*
 * The communicators, windows and files that the program has. Each gets an id that is equal in all
 * its members, from what they know alike: mostly its parent's, and the number of the call on that.
 */
#include "agent/mpi/calls.h"

#define WORLD_ID 1

static Communicator **bucket_for(Handle handle)
{
    return &mpi->communicators[bucket_of(handle, COMMUNICATOR_BUCKET_BITS)];
}

static Communicator **link_to(ObjectKind kind, Handle handle)
{
    Communicator **link = bucket_for(handle);
    while (*link && ((*link)->handle != handle || (*link)->kind != kind))
        link = &(*link)->chain;
    return link;
}

Communicator *communicators_search(ObjectKind kind, Handle handle)
{
    mpi_lock();
    Communicator *comm = *link_to(kind, handle);
    mpi_unlock();
    return comm;
}

static void spare_if_unused(Communicator *comm)
{
    if (comm->shared.is_freed && !comm->wildcards) {
        comm->chain = mpi->spare_communicators;
        mpi->spare_communicators = comm;
    }
}

void communicators_release(Communicator *comm)
{
    mpi_lock();
    Handle group = --comm->wildcards ? 0 : comm->kept_group;
    if (group)
        comm->kept_group = 0;
    spare_if_unused(comm);
    mpi_unlock();
    library_free_group(group);
}

static void retire(Communicator **link)
{
    Communicator *comm = *link;
    *link = comm->chain;
    comm->life++;
    comm->shared.is_freed = true;
    spare_if_unused(comm);
}

__attribute__((noinline)) void communicators_forget(Communicator *comm, uint32_t life)
{
    mpi_lock();
    if (comm->life == life && comm != mpi->world)
        retire(link_to(comm->kind, comm->handle));
    mpi_unlock();
}

void communicators_name(Communicator *comm, const char *prefix, const char *name)
{
    char *end = stpcpy(comm->shared.name, prefix);
    size_t length = strnlen(name, comm->shared.name + COMMUNICATOR_NAME_SIZE - 1 - end);
    memcpy(end, name, length);
    end[length] = '\0';
}

static Communicator *take_record(void)
{
    Communicator *comm = mpi->spare_communicators;
    if (comm) {
        mpi->spare_communicators = comm->chain;
        return comm;
    }
    Ref ref = arena_allocate(sizeof *comm);
    if (!ref)
        return NULL;
    arena_push(&mpi->shared->communicators, ref);
    return arena_at(ref);
}

/* It replaces one with the same handle, whose end we have not seen, or not yet. */
static Communicator *add(Communicator *draft, uint64_t id, const char *name)
{
    communicators_name(draft, "MPI_", name);
    mpi_lock();
    Communicator **link = link_to(draft->kind, draft->handle);
    if (*link)
        retire(link);
    Communicator *comm = take_record();
    if (comm) {
        comm->shared.id = 0;
        draft->shared.older = comm->shared.older;
        draft->life = comm->life;
        draft->serial = ++mpi->serials;
        draft->chain = *bucket_for(draft->handle);
        draft->neighbours = -1;
        draft->last_collective = mpi_now();
        *comm = *draft;
        comm->shared.id = id;
        *bucket_for(comm->handle) = comm;
    }
    mpi_unlock();
    return comm;
}

void communicators_start(void)
{
    Communicator self = {.handle = abi.self}, world = {.handle = abi.world, .is_like_world = true};
    library_measure(&self);
    library_measure(&world);
    add(&self, mix(0, world.rank), "COMM_SELF");
    mpi->world = add(&world, WORLD_ID, "COMM_WORLD");
}

__attribute__((noinline)) Communicator *communicators_adopt(ObjectKind kind, Handle handle)
{
    Communicator draft = {.kind = kind, .handle = handle};
    library_measure(&draft);
    return add(&draft, 0, "");
}

__attribute__((noinline)) int32_t communicators_translate(const Communicator *comm, int rank)
{
    uint64_t key = (uint64_t)comm->serial << 32 | (uint32_t)rank, found;
    CacheEntry *entry = &mpi->ranks[(comm->serial * 1021 + rank) % (1 << RANK_CACHE_BITS)];
    if (!cache_get(entry, key, &found))
        cache_put(entry, key,
                  found = (uint32_t)library_world_rank(comm, rank, comm->shared.is_inter));
    return (int32_t)found;
}

/* From the first `count` of a group's first, last and middle members; 0 if one is a stranger. */
static uint64_t mark_of_group(const Communicator *comm, bool is_remote, int count)
{
    int size = is_remote ? comm->peers : comm->size, ranks[] = {0, size - 1, size / 2};
    uint64_t mark = size;
    for (int i = 0; i < count; i++) {
        int32_t member = library_world_rank(comm, ranks[i], is_remote);
        if (member == NO_PEER)
            return 0;
        mark = mix(mark, member);
    }
    return mark;
}

/* It is the same from either side of an inter-communicator. */
static uint64_t mark_of(const Communicator *comm, int count)
{
    uint64_t own = mark_of_group(comm, false, count),
             other = comm->shared.is_inter ? mark_of_group(comm, true, count) : own;
    return own && other ? own + other : 0;
}

static uint64_t id_of(const Call *call, const Communicator *made, const SharedOperation *parent)
{
    const CallType *type = call->type;
    uint32_t tag = type->tag ? call_int(call, type->tag) : 0;
    if (type->naming == NAMED_BY_MEMBERS) {
        uint64_t mark = mark_of(made, 3), key = mix(mark, tag);
        uint32_t repeat = mark ? channels_count_repeat(key) : 0;
        return repeat ? mix(key, repeat) : 0;
    }
    if (!parent || !parent->communicator)
        return 0;
    return mix(mix(parent->communicator, parent->number),
               type->naming == NAMED_BY_LEADER ? mark_of(made, 1) : tag);
}

__attribute__((noinline)) void communicators_add_made(const Call *call, const Exchange *parent)
{
    const CallType *type = call->type;
    const void *place = call_pointer(call, type->made);
    Communicator made = {.kind = type->product,
                         .handle = type->product == OBJECT_FILE ? *(const Handle *)place
                                                                : handle_at(place, 0)};
    const Communicator *model = parent ? exchange_communicator(parent) : NULL;
    if (made.handle == abi.comm_null)
        return;
    /* What MPI_Comm_idup makes must not be asked about before it is complete. */
    if (type->naming == NAMED_BY_PARENT && model) {
        made.rank = model->rank;
        made.size = model->size;
        made.peers = model->peers;
        made.is_like_world = model->is_like_world;
        made.shared.is_inter = model->shared.is_inter;
        made.shared.members = model->shared.members;
    } else if (type->request) {
        return;
    } else {
        library_measure(&made);
    }
    add(&made, id_of(call, &made, parent ? &parent->operation : NULL), type->name);
}
