/* Each kind of frame, and beside it the names that only look like it. */
#include "profile/named.h"
#include "profile/profile.h"

#define PROGRAM "/home/a/solver"
#define LIBRARY "/home/a/libsolver.so"
#define LIBC "/usr/lib/x86_64-linux-gnu/libc.so.6"
#define GOMP "/usr/lib/libgomp.so.1"
#define MPI "/opt/mpi/lib/libmpi.so.40"

static Profile *profile;

static const Frame *add_frame(const char *module, const char *name, const char *file)
{
    if (!module)
        return profile_marker(profile, name)->frames;
    NamedFrame named = {.name = name, .file = file, .form = NAME_VERBATIM};
    return profile_add_named_location(profile, profile_named_module(profile, module), 0, &named, 1)
        ->frames;
}

/* A marker if `module` is NULL. */
static const Frame *classified(const char *module, const char *name, const char *file)
{
    const Frame *frame = add_frame(module, name, file);
    profile_assign_traits(profile);
    return frame;
}

/* The lists are of names, with commas between them. */
static void expect(FrameTrait trait, const char *module, const char *hits, const char *misses)
{
    for (int is_hit = 0; is_hit < 2; is_hit++) {
        g_auto(GStrv) names = g_strsplit(is_hit ? hits : misses, ",", -1);
        for (char **name = names; *name; name++)
            if (frame_is(classified(module, *name, NULL), trait) != is_hit)
                g_error("%s in %s %s trait %d", *name, module ? module : "no module",
                        is_hit ? "lacks" : "has", trait);
    }
}

static void test_roles(void)
{
    static const struct {
        const char *module, *name, *file;
        Role role;
    } cases[] = {
        {LIBC, "MPI_Send", NULL, ROLE_SYSTEM},
        {"/opt/libcurl.so.4", "f", NULL, ROLE_USER},
        {"/opt/libiomp5.so", "std::sort", NULL, ROLE_OPENMP},
        {"/opt/libnvomp.so", "f", NULL, ROLE_OPENMP},
        {"/opt/libcraymp.so.1", "f", NULL, ROLE_OPENMP},
        {"/opt/libcraymath.so.1", "f", NULL, ROLE_USER},
        {PROGRAM, "_cray$mt_taskwait", NULL, ROLE_OPENMP},
        {"/opt/libompl.so", "f", NULL, ROLE_USER},
        {"/opt/libmpi_mpifh.so.40", "f", NULL, ROLE_MPI},
        {"/opt/libmpi_solver.so", "f", NULL, ROLE_USER},
        {PROGRAM, "std::sort", NULL, ROLE_SYSTEM},
        {PROGRAM, "mystd::sort", NULL, ROLE_USER},
        {PROGRAM, "swap", "/usr/include/c++/12/bits/move.h", ROLE_SYSTEM},
        {PROGRAM, "swap", "/home/a/bits/move.h", ROLE_USER},
        {PROGRAM, "GOMP_parallel", NULL, ROLE_OPENMP},
        {PROGRAM, "GOMP_parallel@plt", NULL, ROLE_SYSTEM},
        {PROGRAM, "MPI_Send@plt", NULL, ROLE_MPI},
        {PROGRAM, "pmpi_send_@plt", NULL, ROLE_MPI},
        {PROGRAM, "MPI_helper", NULL, ROLE_USER},
        {NULL, "std::sort", NULL, ROLE_MARKER},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        if (classified(cases[i].module, cases[i].name, cases[i].file)->role != cases[i].role)
            g_error("%s in %s has another role", cases[i].name,
                    cases[i].module ? cases[i].module : "no module");
    g_assert_cmpint(classified(PROGRAM, "std::sort", NULL)->location->module->role, ==, ROLE_USER);
}

static void test_origins(void)
{
    expect(TRAIT_ALLOCATOR, PROGRAM, "malloc [or grab],malloc [in a.c]", "grab [or malloc]");
    expect(TRAIT_INSTALLED, "/usr/bin/gzip", "f", "");
    expect(TRAIT_INSTALLED, "/usr/local/bin/solver", "", "f");
    expect(TRAIT_INSTALLED, "/home/a/env/site-packages/x.so", "f", "");
    const char *packaged = "/cvmfs/sw/lib/libfft.so";
    g_assert_true(frame_is(classified(packaged, "f", NULL), TRAIT_INSTALLED));
    g_assert_false(frame_is(classified(packaged, "f", "/home/a/f.c"), TRAIT_INSTALLED));
    g_assert_true(frame_is(classified(PROGRAM, "f", "/cvmfs/sw/include/f.h"), TRAIT_INSTALLED));
    g_assert_false(frame_is(classified(PROGRAM, "f", "/home/a/include/f.h"), TRAIT_INSTALLED));
    expect(TRAIT_JIT, "[jit]", "f", "");
    expect(TRAIT_JIT, NULL, MARKER_UNKNOWN, MARKER_CUT);
    expect(TRAIT_FORTRAN_LIBRARY, "/lib/libgfortran.so.5", "f", "");
    expect(TRAIT_FORTRAN_LIBRARY, LIBC, "", "_gfortran_st_write");
}

static void test_marks_in_names(void)
{
    expect(TRAIT_OPENMP_BODY, PROGRAM, "f [omp region a.c:4],f [omp region #0],[omp region]",
           "omp_region,f [part],operator[]");
    expect(TRAIT_UNNAMED, PROGRAM, "solver+0x1f,solver+0x1f [omp region]", "operator+,f0x1f");
    expect(TRAIT_STUB, PROGRAM, "memcpy@plt", "plt,memcpy@plt2");
}

static void test_ends_of_stacks(void)
{
    expect(TRAIT_MAIN, PROGRAM, "main", "main_loop,domain");
    expect(TRAIT_MAIN, NULL, "", "main");
    expect(TRAIT_BELOW_MAIN, LIBC, "_start,__libc_start_main,(below main)",
           "_start_timer,below main");
    expect(TRAIT_THREAD_START, LIBC, "start_thread", "start_threads");
    expect(TRAIT_BREAK, NULL, MARKER_CUT "," MARKER_DROPPED "," MARKER_LOST,
           MARKER_GAP ",c,[cut]s");
    expect(TRAIT_BREAK, PROGRAM, "", MARKER_CUT);
    expect(TRAIT_PROFILER, PROGRAM, "ProfileData::Add", "ProfileData::Address");
}

static void test_memory(void)
{
    expect(TRAIT_ALLOCATOR, PROGRAM,
           "malloc,__libc_calloc,reallocarray,operator new[],tc_malloc,je_mallocx,tc_newarray",
           "malloc_grid,my_malloc,xmalloc,do_malloc,free,operator delete");
    expect(TRAIT_ALLOCATOR_WRAPPER, "/usr/bin/python3", "xmalloc,g_try_realloc,PyMem_RawMalloc",
           "malloc,xalloc_die");
    expect(TRAIT_ALLOCATOR_WRAPPER, PROGRAM, "", "xmalloc");
    expect(TRAIT_IN_ALLOCATOR, PROGRAM,
           "tcmalloc::Span::Grow,(anonymous namespace)::do_malloc_pages",
           "newImplicit,grid::do_malloc");
    expect(TRAIT_IN_ALLOCATOR, "/opt/libjemalloc.so.2", "f", "");
    expect(TRAIT_MEMORY_CALL, LIBC,
           "_int_free,__GI___libc_malloc,munmap,free'2,operator delete,valloc,reallocarray",
           "freeaddrinfo,malloc_usable_size");
    expect(TRAIT_MEMORY_CALL, PROGRAM, "free@plt", "free");
    expect(TRAIT_CONTAINER, PROGRAM, "std::vector::resize,__gnu_cxx::new_allocator::allocate",
           "stdio");
}

static void test_io(void)
{
    expect(TRAIT_KERNEL_IO, LIBC, "__GI___libc_write,pread64,__open_nocancel", "fwrite,readdir");
    expect(TRAIT_FILE_IO, LIBC, "write,_IO_new_fclose,__fprintf_chk,_gfortran_st_write",
           "sprintf,opendir");
    expect(TRAIT_FILE_IO, PROGRAM, "", "read,write");
    expect(TRAIT_FILE_IO, LIBRARY, "write", "write_mesh");
    expect(TRAIT_FILE_IO, "", "write", "");
    expect(TRAIT_STREAM_IO, PROGRAM, "std::ostream::put,std::getline",
           "std::ostream_iterator::operator=");
    expect(TRAIT_CONVERSION, LIBC, "__vsnprintf_internal,strtod", "fprintf,strtok");
    expect(TRAIT_EVENT_LOOP, LIBC, "epoll_wait,__poll,recvmsg", "read,sched_poll");
}

static void test_waits(void)
{
    expect(TRAIT_WAIT, "/opt/libnvomp.so", "waitForNeighborThreads", "GOMP_loop_end_nowait");
    expect(TRAIT_WAIT, GOMP, "gomp_team_barrier_wait,omp_set_lock,do_spin",
           "omp_unset_unlock,GOMP_parallel,block,clock");
    expect(TRAIT_WAIT, LIBRARY, "", "wait_for_input");
    expect(TRAIT_WAIT, NULL, MARKER_LOCK "," MARKER_SLEEP, MARKER_IO ",[wait4]");
    expect(TRAIT_BLOCKED, NULL, MARKER_IO "," MARKER_LOCK "," MARKER_SLEEP,
           MARKER_NO_CORE "," MARKER_STOPPED);
    expect(TRAIT_JOIN, LIBC, "__pthread_clockjoin_ex,std::thread::join", "pthread_create,join");
    expect(TRAIT_CHILD_WAIT, LIBC, "__GI___wait4,waitpid", "sigwait,epoll_wait");
    expect(TRAIT_MUTEX, LIBC, "___pthread_mutex_lock,__GI___lll_lock_wait",
           "pthread_mutex_init,pthread_cond_wait");

    const Frame *unnamed = classified(GOMP, "libgomp.so.1+0x1f6d0", NULL);
    g_assert_false(frame_is(unnamed, TRAIT_WAIT));
    Location *location = profile->locations->pdata[unnamed->location->id];
    location->facts = CODE_SPINS;
    location_assign_traits(profile, location);
    g_assert_true(frame_is(unnamed, TRAIT_WAIT));
}

static void test_mpi(void)
{
    const char *spellings[] = {"MPI_Recv", "PMPI_Recv", "mpi_recv_", "ompi_recv_f",
                               "mpi_recv_f08_"};
    for (gsize i = 0; i < G_N_ELEMENTS(spellings); i++)
        g_assert_cmpstr(classified(MPI, spellings[i], NULL)->mpi_call, ==, "MPI_Recv");
    g_assert_null(classified(MPI, "ompi_request_wait", NULL)->mpi_call);
    g_assert_null(classified(PROGRAM, "mpi_recv_", NULL)->mpi_call);
    expect(TRAIT_MPI_SETUP, MPI, "PMPI_Init_thread,ompi_mpi_init,mpi_finalize_", "MPI_Initialized");
    expect(TRAIT_MPI_FINALIZE, MPI, "MPI_Finalize", "MPI_Finalized,MPI_Init");
    expect(TRAIT_MPI_IO, MPI, "mpi_file_write_all_", "MPI_Send");
    expect(TRAIT_MPI_PAIRWISE, MPI, "MPI_Ssend,MPI_Sendrecv,MPI_Waitall",
           "MPI_Barrier,MPI_Allreduce");
    expect(TRAIT_MPI_REQUEST, NULL, "MPI_Issend,MPI_Imrecv,MPI_Startall,MPI_Iallreduce,MPI_Testany",
           "MPI_Allreduce,MPI_Init,MPI_Win_wait,MPI_File_iwrite");
    expect(TRAIT_MPI_COLLECTIVE, NULL,
           "MPI_Ibcast,MPI_Gatherv,MPI_Neighbor_alltoallw,MPI_Reduce_scatter_block,MPI_Exscan",
           "MPI_Reduce_local,MPI_Comm_split,MPI_Send");
    expect(TRAIT_MPI_BARRIER, NULL, "MPI_Barrier", "MPI_Ibarrier");
    expect(TRAIT_MPI_ONE_SIDED, NULL, "MPI_Rput,MPI_Get,MPI_Get_accumulate,MPI_Win_flush_all",
           "MPI_Get_count,MPI_Win_create");
    expect(TRAIT_MPI_POLL, NULL, "MPI_Testsome,MPI_Improbe", "MPI_Probe,MPI_Wait");
}

static void test_interpreter(void)
{
    expect(TRAIT_INTERPRETER, PROGRAM, "_PyEval_Vector,PyObject_Call", "PyArray_Sum,Pyramid");
    expect(TRAIT_SCRIPT_LOOP, PROGRAM, "_PyEval_EvalFrameDefault", "_PyObject_Call");
}

/* Past some number of names, another form of the patterns takes over. */
static void test_many_names(void)
{
    for (guint i = 0; i < 2000; i++) {
        g_autofree char *name = g_strdup_printf("step_%u", i);
        add_frame(LIBC, name, NULL);
    }
    expect(TRAIT_KERNEL_IO, LIBC, "fdatasync", "fdatasync_all");
    expect(TRAIT_ALLOCATOR, LIBC, "pvalloc", "step_7");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    profile = profile_new();
    g_test_add_func("/traits/roles", test_roles);
    g_test_add_func("/traits/origins", test_origins);
    g_test_add_func("/traits/marks-in-names", test_marks_in_names);
    g_test_add_func("/traits/ends-of-stacks", test_ends_of_stacks);
    g_test_add_func("/traits/memory", test_memory);
    g_test_add_func("/traits/io", test_io);
    g_test_add_func("/traits/waits", test_waits);
    g_test_add_func("/traits/mpi", test_mpi);
    g_test_add_func("/traits/interpreter", test_interpreter);
    g_test_add_func("/traits/many-names", test_many_names);
    int status = g_test_run();
    profile_free(profile);
    return status;
}
