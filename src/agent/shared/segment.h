/*
 * What the agent and the collector share: one growing segment of memory for each process image.
 *
 * Only the agent writes. It never frees or moves a record, and links one into a list only when it
 * is complete, so the collector can read at any moment, and after the process was killed. The
 * program can scribble here too: the collector checks every Ref.
 *
 * To register, the agent connects to the collector's abstract socket and sends a Greeting with the
 * segment's descriptor. A connection without a message says "look at my events now".
 */
#pragma once

#include "agent/shared/defects.h"
#include "recording/metrics.h"
#include "regions/shared.h"
#include "unwind/module_layout.h"
#include "unwind/unwind.h"

#include <sys/socket.h>
#include <sys/un.h>

#define SEGMENT_VERSION 1
#define SEGMENT_MAX_SIZE ((size_t)1 << 30)
#define SEGMENT_MAX_LOADS 4096
/* Later threads share one record. */
#define SEGMENT_MAX_THREADS 16384

/* An offset into the segment, in REF_UNITs. 0 is none. */
typedef uint32_t Ref;
#define REF_UNIT 8
#define REF_BITS 27
_Static_assert(SEGMENT_MAX_SIZE / REF_UNIT <= 1 << REF_BITS, "a Ref must fit");

typedef struct {
    uint32_t version;
    int32_t error; /* an errno, if no segment comes with this */
} Greeting;

/* The collector's address: an abstract name, which leaves nothing behind. Returns its length. */
static inline socklen_t channel_address(uint64_t channel, struct sockaddr_un *address)
{
    static const char prefix[] = "\0assay-";
    *address = (struct sockaddr_un){.sun_family = AF_UNIX};
    size_t length = sizeof prefix - 1;
    memcpy(address->sun_path, prefix, length);
    for (int shift = 60; shift >= 0; shift -= 4)
        address->sun_path[length++] = "0123456789abcdef"[channel >> shift & 0xf];
    return offsetof(struct sockaddr_un, sun_path) + length;
}

/* Strings in a row, each ending with NUL. */
typedef struct {
    uint32_t size;
    char bytes[];
} SharedText;

/* A variable whose name suggests a credential. */
typedef struct {
    Ref older;
    Ref entry; /* a text: NAME=VALUE */
} SharedCredential;

/* A module at one address. Frames name it by its index in SegmentHeader.loads. */
typedef struct {
    uint64_t bias;
    uint64_t file_size; /* with the time, only for a file without a build ID */
    int64_t modified_unix_ns;
    Ref path;
    uint32_t build_id_size;
    uint8_t build_id[BUILD_ID_MAX];
} SharedLoad;

/* A node of the call tree. Its parent's Ref is lower than its own. */
typedef struct {
    PackedFrame frame;
    Ref parent;
    Ref chain; /* the agent's hash chain */
} SharedNode;

/* The OpenMP region that a worker was last called to. */
typedef struct {
    Ref origin; /* the stack that opened it; 0: none */
    Ref leader; /* the thread that did */
    uint32_t region;
    Ref timer; /* of libassay, that the leader was in */
} Team;

/* Members of lists start with `older`. Times are CLOCK_MONOTONIC. */
typedef struct {
    Ref older;
    uint32_t tid;
    uint64_t start_ns;
    _Atomic uint64_t end_ns;
    _Atomic uint64_t cpu_ns;     /* its CPU clock, at the latest look */
    _Atomic uint64_t sampled_ns; /* the CPU time that its samples stand for */
    char name[16];
    _Atomic uint64_t last_block; /* the address of its latest allocation, with --heap exact */
    _Atomic uint64_t last_stack_ns;
    _Atomic Ref last_stack;       /* of its latest CPU sample */
    _Atomic uint32_t open_region; /* the number of the outermost region that it leads now, or 0 */
    Team team;
} SharedThread;

/* A worker's stacks hang under its team's origin and this marker. */
static inline FrameMarker team_marker(Team team, const SharedThread *leader)
{
    return leader->open_region == team.region ? FRAME_TEAM : FRAME_IDLE_TEAM;
}

/* A set of labels: those of its parent, whose Ref is lower, and one more. */
typedef struct {
    Ref parent;
    Ref chain;
    uint32_t key; /* a LabelId */
    Ref value;    /* a text */
} SharedLabel;

/* A tally has one value, of its metric. These three are the exceptions. */
#define TALLY_HEAP METRIC_ALLOCATED /* this and the next have the values below */
#define TALLY_MPI METRIC_MPI_TIME
#define TALLY_STACK METRIC_TYPE_COUNT /* only names a stack, such as the one that freed a block */

enum {
    HEAP_ALLOCATED,
    HEAP_ALLOCATIONS,
    HEAP_LIVE,
    /* If HEAP_PEAK_NUMBER is the header's, this was live at the peak; else HEAP_LIVE still is. */
    HEAP_AT_PEAK,
    HEAP_TEMPORARY, /* this and the next with --heap exact only */
    HEAP_LARGEST,
    HEAP_PEAK_NUMBER,
    HEAP_VALUES,
};

enum {
    MPI_TICKS,
    MPI_CALLS,
    MPI_BYTES,
    MPI_MESSAGES,
    MPI_VALUES,
};

typedef struct {
    Ref older;
    Ref chain;
    Ref thread, stack;
    /* A SharedTimer and a SharedLabel, each of which may be 0; and a MetricId. */
    uint64_t region : REF_BITS, labels : REF_BITS, metric : 64 - 2 * REF_BITS;
    _Atomic uint64_t values[];
} SharedTally;

static inline size_t tally_value_count(MetricId metric)
{
    return metric == TALLY_HEAP ? HEAP_VALUES : metric == TALLY_MPI ? MPI_VALUES : 1;
}

typedef enum {
    BLOCK_PRIVATE = 1, /* anonymous memory that only a fork can share */
    BLOCK_MARKED = 2,  /* its stack is a marker, and its file-backed pages are not its own */
    BLOCK_PLUGIN = 4,  /* the static data of a module that can be unloaded */
} BlockFlag;

/* Above its flags, a sample has the era in which it was taken (heap/peak.h). */
#define BLOCK_ERA_SHIFT 8

typedef struct {
    uint64_t size;
    uint64_t weight; /* the bytes that it stands for */
    Ref tally;       /* 0: no block */
    uint32_t flags;
} Block;

enum {
    SLOT_FREE,
    SLOT_CHANGING
};

/* The one kind of record that is used again. */
typedef struct {
    Ref older;
    Ref chain;
    _Atomic uint64_t address; /* of the block, or one of the above */
    Block block;
} SharedSlot;

typedef enum {
    EVENT_EXEC, /* `pid` is about to run `path` */
    EVENT_EXEC_FAILED,
    EVENT_SPAWNED, /* `pid` is a new child that runs `path` */
    EVENT_REAPED,  /* the child `pid` ended with the wait status `status` */
    EVENT_KILLED,  /* `pid` still lived, and is about to get SIGKILL */
} EventKind;

/* What wait4 tells of a child. */
typedef struct {
    uint64_t user_ns, system_ns;
    uint64_t max_rss;        /* 0: nothing was told */
    uint64_t reaper_max_rss; /* the most that it can have inherited; 0: unknown */
} SharedUsage;

typedef struct {
    Ref older;
    uint32_t kind;
    uint64_t time_ns;
    int32_t pid;
    int32_t status;
    Ref path;
    Ref arguments;       /* the first of those that go with `path` */
    uint32_t agent_fate; /* an AgentFate */
    /* With EVENT_REAPED. A tracer's wait also returns threads, and the children of others. */
    uint32_t may_be_tracee;
    SharedUsage usage;
} SharedEvent;

/* A copy of some of the program's memory. */
typedef struct {
    Ref older;
    uint32_t size;
    uint64_t address;
    uint8_t bytes[];
} SharedBytes;

typedef enum {
    CRASH_SUSPECTED, /* the program's handler has the signal */
    CRASH_SURVIVED,  /* that handler returned */
    CRASH_CERTAIN,
} CrashState;

#define CRASH_CALLS 48

typedef struct {
    PackedFrame frame;
    Registers registers;
} SharedCall;

typedef struct {
    Ref older;
    _Atomic uint32_t state;
    uint64_t time_ns;
    int32_t signal, code; /* as in siginfo_t */
    int32_t sender;       /* if another process sent it */
    uint32_t is_overflow;
    uint64_t address;
    Ref thread, stack;
    uint32_t depth;         /* of the stack, before its middle was left out */
    Ref message, exception; /* texts: libc's last words, and the mangled type in flight */
    /* From these the collector works out the arguments of the innermost calls. */
    _Atomic Ref memory;
    uint64_t vectors[ARCH_VECTOR_REGISTERS]; /* the low word of each */
    uint32_t call_count;
    SharedCall calls[CRASH_CALLS];
} SharedCrash;

typedef struct {
    Ref stack;
    Ref function; /* a text */
} SharedTrail;

/* One kind of error with the same stacks. */
typedef struct {
    Ref older;
    uint32_t kind;
    Ref thread;
    SharedTrail fault, allocation, release;
    uint32_t is_found_later, has_block;
    Ref place; /* a text */
    int32_t descriptor;
    uint64_t block_size;
    int64_t offset;
    _Atomic uint64_t count, bytes, indirect_bytes;
} SharedDefect;

typedef struct {
    _Atomic Ref defects; /* the newest */
    _Atomic uint32_t omitted;
    _Atomic uint32_t is_finished;
    uint32_t met_freed_pattern;              /* in a register, as it crashed */
    _Atomic uint64_t blocks, guarded_blocks; /* with CHECK_GUARD */
    uint64_t scanned_blocks, scan_ns;        /* 0 ns: there was no search for leaks */
} SharedCheck;

/* What the agent could not do. */
typedef enum {
    TROUBLE_FULL = 1 << 0,
    TROUBLE_NO_TIMER = 1 << 1,
    TROUBLE_NO_PERF = 1 << 2,
    TROUBLE_OWN_ALLOCATOR = 1 << 3,
    TROUBLE_DEEPBIND = 1 << 4,
    TROUBLE_SIGNAL_DENIED = 1 << 5,
    TROUBLE_MANY_THREADS = 1 << 6,
    TROUBLE_MANY_LOADS = 1 << 7,
    TROUBLE_NO_MEMORY = 1 << 8,
    TROUBLE_BLOCK_MAP_FULL = 1 << 9,
    TROUBLE_SIGNAL_BLOCKED = 1 << 10,
    TROUBLE_OWN_HOOKS = 1 << 11,
    TROUBLE_UNCOUNTED_PLUGIN = 1 << 12,
    TROUBLE_SANITIZED_HEAP = 1 << 13,
    TROUBLE_SANITIZED_TEAMS = 1 << 14,
    TROUBLE_LOCKSTEP = 1 << 15,
    TROUBLE_SANITIZED_MPI = 1 << 16,
    TROUBLE_FILTERED_MEMORY = 1 << 17, /* not a loss, but the cause of any lack of memory */
} Trouble;

typedef struct {
    _Atomic uint64_t time_ns; /* set last; 0 until the process exits by itself */
    uint64_t user_ns, system_ns, peak_rss;
    uint64_t file_rss, faults; /* these tell how much of that peak was anonymous */
    int32_t status;
} SharedExit;

typedef struct {
    _Atomic uint64_t used; /* bytes */
    uint64_t start_ns;
    int32_t pid, parent_pid;
    uint32_t forked; /* the image is a copy of the parent's */
    /* An AgentFate: why a child that no event tells of lacks the agent in its environment. */
    _Atomic uint32_t children_fate;
    _Atomic uint32_t unseen_fate; /* of a child that was refused, and may end unseen */
    uint64_t initial_sp;
    uint64_t link_map;      /* the head of the loader's list of modules */
    uint64_t inherited_rss; /* of a fork */
    Ref executable, command, environment;
    _Atomic uint32_t troubles;
    _Atomic Ref threads, tallies, events, samples, mappings, crashes; /* the newest of each */
    _Atomic Ref credentials;
    _Atomic Ref mpi; /* a SharedMpi, from the first call of MPI on */
    _Atomic Ref region_lists[REGION_LISTS];
    SharedExit exit;
    SharedCheck check;

    _Alignas(64) _Atomic uint64_t heap_live;
    _Atomic uint64_t heap_peak, heap_peak_ns;
    _Atomic uint64_t heap_peak_number; /* counts the times that a new peak was set */

    _Alignas(64) _Atomic Ref loads[SEGMENT_MAX_LOADS];
} SegmentHeader;
