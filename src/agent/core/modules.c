#include "agent/core/modules.h"

#include "agent/core/arena.h"
#include "agent/core/offers.h"

#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <sys/auxv.h>

#define FIRST_POOL_SIZE (32 << 10)
#define NAME_POOL_SIZE (1 << 20)
#define MAX_LIST_LENGTH 65536 /* a list that changes under us could loop */
#define EXE_LINK "/proc/self/exe"
#define MISS_SLOTS 64
#define MISS_PAGE_BITS 16

typedef enum {
    INCOMPLETE,
    PERMANENT,
    LOADED,
    UNLOADED
} ModuleState;

typedef struct {
    _Atomic ModuleState state;
    ModuleLayout layout;
    const char *path;
    const char *name;       /* the loader's: the end of `path` */
    uintptr_t name_address; /* of the loader's copy, which tells apart files without a build ID */
    FileStamp stamp;        /* of such a file */
} LoadedModule;

/* Ids are indices, from 1. The initial modules come first, in the loader's order. */
static LoadedModule loads[SEGMENT_MAX_LOADS];
static _Atomic uint32_t last_id;
static uint32_t initial_count;
static uint16_t initial_by_address[SEGMENT_MAX_LOADS];
static uint16_t agent_id;
static bool has_exe_link;
static _Atomic uint32_t first_unloadable = SEGMENT_MAX_LOADS;

typedef struct {
    char *_Atomic bytes;
    size_t size;
    _Atomic size_t used;
} NamePool;

/* Few programs need the second, which would count against their `ulimit -v`. */
static char first_names[FIRST_POOL_SIZE];
static NamePool first_pool = {first_names, FIRST_POOL_SIZE, 0};
static NamePool second_pool = {NULL, NAME_POOL_SIZE, 0};

/* Places that held no module within the last second: a JIT's code is met in every sample. */
static _Atomic uint64_t misses[MISS_SLOTS];

static size_t string_length(Memory *memory, uintptr_t address)
{
    size_t length = 0;
    char byte;
    while (length < PATH_MAX && memory_read(memory, address + length, &byte, 1) && byte)
        length++;
    return length;
}

static char *take_from(NamePool *pool, size_t room)
{
    size_t offset = atomic_fetch_add(&pool->used, room);
    if (offset + room > pool->size)
        return NULL;
    char *none = NULL, *fresh = pool->bytes ? NULL : system_map(pool->size);
    if (fresh && !atomic_compare_exchange_strong(&pool->bytes, &none, fresh))
        system_unmap(fresh, pool->size);
    return pool->bytes ? pool->bytes + offset : NULL;
}

static bool set_path(LoadedModule *load, Memory *memory, uintptr_t name)
{
    size_t length = string_length(memory, name);
    char first = 0;
    memory_read(memory, name, &first, 1);
    bool relative = first != '/' && first != '[';
    size_t room = (relative ? PATH_MAX : 0) + length + 1;
    NamePool *pool = &first_pool;
    char *path = take_from(pool, room);
    if (!path && !(path = take_from(pool = &second_pool, room)))
        return false;
    char *end = path;
    long folder_size = relative ? system_call(SYS_getcwd, path, PATH_MAX) : 0;
    if (folder_size > 0) {
        end += folder_size;
        end[-1] = '/';
    }
    size_t reserved_to = path + room - pool->bytes;
    atomic_compare_exchange_strong(&pool->used, &reserved_to, end + length + 1 - pool->bytes);
    load->path = path;
    load->name = end;
    load->name_address = name;
    return memory_read(memory, name, end, length);
}

/* The executable's own path may be gone by now, or never have been one. */
static const char *file_of(uint32_t id)
{
    return id == 1 && has_exe_link ? EXE_LINK : loads[id].path;
}

static uint16_t add_load(const ModuleLayout *layout, Memory *memory, uintptr_t name,
                         ModuleState state)
{
    uint32_t id = last_id;
    do {
        if (id + 1 == SEGMENT_MAX_LOADS) {
            agent_report(TROUBLE_MANY_LOADS);
            return 0;
        }
    } while (!atomic_compare_exchange_weak(&last_id, &id, id + 1));
    LoadedModule *load = &loads[++id];
    load->layout = *layout;
    if (!set_path(load, memory, name))
        return 0;
    if (!layout->build_id_size)
        load->stamp = offers_stamp(load->name, file_of(id));
    load->state = state;
    return id;
}

static const char *find_executable(void)
{
    static char path[PATH_MAX];
    bool started_through_loader = getauxval(AT_BASE) == 0;
    has_exe_link = !started_through_loader &&
                   system_call(SYS_readlinkat, AT_FDCWD, EXE_LINK, path, sizeof path - 1) > 0;
    return has_exe_link ? path : (const char *)getauxval(AT_EXECFN);
}

/* For modules that the loader's lock keeps in place. */
static Memory everything = {.start = 1, .size = UINTPTR_MAX / 2, .bytes = (const uint8_t *)1};

static int add_initial(struct dl_phdr_info *info, size_t size, void *unused)
{
    (void)size, (void)unused;
    ModuleLayout layout;
    if (!module_layout_read(&everything, (uintptr_t)info->dlpi_phdr, info->dlpi_phnum,
                            info->dlpi_addr, &layout))
        return 0;
    const char *name = last_id == 0 ? find_executable() : info->dlpi_name;
    if (layout.code_start == getauxval(AT_SYSINFO_EHDR))
        name = "[vdso]";
    uint16_t id = add_load(&layout, &everything, (uintptr_t)name, PERMANENT);
    if (!id)
        return 0;
    uint32_t place = initial_count++;
    for (; place && loads[initial_by_address[place - 1]].layout.code_start > layout.code_start;
         place--)
        initial_by_address[place] = initial_by_address[place - 1];
    initial_by_address[place] = id;
    return 0;
}

void modules_start(void)
{
    dl_iterate_phdr(add_initial, NULL);
    agent_id = modules_initial_id((uintptr_t)modules_start);
}

void modules_offer_initial(void)
{
    const char *paths[MOST_OFFERED];
    size_t count = 0;
    for (uint32_t id = 1; id <= initial_count && count < MOST_OFFERED; id++)
        if (id != agent_id && loads[id].path && *loads[id].path == '/' &&
            !offers_skip_path(loads[id].path))
            paths[count++] = file_of(id);
    offers_make(paths, count);
}

const char *modules_executable(void)
{
    return loads[1].path ? loads[1].path : "";
}

uint16_t modules_agent_id(void)
{
    return agent_id;
}

bool modules_is_stub(void *function)
{
    Dl_info info;
    const ElfW(Sym) *symbol = NULL;
    return modules_initial_id((uintptr_t)function) == 1 &&
           dladdr1(function, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol &&
           symbol->st_shndx == SHN_UNDEF;
}

bool modules_is_ours(void *function)
{
    return modules_initial_id((uintptr_t)function) == agent_id || modules_is_stub(function);
}

static bool holds(const ModuleLayout *layout, uintptr_t pc)
{
    return layout->code_start <= pc && pc < layout->code_end;
}

uint16_t modules_initial_id(uintptr_t pc)
{
    uint32_t low = 0, high = initial_count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        const LoadedModule *load = &loads[initial_by_address[middle]];
        if (holds(&load->layout, pc))
            return load->state == PERMANENT ? initial_by_address[middle] : 0;
        if (pc < load->layout.code_start)
            high = middle;
        else
            low = middle + 1;
    }
    return 0;
}

static bool has_name(const LoadedModule *load, Memory *memory, uintptr_t name)
{
    const char *expected = load->name;
    char byte;
    do {
        if (!memory_read(memory, name++, &byte, 1) || byte != *expected++)
            return false;
    } while (byte);
    return true;
}

static bool is_still_there(const LoadedModule *load, Memory *memory)
{
    const ModuleLayout *layout = &load->layout;
    if (!layout->build_id_size)
        return has_name(load, memory, load->name_address);
    uint8_t build_id[BUILD_ID_MAX];
    return system_peek(layout->build_id_address, build_id, layout->build_id_size) &&
           memcmp(build_id, layout->build_id, layout->build_id_size) == 0;
}

static uint16_t find_known(uintptr_t pc, Memory *memory)
{
    uint32_t lowest = first_unloadable <= initial_count ? first_unloadable : initial_count + 1;
    for (uint32_t id = last_id; id >= lowest; id--) {
        if (loads[id].state != LOADED || !holds(&loads[id].layout, pc))
            continue;
        if (is_still_there(&loads[id], memory))
            return id;
        loads[id].state = UNLOADED;
    }
    return 0;
}

/* The loader's entry with the highest address at or below `pc`. */
static bool find_link_map(uintptr_t pc, struct link_map *found)
{
    found->l_addr = 0;
    struct link_map map = {.l_next = _r_debug.r_map};
    for (int i = 0; i < MAX_LIST_LENGTH && map.l_next; i++) {
        if (!system_peek((uintptr_t)map.l_next, &map, sizeof map))
            break;
        if (found->l_addr < map.l_addr && map.l_addr <= pc)
            *found = map;
    }
    return found->l_addr != 0;
}

/* Without a build ID, another file may have come under the same name and with the same layout. */
static bool has_same_file(const LoadedModule *load)
{
    if (load->layout.build_id_size || load->state != UNLOADED)
        return true;
    FileStamp stamp = offers_stamp(load->name, load->path);
    return stamp.size == load->stamp.size && stamp.modified_unix_ns == load->stamp.modified_unix_ns;
}

/* A plugin that is loaded over and over must not fill the table. */
static uint16_t revive(const ModuleLayout *layout, Memory *memory, uintptr_t name)
{
    for (uint32_t id = last_id; id > initial_count; id--) {
        LoadedModule *load = &loads[id];
        if (load->state != INCOMPLETE && load->layout.code_start == layout->code_start &&
            load->layout.code_end == layout->code_end &&
            load->layout.eh_frame_header == layout->eh_frame_header &&
            memcmp(load->layout.build_id, layout->build_id, BUILD_ID_MAX) == 0 &&
            has_name(load, memory, name) && has_same_file(load)) {
            load->name_address = name;
            load->state = LOADED;
            return id;
        }
    }
    return 0;
}

static uint16_t add_plugin(const ModuleLayout *layout, Memory *memory, uintptr_t name)
{
    uint16_t id = revive(layout, memory, name);
    return id ? id : add_load(layout, memory, name, LOADED);
}

void modules_meet(const struct dl_phdr_info *info)
{
    /* dlopen may have had to search for it, or another library needs it. */
    offers_make((const char *const[]){info->dlpi_name}, 1);
    /* The rest of the table is for those that a stack really meets. */
    bool is_affordable = last_id < SEGMENT_MAX_LOADS / 8;
    ModuleLayout layout;
    if ((is_affordable || info->dlpi_name[0] != '/') &&
        module_layout_read(&everything, (uintptr_t)info->dlpi_phdr, info->dlpi_phnum,
                           info->dlpi_addr, &layout))
        add_plugin(&layout, &everything, (uintptr_t)info->dlpi_name);
}

__attribute__((noinline)) static uint16_t discover(uintptr_t pc, Memory *memory)
{
    uint64_t page = pc >> MISS_PAGE_BITS;
    uint64_t miss = page << 32 | (uint32_t)(system_clock_ns(CLOCK_MONOTONIC) >> 30);
    if (misses[page % MISS_SLOTS] == miss)
        return 0;
    struct link_map map;
    ModuleLayout layout;
    uintptr_t headers;
    size_t count;
    if (!find_link_map(pc, &map) ||
        !module_layout_find_headers(memory, map.l_addr, &headers, &count) ||
        !module_layout_read(memory, headers, count, map.l_addr, &layout) || !holds(&layout, pc)) {
        if (_r_debug.r_state == RT_CONSISTENT)
            misses[page % MISS_SLOTS] = miss;
        return 0;
    }
    return add_plugin(&layout, memory, (uintptr_t)map.l_name);
}

bool modules_find(uintptr_t pc, bool may_search, SafeMemory *safe, UnwindModule *module)
{
    uint16_t id = modules_initial_id(pc);
    if (id) {
        safe_memory_reset(safe, loads[id].layout.tables_start, loads[id].layout.tables_end);
    } else {
        Memory *memory = safe_memory_reset(safe, 0, 0);
        if (!(id = find_known(pc, memory)) && !(may_search && (id = discover(pc, memory))))
            return false;
    }
    const ModuleLayout *layout = &loads[id].layout;
    *module = (UnwindModule){.id = id,
                             .start = layout->code_start,
                             .end = layout->code_end,
                             .table.header = layout->eh_frame_header,
                             .memory = &safe->memory};
    return true;
}

bool modules_publish(uint16_t id)
{
    if (segment()->loads[id])
        return true;
    const LoadedModule *load = &loads[id];
    Ref path = arena_copy_string(load->path), ref = arena_allocate(sizeof(SharedLoad));
    if (!path || !ref)
        return false;
    SharedLoad *shared = arena_at(ref);
    *shared = (SharedLoad){.bias = load->layout.bias,
                           .file_size = load->stamp.size,
                           .modified_unix_ns = load->stamp.modified_unix_ns,
                           .path = path,
                           .build_id_size = load->layout.build_id_size};
    memcpy(shared->build_id, load->layout.build_id, BUILD_ID_MAX);
    segment()->loads[id] = ref;
    return true;
}

void modules_notice_unloading(void)
{
    offers_forget_expected();
    for (uint32_t id = last_id; id > initial_count; id--)
        if (loads[id].state == LOADED && !loads[id].layout.build_id_size &&
            !system_peek(loads[id].layout.code_start, &(char){0}, 1))
            loads[id].state = UNLOADED;
}

/* What it needs comes after it in the loader's list. */
void modules_doubt(uintptr_t bias)
{
    bool doubtful = false;
    for (uint32_t id = 2; id <= initial_count; id++) {
        doubtful |= loads[id].layout.bias == bias;
        if (!doubtful || loads[id].state != PERMANENT)
            continue;
        if (id < first_unloadable)
            first_unloadable = id;
        loads[id].state = LOADED;
    }
}
