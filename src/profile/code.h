/* The code that stacks are made of. The profile owns all of it. */
#pragma once

#include "base/id_table.h"

/* The path of the module for code that was made at run time. */
#define JIT_MODULE "[jit]"

#define MARKER_UNKNOWN "[unknown]"
#define MARKER_CUT "[cut]"
#define MARKER_GAP "[gap]"
#define MARKER_DROPPED "[dropped]"
#define MARKER_ASSAY "[assay]"
#define MARKER_KERNEL "[kernel]"
#define MARKER_STATIC "[static data and stacks]"
#define MARKER_FILE_BACKED "[file-backed]"
#define MARKER_INHERITED "[inherited]"
#define MARKER_SHARED "[shared memory and tmpfs]"
#define MARKER_FROM_PARENT "[from the parent]"
#define MARKER_HUGETLB "[hugetlb]"
#define MARKER_OTHER "[other]"
#define MARKER_TEAM "[team]"
#define MARKER_BETWEEN_REGIONS "[between regions]"
#define MARKER_OPENMP_WAIT "[OpenMP wait]"
#define MARKER_IO "[I/O]"
#define MARKER_LOCK "[lock]"
#define MARKER_SLEEP "[sleep]"
#define MARKER_NO_CORE "[no core]"
#define MARKER_STOPPED "[stopped]"
#define MARKER_LOST "[lost]"
#define MARKER_HIDDEN "[hidden]"
#define MARKER_NO_LABEL "[none]"

/* Whose code a frame is. */
typedef enum {
    ROLE_MARKER,
    ROLE_USER,   /* the program's, or a library's of its choice */
    ROLE_SYSTEM, /* the C, C++ or Fortran library's */
    ROLE_OPENMP,
    ROLE_MPI, /* also the libraries that MPI rests on */
} Role;

/* What a frame is. The table in traits.c decides that, so that no other code reads a name. */
typedef enum {
    TRAIT_INSTALLED, /* came with the system or a package, and so is not the user's to change */
    TRAIT_JIT,       /* made at run time, as far as can be told */
    TRAIT_UNNAMED,   /* has no symbol, and is called after its address */
    TRAIT_STUB,      /* the linker's way into another module */
    TRAIT_CONTAINER, /* of the C++ library, which holds memory for its caller */
    TRAIT_FORTRAN_LIBRARY,
    TRAIT_MAIN,
    TRAIT_BELOW_MAIN, /* as Valgrind calls what starts a program */
    TRAIT_THREAD_START,
    TRAIT_BREAK,             /* a marker in the place of callers that are not known */
    TRAIT_PROFILER,          /* another tool's own signal handler */
    TRAIT_ALLOCATOR,         /* malloc and the other calls that hand out a block */
    TRAIT_ALLOCATOR_WRAPPER, /* a library's own name for malloc, which says no more than that */
    TRAIT_IN_ALLOCATOR,      /* some of these names are common, so trust it in heap profiles only */
    TRAIT_MEMORY_CALL,       /* gets memory or gives it back */
    TRAIT_FILE_IO,
    TRAIT_KERNEL_IO,  /* of that, a system call */
    TRAIT_STREAM_IO,  /* serves strings as well as files */
    TRAIT_CONVERSION, /* of text in memory, which is built on some of the functions for files */
    TRAIT_EVENT_LOOP, /* waits for whatever comes next, and so is idle by design */
    TRAIT_BLOCKED,    /* a marker of a thread that the kernel has put to sleep */
    TRAIT_WAIT,       /* a runtime waits, asleep or spinning */
    TRAIT_JOIN,
    TRAIT_CHILD_WAIT,
    TRAIT_MUTEX,      /* waits for a lock that one thread holds at a time */
    TRAIT_TIMED_WAIT, /* on a condition, which is also how Python's threads wait for its lock */
    TRAIT_JAVA,
    TRAIT_OPENMP_BODY,
    TRAIT_MPI_SETUP, /* MPI_Init and MPI_Finalize */
    TRAIT_MPI_FINALIZE,
    TRAIT_MPI_IO,
    TRAIT_MPI_PAIRWISE, /* waits for one rank or a few, not for all */
    TRAIT_MPI_REQUEST,  /* starts or completes a message, or a collective that does not block */
    TRAIT_MPI_COLLECTIVE,
    TRAIT_MPI_BARRIER,
    TRAIT_MPI_ONE_SIDED,
    TRAIT_MPI_POLL,
    TRAIT_INTERPRETER, /* its ways to call an extension, which are the same for all of them */
    TRAIT_SCRIPT_LOOP, /* where the interpreter runs a script */
    /* For traits.c, which weighs them. */
    SIGN_OF_SYSTEM,
    SIGN_OF_OPENMP,
    SIGN_OF_MPI,
    SIGN_OF_PACKAGE,
} FrameTrait;

typedef guint64 FrameTraits;
#define TRAIT_BIT(trait) ((FrameTraits)1 << (trait))

typedef struct {
    const char *path;
    const char *name;     /* the path's last part */
    const char *build_id; /* or NULL, and then the next two identify the file */
    guint64 size;
    gint64 modified_unix_ns;
    const char *key;        /* equal for the same file */
    gboolean has_addresses; /* FALSE if an import gave names only, and its addresses are not the
                               file's */
    gboolean is_packaged;   /* by a package manager or a vendor, outside the system's folders */
    Role role;              /* its frames may have others, as the C++ library's templates do */
    FrameTraits traits;     /* that all its frames have */
    IdTable locations;      /* address -> index in Profile.locations */
} Module;

typedef struct Location Location;

typedef struct {
    guint32 id; /* below Profile.frame_count */
    guint32 line, declared_line;
    Role role;
    const Location *location;
    const char *name, *full_name, *linkage_name;
    const char *file, *declared_file; /* NULL if unknown */
    FrameTraits traits;
    const char *mpi_call; /* "MPI_Recv" for PMPI_Recv, mpi_recv_ and ompi_recv_f too; or NULL */
} Frame;

/* What is known of a source file as it was compiled. */
typedef struct {
    const char *digest;   /* its MD5 in hex; NULL if unknown, "" if the modules disagree */
    gint64 built_unix_ns; /* the time of the oldest module that has its code, or 0 */
    guint32 last_line;    /* the highest that a frame has */
} SourceVersion;

/* What a binary tells of the function around an address, besides its names. */
typedef enum {
    CODE_SPINS = 1,   /* in an OpenMP runtime: it has a spin loop */
    CODE_IS_PART = 2, /* with --calls: it is a part that gcc has split off a function */
} CodeFacts;

/* An address in a module, a marker, or a name in a label's value. */
struct Location {
    guint32 id;
    guint32 frame_count;
    Module *module; /* NULL unless it is an address */
    guint64 address;
    Frame *frames; /* innermost inlined first */
    CodeFacts facts;
    guint8 is_label : 1;     /* the user chose its name, which may look like a marker's */
    guint8 opens_region : 1; /* it is the call that opens an OpenMP region */
};

/* A stack is the index of its leaf in Profile.nodes. Index 0 is the empty stack. */
typedef struct {
    guint32 parent, location;
} StackNode;

/* The function that the others are inlined into. */
static inline const Frame *outermost_frame(const Location *location)
{
    return &location->frames[location->frame_count - 1];
}

static inline gboolean frame_is(const Frame *frame, FrameTrait trait)
{
    return (frame->traits & TRAIT_BIT(trait)) != 0;
}

static inline gboolean frame_is_marker(const Frame *frame, const char *name)
{
    return frame->role == ROLE_MARKER && !frame->location->is_label &&
           g_str_equal(frame->name, name);
}
