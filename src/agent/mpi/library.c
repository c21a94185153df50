/* Finds out which ABI the program's MPI has, and asks it questions. None of them sends a message.
 */
#include "agent/linking/next.h"
#include "agent/mpi/state.h"

/* MPI_MAX_LIBRARY_VERSION_STRING is at most this. */
#define LONGEST_VERSION 8192
#define LONGEST_KEPT_VERSION 200

Abi abi;
void *library_anchor;

/* clang-format off */
#define QUESTIONS(X) \
    X(Query_thread, int *) X(Comm_rank, Handle, int *) X(Comm_size, Handle, int *) \
    X(Comm_test_inter, Handle, int *) X(Comm_remote_size, Handle, int *) \
    X(Comm_group, Handle, Handle *) X(Comm_remote_group, Handle, Handle *) \
    X(Win_get_group, Handle, Handle *) X(Group_size, Handle, int *) X(Group_free, Handle *) \
    X(Group_translate_ranks, Handle, int, const int *, Handle, int *) \
    X(Type_size_x, Handle, int64_t *) X(Get_elements_x, const void *, Handle, int64_t *) \
    X(Test_cancelled, const void *, int *) X(Topo_test, Handle, int *) \
    X(Cartdim_get, Handle, int *) X(Cart_shift, Handle, int, int, int *, int *) \
    X(Graph_neighbors_count, Handle, int, int *) \
    X(Dist_graph_neighbors_count, Handle, int *, int *, int *)

static struct {
#define DECLARE(name, ...) int (*(name))(__VA_ARGS__);
    QUESTIONS(DECLARE)
} ask;

static const Abi open_mpi = {
    .handle_size = 8, .status_size = 24, .source_at = 0,
    .any_source = -1, .any_tag = -1, .proc_null = -2, .root = -4,
    .thread_multiple = 3, .cartesian = 1, .graph = 2, .status_ignore = 0, .in_place = 1};
static const Abi mpich = {
    .handle_size = 4, .status_size = 20, .source_at = 8,
    .any_source = -2, .any_tag = -1, .proc_null = -1, .root = -3,
    .thread_multiple = 3, .cartesian = 2, .graph = 1, .status_ignore = 1, .in_place = -1,
    .world = 0x44000000, .self = 0x44000001, .comm_null = 0x04000000, .request_null = 0x2c000000,
    .no_op = 0x5800000e, .byte = 0x4c00010d};
static const Abi standard = {
    .handle_size = 8, .status_size = 32, .source_at = 0,
    .any_source = -1, .any_tag = -2, .proc_null = -3, .root = -4,
    .thread_multiple = 4096, .cartesian = 211, .graph = 212, .status_ignore = 0, .in_place = 1,
    .world = 0x101, .self = 0x102, .comm_null = 0x100, .request_null = 0x180,
    .no_op = 0x3d, .byte = 0x247};

/*
 * So that a send which never returns has its size, even if it is the first. Fortran's types are not
 * asked about: a library that was built without Fortran may refuse.
 */
static const struct {
    char open_mpi[32];
    uint32_t mpich, standard, size;
} common_types[] = {
    {"ompi_mpi_byte", 0x4c00010d, 0x247, 1},
    {"ompi_mpi_char", 0x4c000101, 0x243, 1},
    {"ompi_mpi_int", 0x4c000405, 0x209, 4},
    {"ompi_mpi_long", 0x4c000807, 0x20a, 8},
    {"ompi_mpi_float", 0x4c00040a, 0x210, 4},
    {"ompi_mpi_double", 0x4c00080b, 0x214, 8},
    {"ompi_mpi_integer", 0x4c00041b, 0, 0},
    {"ompi_mpi_real", 0x4c00041c, 0, 0},
    {"ompi_mpi_dblprec", 0x4c00081f, 0, 0},
};
/* clang-format on */

static const Abi *family;
static void *library;
static const char *library_path;

static void *find(const char *name)
{
    return next_lookup(library, name);
}

/* An executable may have its own copy of a library's variable, and that is the one in use. */
static Handle find_variable(const char *name)
{
    void *global = next_lookup(RTLD_DEFAULT, name);
    return (Handle)(global ? global : find(name));
}

/* Not through our GOT. UCX may have put its hook there, which would undo our hooks of mmap. */
static void *open_loaded(const char *path)
{
    __typeof__(dlopen) *open_library = next_lookup(RTLD_NEXT, "dlopen");
    return open_library ? open_library(path, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

bool library_is_running(void)
{
    static int (*is_initialised)(int *), (*is_finalised)(int *);
    static _Atomic bool was_sought;
    Dl_info info;
    /* A plugin's MPI is not in the global scope. */
    if (!atomic_exchange(&was_sought, true) && dladdr(library_anchor, &info) &&
        (library = open_loaded(info.dli_fname))) {
        library_path = info.dli_fname;
        is_initialised = find("PMPI_Initialized");
        is_finalised = find("PMPI_Finalized");
    }
    int has_begun = 0, has_ended = 0;
    return is_initialised && is_finalised && is_initialised(&has_begun) == 0 && has_begun &&
           is_finalised(&has_ended) == 0 && !has_ended;
}

static bool find_questions(void)
{
#define FIND(name, ...) (ask.name = find("PMPI_" #name)) &&
    return QUESTIONS(FIND) true;
}

/* The standard ABI comes first, since either family may stand behind it. */
static const Abi *find_family(const char *version)
{
    int (*get_abi_version)(int *, int *) = find("PMPI_Abi_get_version");
    int major = 0, minor = 0;
    if (get_abi_version && get_abi_version(&major, &minor) == 0 && major == 1)
        return &standard;
    /* Drafts of it had other constants. A library that translates has its own. */
    const char *name = strrchr(library_path, '/');
    if (major > 0 || strstr(name ? name : library_path, "mpi_abi") ||
        strstr(version, "MPItrampoline"))
        return NULL;
    if (find("ompi_mpi_comm_world"))
        return &open_mpi;
    return strstr(version, "MPICH") || strstr(version, "MVAPICH") || strstr(version, "Intel(R) MPI")
               ? &mpich
               : NULL;
}

static void find_open_mpis_handles(void)
{
    abi.world = find_variable("ompi_mpi_comm_world");
    abi.self = find_variable("ompi_mpi_comm_self");
    abi.comm_null = find_variable("ompi_mpi_comm_null");
    abi.request_null = find_variable("ompi_request_null");
    abi.no_op = find_variable("ompi_mpi_op_no_op");
}

static void learn_common_types(void)
{
    bool has_fortran = family == &open_mpi && find_variable("mpi_init_");
    for (size_t i = 0; i < sizeof common_types / sizeof *common_types; i++) {
        Handle type = family == &mpich      ? common_types[i].mpich
                      : family == &standard ? common_types[i].standard
                                            : find_variable(common_types[i].open_mpi);
        uint64_t size = family == &mpich ? type >> 8 & 0xff : common_types[i].size;
        if (type && size)
            cache_put(&mpi->types[bucket_of(type, TYPE_CACHE_BITS)], ~type, size);
        else if (type && has_fortran)
            library_ask_type_size(type);
    }
}

void library_identify(SharedMpi *shared)
{
    char *version = system_map(LONGEST_VERSION + 1);
    int (*get_version)(char *, int *) = find("PMPI_Get_library_version");
    int length, level = 0;
    if (version && get_version && get_version(version, &length) == 0) {
        family = find_questions() ? find_family(version) : NULL;
        version[strcspn(version, "\n")] = version[LONGEST_KEPT_VERSION] = '\0';
        shared->library = arena_copy_string(version);
    }
    system_unmap(version, LONGEST_VERSION + 1);
    if (!family)
        return;
    abi = *family;
    abi.handle_mask = UINTPTR_MAX >> 8 * (sizeof(Handle) - abi.handle_size);
    if (family == &open_mpi)
        find_open_mpis_handles();
    learn_common_types();
    ask.Query_thread(&level);
    shared->is_thread_multiple = level >= abi.thread_multiple;
    ask.Comm_rank(abi.world, &shared->rank);
    ask.Comm_size(abi.world, &shared->size);
}

__attribute__((noinline)) uint64_t library_ask_type_size(Handle type)
{
    int64_t size = 0;
    if (ask.Type_size_x(type, &size) != 0 || size < 0)
        return NO_SIZE;
    cache_put(&mpi->types[bucket_of(type, TYPE_CACHE_BITS)], ~type, size);
    return size;
}

void library_forget_type(Handle type)
{
    if (library_type_size(type, false) != NO_SIZE)
        cache_put(&mpi->types[bucket_of(type, TYPE_CACHE_BITS)], 0, 0);
}

/* Programs allocate statuses, so each family's layout is as fixed as its ABI. */
uint64_t library_received_bytes(const void *status)
{
    const uint32_t *words = status;
    if (family == &open_mpi)
        return words[4] | (uint64_t)words[5] << 32;
    if (family == &mpich)
        return words[0] | (uint64_t)(words[1] >> 1) << 32;
    int64_t bytes = -1;
    return ask.Get_elements_x(status, abi.byte, &bytes) == 0 && bytes >= 0 ? (uint64_t)bytes
                                                                           : NO_SIZE;
}

bool library_was_cancelled(const void *status)
{
    int flag = 0;
    return ask.Test_cancelled(status, &flag) == 0 && flag;
}

void library_measure(Communicator *comm)
{
    int is_inter = 0;
    Handle group = 0;
    if (comm->kind == OBJECT_COMMUNICATOR) {
        ask.Comm_rank(comm->handle, &comm->rank);
        ask.Comm_size(comm->handle, &comm->size);
        ask.Comm_test_inter(comm->handle, &is_inter);
    } else if (comm->kind == OBJECT_WINDOW && ask.Win_get_group(comm->handle, &group) == 0) {
        ask.Group_size(group, &comm->size);
        ask.Group_free(&group);
    }
    comm->peers = comm->size;
    if (is_inter)
        ask.Comm_remote_size(comm->handle, &comm->peers);
    comm->shared.is_inter = is_inter != 0;
    comm->shared.members = comm->size + (is_inter ? comm->peers : 0);
}

__attribute__((noinline)) void library_count_neighbours(Communicator *comm)
{
    int topology = 0, count = 0, unused;
    ask.Topo_test(comm->handle, &topology);
    if (topology == abi.cartesian) {
        ask.Cartdim_get(comm->handle, &count);
        for (int dimension = 0; dimension < count && dimension < 32; dimension++) {
            int below = 0, above = 0;
            ask.Cart_shift(comm->handle, dimension, 1, &below, &above);
            comm->missing_neighbours |=
                (uint64_t)((below == abi.proc_null) | (above == abi.proc_null) << 1)
                << 2 * dimension;
        }
        count *= 2;
    } else if (topology == abi.graph) {
        ask.Graph_neighbors_count(comm->handle, comm->rank, &count);
    } else {
        ask.Dist_graph_neighbors_count(comm->handle, &unused, &count, &unused);
    }
    comm->neighbours = count;
}

static bool ask_group(const Communicator *comm, bool is_remote, Handle *group)
{
    return (comm->kind == OBJECT_WINDOW ? ask.Win_get_group
            : is_remote                 ? ask.Comm_remote_group
                                        : ask.Comm_group)(comm->handle, group) == 0;
}

void library_keep_group(Communicator *comm)
{
    if (!comm->kept_group)
        ask_group(comm, comm->shared.is_inter, &comm->kept_group);
}

void library_free_group(Handle group)
{
    if (group)
        ask.Group_free(&group);
}

/* As a rule no group is kept, since some libraries complain of those that are left at the end. */
int32_t library_world_rank(const Communicator *comm, int rank, bool is_remote)
{
    Handle group = comm->kept_group, world = 0;
    int translated = NO_PEER;
    bool is_kept = group;
    if (!is_kept && (comm->shared.is_freed || !ask_group(comm, is_remote, &group)))
        return NO_PEER;
    if (ask.Comm_group(abi.world, &world) == 0) {
        ask.Group_translate_ranks(group, 1, &rank, world, &translated);
        ask.Group_free(&world);
    }
    if (!is_kept)
        ask.Group_free(&group);
    return translated < 0 ? NO_PEER : translated;
}
