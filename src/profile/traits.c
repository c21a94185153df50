/* Decides what each frame is, from one table. profile/code.h lists the traits. */
#include "base/containers.h"
#include "profile/profile.h"
#include "symbols/names/function_name.h"

#include <string.h>

/* From here on, it pays to compile a regex to machine code. */
#define MANY_TEXTS 500

/* The text that a row is tried on. */
typedef enum {
    OF_MARKER,
    OF_MODULE, /* the last part of its path */
    OF_MODULE_PATH,
    OF_FILE,
    OF_FUNCTION,
    /* The user's own functions may have any name, so these are tried on others' only. */
    OF_LIBRARY_FUNCTION,
    OF_INSTALLED_FUNCTION,
    OF_RUNTIME_FUNCTION, /* of the system's or of OpenMP's */
    OF_MPI_CALL,         /* as C spells it */
    SUBJECT_COUNT,
} Subject;

#define COLLECTIVES                                                                       \
    "(barrier|bcast|(neighbor_)?(all)?(gather|toall)[vw]?|scatterv?|(all)?reduce|reduce_" \
    "scatter\\w*|"                                                                        \
    "(ex)?scan)"
#define EXACTLY(text) "\\Q" text "\\E$"
#define GLIBC "(__GI_)?_*"
#define ALLOCATE \
    "(malloc|calloc|realloc(array)?|(posix_)?memalign|aligned_alloc|p?valloc|[mr]allocx)"
#define KERNEL_IO                                                                              \
    GLIBC "(libc_)?(p?(read|write)v?|open(at)?|close|f(data)?sync|msync|lseek|[fl]?stat(at)?|" \
          "unlink|rename|ftruncate|sendfile)(64)?(_nocancel)?$"

/* Each pattern matches from the start of its text. A frame has the traits of all that match. */
static const struct {
    FrameTrait trait;
    Subject subject;
    const char *pattern;
} rows[] = {
    /* Where the code comes from. Rows for functions find libraries that are linked statically. */
    {TRAIT_INSTALLED, OF_MODULE_PATH, "(/usr)?/(lib|s?bin/)"},
    {TRAIT_INSTALLED, OF_FILE, "/usr/include/"},
    {SIGN_OF_PACKAGE, OF_MODULE_PATH, "/(cvmfs|opt/(cray|intel|nvidia|rh|rocm[^/]*))/"},
    {SIGN_OF_PACKAGE, OF_MODULE_PATH, ".*/(site|dist)-packages/"},
    {TRAIT_JIT, OF_MODULE_PATH, EXACTLY(JIT_MODULE)},
    {TRAIT_JIT, OF_MARKER, EXACTLY(MARKER_UNKNOWN)},

    /* The C, C++ and Fortran libraries */
    {SIGN_OF_SYSTEM, OF_MODULE, "\\[vdso|ld-|ld64\\.|lib(c|m|dl|rt|pthread|gcc_s)[.-]"},
    {SIGN_OF_SYSTEM, OF_MODULE, "lib(stdc\\+\\+|c\\+\\+(abi)?|gfortran)[.-]"},
    {SIGN_OF_SYSTEM, OF_FUNCTION, "__libc_|_start$|strn?dup$|_gfortran_"},
    {SIGN_OF_SYSTEM, OF_FUNCTION, "(std|__gnu_cxx|__cxxabiv1)::|__cxa_|operator new"},
    {SIGN_OF_SYSTEM, OF_FILE, ".*/include/([^/]+/)?(c\\+\\+|bits)/"},
    {TRAIT_CONTAINER, OF_FUNCTION, "(std|__gnu_cxx)::"},
    {TRAIT_FORTRAN_LIBRARY, OF_MODULE, "libgfortran[.-]"},

    /* The ends of stacks */
    {TRAIT_MAIN, OF_FUNCTION, "main$"},
    {TRAIT_BELOW_MAIN, OF_FUNCTION, "__libc_start_|_start$|\\(below main\\)$"},
    {TRAIT_THREAD_START, OF_FUNCTION, "start_thread$"},
    {TRAIT_BREAK, OF_MARKER,
     EXACTLY(MARKER_CUT) "|" EXACTLY(MARKER_DROPPED) "|" EXACTLY(MARKER_LOST)},
    {TRAIT_PROFILER, OF_FUNCTION, "ProfileData::(Add|prof_handler)$|CpuProfiler::prof_handler$"},
    {TRAIT_PROFILER, OF_FUNCTION, "__pthread_sighandler$"},

    /* Memory */
    {TRAIT_ALLOCATOR, OF_FUNCTION,
     "(__libc_|je_|tc_)?" ALLOCATE "$|operator new|tc_new(array)?(_\\w+)?$"},
    {TRAIT_ALLOCATOR_WRAPPER, OF_INSTALLED_FUNCTION,
     "(x|g_(try_)?|fftw[flq]?_(kernel_)?|_?Py(Mem|Object)_(Raw)?|Petsc|os::|save_|"
     "gmx::AlignedAllocationPolicy::)(?i:m|c|re)alloc|TStorage::(Object|Re)?Alloc"},
    {TRAIT_IN_ALLOCATOR, OF_MODULE, "lib(jemalloc|tcmalloc)"},
    {TRAIT_IN_ALLOCATOR, OF_FUNCTION,
     "tcmalloc::|MallocHook::|((je_)?prof_(backtrace|alloc_prep|tctx_create)\\w*|imalloc(_body)?|"
     "newImpl|(\\(anonymous namespace\\)::)?(do_(malloc|calloc|realloc|memalign)\\w*|cpp_alloc|"
     "DoSampledAllocation))$"},
    {TRAIT_MEMORY_CALL, OF_LIBRARY_FUNCTION,
     GLIBC "(libc_|int_|tc_|je_|mi_)?(" ALLOCATE "|c?free|mmap(64)?|munmap|mremap|s?brk)($|[@.'])"},
    {TRAIT_MEMORY_CALL, OF_LIBRARY_FUNCTION,
     "operator (new|delete)|malloc_consolidate|unlink_chunk|for_(de)?alloc"},

    /* I/O */
    {TRAIT_KERNEL_IO, OF_LIBRARY_FUNCTION, KERNEL_IO},
    {TRAIT_FILE_IO, OF_LIBRARY_FUNCTION, KERNEL_IO},
    {TRAIT_FILE_IO, OF_LIBRARY_FUNCTION,
     GLIBC "(IO_(new_)?|isoc\\d+_)?(v?f?(printf|scanf)|f?(put|get)[cs]|"
           "f(read|write|flush|open|close|seek)|get(line|delim))(64|_chk|_unlocked)?$"},
    {TRAIT_FILE_IO, OF_LIBRARY_FUNCTION,
     "_gfortran_(st|transfer)_|for_(read|write)_|std::_*basic_file"},
    {TRAIT_STREAM_IO, OF_LIBRARY_FUNCTION,
     "std::((basic_)?[io]stream|__ostream_insert|num_(put|get)|getline)\\b"},
    {TRAIT_CONVERSION, OF_LIBRARY_FUNCTION,
     GLIBC "(isoc\\d+_)?(v?(a?sn?printf|sscanf)|strto[dfl])"},
    {TRAIT_EVENT_LOOP, OF_LIBRARY_FUNCTION,
     GLIBC "(libc_)?(p?poll|p?select|epoll_p?wait|accept|recv)"},

    /* Threads */
    {TRAIT_BLOCKED, OF_MARKER,
     EXACTLY(MARKER_IO) "|" EXACTLY(MARKER_LOCK) "|" EXACTLY(MARKER_SLEEP)},
    {TRAIT_WAIT, OF_MARKER, EXACTLY(MARKER_LOCK) "|" EXACTLY(MARKER_SLEEP)},
    {TRAIT_WAIT, OF_RUNTIME_FUNCTION,
     "(?i).*?((?<!no)wait|barrier|spin|(?<!un|b|c|set_un|release_)lock|critical_start|yield|sleep|"
     "suspend|pause)"},
    {TRAIT_JOIN, OF_LIBRARY_FUNCTION, "\\w*pthread_\\w*join|std::thread::join"},
    {TRAIT_CHILD_WAIT, OF_LIBRARY_FUNCTION, GLIBC "wait(4|pid|id)?$"},
    {TRAIT_MUTEX, OF_LIBRARY_FUNCTION, "\\w*(pthread_mutex_\\w*lock|lll_lock_wait)"},
    {TRAIT_MUTEX, OF_LIBRARY_FUNCTION,
     "\\w*pthread_rwlock_\\w*lock|" GLIBC "(libc_)?(flock|fcntl)"},
    {TRAIT_TIMED_WAIT, OF_LIBRARY_FUNCTION, "\\w*pthread_cond_timedwait"},
    {TRAIT_JAVA, OF_MODULE, "libjvm\\."},

    /* OpenMP */
    {SIGN_OF_OPENMP, OF_MODULE, "lib(gomp|i?omp5?|nvomp|craymp)[.-]"},
    {SIGN_OF_OPENMP, OF_FUNCTION, "GOMP_|gomp_|__kmpc?_|_cray\\$mt_"},

    /* MPI */
    {SIGN_OF_MPI, OF_MODULE,
     "libmpi(ch)?(fort|cxx|f90)?(_(mpifh|usempi|cxx|gnu|intel|cray|nvidia|ibm|aocc)\\w*)?[.-]"},
    {SIGN_OF_MPI, OF_MODULE, "mca_|lib(open-(pal|rte)|pmix|uc[pst]|fabric)[.-]"},
    {SIGN_OF_MPI, OF_FUNCTION, "P?MPI_[A-Z][a-z]|pmpi_"},
    {SIGN_OF_MPI, OF_MARKER, "MPI_"},
    {TRAIT_MPI_SETUP, OF_MPI_CALL, "MPI_(Init|Init_thread|Finalize)$"},
    {TRAIT_MPI_FINALIZE, OF_MPI_CALL, "MPI_Finalize$"},
    {TRAIT_MPI_IO, OF_MPI_CALL, "MPI_File_"},
    {TRAIT_MPI_PAIRWISE, OF_MPI_CALL, "(?i)MPI_([bsr]?send|.*recv|m?probe|wait|test)"},
    {TRAIT_MPI_REQUEST, OF_MPI_CALL,
     "(?i)MPI_(i?[bsr]?send|i?m?(recv|probe)|wait|test|start|i" COLLECTIVES ")"},
    {TRAIT_MPI_COLLECTIVE, OF_MPI_CALL, "(?i)MPI_i?" COLLECTIVES "$"},
    {TRAIT_MPI_BARRIER, OF_MPI_CALL, "MPI_Barrier$"},
    {TRAIT_MPI_ONE_SIDED, OF_MPI_CALL,
     "(?i)MPI_(r?(put|get|(get_)?accumulate)$|fetch_and_op|compare_and_swap|"
     "win_(fence|flush|(un)?lock|start|complete|post|wait|test|sync))"},
    {TRAIT_MPI_POLL, OF_MPI_CALL, "MPI_(Test|Im?probe|Win_test|Request_get_status)"},

    /* Python */
    {TRAIT_INTERPRETER, OF_FUNCTION, "_Py|PyObject_|PyVectorcall_"},
    {TRAIT_SCRIPT_LOOP, OF_FUNCTION, "_PyEval_"},
};

/* The names that MPI's libraries have for a call. The group is what follows "MPI_" in C. */
#define MPI_CALL_NAMES                                                                 \
    "^(?i:p?mpi_(?!internal)|ompi_mpi_(?=(?:init|finalize)$)|ompi_(?=\\w+_f(?:08)?$))" \
    "([A-Za-z]\\w*?)(?:_f(?:08(?:ts)?)?)?_*(?:@plt)?$"

/* All rows of a subject as one regex, in which the nth group is set if the nth of them matches. */
typedef struct {
    GRegex *regex;
    FrameTrait traits[G_N_ELEMENTS(rows)];
} Matcher;

static GRegex *compile(Subject subject, gboolean is_hot, FrameTrait *traits)
{
    g_autoptr(GString) all = g_string_new("^");
    for (gsize i = 0; i < G_N_ELEMENTS(rows); i++) {
        if (rows[i].subject != subject)
            continue;
        *traits++ = rows[i].trait;
        g_string_append(all, "(?=(");
        /* The row's own groups must not count. */
        for (const char *at = rows[i].pattern; *at; at++) {
            gboolean opens_group = *at == '(' && at[1] != '?' && all->str[all->len - 1] != '\\';
            g_string_append_len(all, opens_group ? "(?:" : at, opens_group ? 3 : 1);
        }
        g_string_append(all, ")|)");
    }
    return g_regex_new(all->str, G_REGEX_RAW | (is_hot ? G_REGEX_OPTIMIZE : 0), 0, NULL);
}

static FrameTraits match(Subject subject, const char *text, gboolean is_hot)
{
    static Matcher matchers[SUBJECT_COUNT][2];
    Matcher *matcher = &matchers[subject][is_hot];
    if (g_once_init_enter(&matcher->regex))
        g_once_init_leave(&matcher->regex, compile(subject, is_hot, matcher->traits));
    g_autoptr(GMatchInfo) info = NULL;
    gboolean is_function = subject >= OF_FUNCTION;
    g_regex_match_full(matcher->regex, text, is_function ? (gssize)name_own_length(text) : -1, 0, 0,
                       &info, NULL);
    FrameTraits traits = 0;
    for (int group = 1, start; group < g_match_info_get_match_count(info); group++)
        if (g_match_info_fetch_pos(info, group, &start, NULL) && start >= 0)
            traits |= TRAIT_BIT(matcher->traits[group - 1]);
    if (subject != OF_FUNCTION)
        return traits;
    NameFacts facts = name_facts(text);
    return traits | (facts.is_unnamed ? TRAIT_BIT(TRAIT_UNNAMED) : 0) |
           (facts.is_openmp_body ? TRAIT_BIT(TRAIT_OPENMP_BODY) : 0) |
           (facts.is_stub ? TRAIT_BIT(TRAIT_STUB) : 0);
}

/* The tables are NULL where there is too little to classify for them to pay. */
typedef struct {
    Profile *profile;
    GHashTable *known[SUBJECT_COUNT]; /* one of the profile's strings -> FrameTraits */
    GHashTable *prefixes;             /* the set of those in which packages are installed */
} Classifier;

static FrameTraits traits_of(const Classifier *classifier, Subject subject, const char *text)
{
    GHashTable *known = classifier->known[subject];
    gpointer found;
    if (known && g_hash_table_lookup_extended(known, text, NULL, &found))
        return GPOINTER_TO_SIZE(found);
    FrameTraits traits =
        text ? match(subject, text, known && g_hash_table_size(known) > MANY_TEXTS) : 0;
    if (known)
        g_hash_table_insert(known, (gpointer)text, GSIZE_TO_POINTER(traits));
    return traits;
}

static Role role_of(FrameTraits signs)
{
    return signs & TRAIT_BIT(SIGN_OF_SYSTEM)   ? ROLE_SYSTEM
           : signs & TRAIT_BIT(SIGN_OF_OPENMP) ? ROLE_OPENMP
           : signs & TRAIT_BIT(SIGN_OF_MPI)    ? ROLE_MPI
                                               : ROLE_USER;
}

Role module_role(const Module *module)
{
    return role_of(match(OF_MODULE, module->name, FALSE));
}

static void classify_module(Module *module)
{
    module->traits =
        match(OF_MODULE, module->name, FALSE) | match(OF_MODULE_PATH, module->path, FALSE);
    module->role = role_of(module->traits);
    module->is_packaged |= (module->traits & TRAIT_BIT(SIGN_OF_PACKAGE)) != 0;
}

/* What comes before `folder` in `path`, in its plain form; NULL if the path has no such part. */
static char *prefix_before(const char *path, const char *folder)
{
    g_autofree char *plain = g_canonicalize_filename(path, "/");
    const char *end = g_strrstr(plain, folder);
    return end ? g_strndup(plain, end - plain) : NULL;
}

static gboolean is_packaged(GHashTable *prefixes, const Frame *frame)
{
    /* People install their own programs in such places too, but then with line numbers. */
    if (!frame->file)
        return frame->location->module->is_packaged;
    if (!prefixes || !g_hash_table_size(prefixes) || !strstr(frame->file, "/include/"))
        return FALSE;
    g_autofree char *prefix = prefix_before(frame->file, "/include/");
    return prefix && g_hash_table_contains(prefixes, prefix);
}

static const char *mpi_call_of(const Profile *profile, const char *function)
{
    static GRegex *calls;
    if (g_once_init_enter(&calls))
        g_once_init_leave(&calls, g_regex_new(MPI_CALL_NAMES, G_REGEX_RAW, 0, NULL));
    g_autoptr(GMatchInfo) info = NULL;
    if (!g_regex_match_full(calls, function, name_own_length(function), 0, 0, &info, NULL))
        return NULL;
    g_autofree char *word = g_match_info_fetch(info, 1), *rest = g_ascii_strdown(word + 1, -1);
    g_autofree char *name = g_strdup_printf("MPI_%c%s", g_ascii_toupper(*word), rest);
    return profile_string(profile, name);
}

static void classify_frame(const Classifier *classifier, Frame *frame)
{
    const Module *module = frame->location->module;
    FrameTraits by_name = traits_of(classifier, OF_FUNCTION, frame->name),
                by_file = traits_of(classifier, OF_FILE, frame->file);
    Role role = module->role != ROLE_USER ? module->role : role_of(by_name);
    /* A stub is the linker's work, but one that leads into MPI tells which call is made. */
    if (module->role == ROLE_USER && role != ROLE_MPI && by_name & TRAIT_BIT(TRAIT_STUB))
        role = ROLE_SYSTEM;
    frame->role = role = role != ROLE_USER ? role : role_of(by_file);
    frame->mpi_call = role == ROLE_MPI ? mpi_call_of(classifier->profile, frame->name) : NULL;

    frame->traits = module->traits | by_name | by_file |
                    (frame->location->facts & CODE_SPINS ? TRAIT_BIT(TRAIT_WAIT) : 0) |
                    (is_packaged(classifier->prefixes, frame) ? TRAIT_BIT(TRAIT_INSTALLED) : 0);
    /* An import may not say whose a function is. */
    if (role != ROLE_USER || !*module->path || g_str_has_prefix(module->name, "lib"))
        frame->traits |= traits_of(classifier, OF_LIBRARY_FUNCTION, frame->name);
    if (frame_is(frame, TRAIT_INSTALLED))
        frame->traits |= traits_of(classifier, OF_INSTALLED_FUNCTION, frame->name);
    if (role == ROLE_SYSTEM || role == ROLE_OPENMP)
        frame->traits |= traits_of(classifier, OF_RUNTIME_FUNCTION, frame->name);
    if (frame->mpi_call)
        frame->traits |= traits_of(classifier, OF_MPI_CALL, frame->mpi_call);
}

/* The leaf that names a counted call of MPI is one of MPI's frames. */
static void classify_marker(const Classifier *classifier, Frame *frame)
{
    frame->traits = match(OF_MARKER, frame->name, FALSE);
    if (!frame_is(frame, SIGN_OF_MPI))
        return;
    frame->role = ROLE_MPI;
    frame->mpi_call = frame->name;
    frame->traits |= traits_of(classifier, OF_MPI_CALL, frame->mpi_call);
}

static void classify_location(const Classifier *classifier, Location *location)
{
    if (!location->module && !location->is_label)
        classify_marker(classifier, location->frames);
    for (guint32 i = 0; location->module && i < location->frame_count; i++)
        classify_frame(classifier, &location->frames[i]);
}

void location_assign_traits(Profile *profile, Location *location)
{
    if (location->module)
        classify_module(location->module);
    classify_location(&(Classifier){.profile = profile}, location);
}

void profile_assign_traits(Profile *profile)
{
    g_autoptr(GHashTable) prefixes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GList) modules = g_hash_table_get_values(profile->modules);
    for (GList *link = modules; link; link = link->next) {
        Module *module = link->data;
        classify_module(module);
        g_autofree char *folder = g_path_get_dirname(module->path);
        char *prefix = module->is_packaged ? prefix_before(folder, "/lib") : NULL;
        if (prefix)
            g_hash_table_add(prefixes, prefix);
    }
    Classifier classifier = {profile, .prefixes = prefixes};
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        classifier.known[subject] = g_hash_table_new(NULL, NULL);
    foreach(Location, location, profile->locations)
        classify_location(&classifier, location);
    for (Subject subject = 0; subject < SUBJECT_COUNT; subject++)
        g_hash_table_unref(classifier.known[subject]);
}
