// Without -D__MPI, and while MPI is not running, a process is the only rank.
#pragma once

#ifdef __MPI
#include <mpi.h>
#endif

namespace MATools::MPI
{

#ifdef __MPI

inline bool check_mpi_initialized()
{
    int flag = 0;
    MPI_Initialized(&flag);
    return flag != 0;
}

inline bool check_mpi_finalized()
{
    int flag = 0;
    MPI_Finalized(&flag);
    return flag != 0;
}

inline bool is_running()
{
    return check_mpi_initialized() && !check_mpi_finalized();
}

inline void mpi_initialize(int *argc, char ***argv)
{
    if (!check_mpi_initialized())
        MPI_Init(argc, argv);
}

// A rank stays what it was after MPI has ended.
inline int get_rank()
{
    static thread_local int rank = 0;
    if (is_running())
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

inline void mpi_finalize()
{
    get_rank();
    if (is_running())
        MPI_Finalize();
}

inline int get_mpi_size()
{
    int size = 1;
    if (is_running())
        MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

inline double reduce(double value, MPI_Op operation)
{
    if (is_running())
        MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, operation, MPI_COMM_WORLD);
    return value;
}

inline double reduce_max(double value)
{
    return reduce(value, MPI_MAX);
}

inline double reduce_mean(double value)
{
    return reduce(value, MPI_SUM) / get_mpi_size();
}

inline constexpr bool is_built_in = true;

#else

// clang-format off
inline bool check_mpi_initialized() { return false; }
inline bool check_mpi_finalized() { return false; }
inline void mpi_initialize(int *, char ***) {}
inline void mpi_finalize() {}
inline int get_rank() { return 0; }
inline int get_mpi_size() { return 1; }
inline double reduce_max(double value) { return value; }
inline double reduce_mean(double value) { return value; }
// clang-format on

inline constexpr bool is_built_in = false;

#endif

inline bool is_master()
{
    return get_rank() == 0;
}

} // namespace MATools::MPI
