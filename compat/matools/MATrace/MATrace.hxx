#pragma once

#include <MAOutput/MAOutput.hxx>
#include <MATrace/MATraceOptional.hxx>
#include <cstdint>
#include <utility>
#ifdef __MPI
#include <assay_mpi.h>
#endif

namespace MATools::MATrace
{

inline thread_local std::uint64_t started = 0;

inline void initialize()
{
}

inline void start()
{
    // The program may have set the mode through its reference.
    if (Optional::is_MATrace_mode()) {
        [[maybe_unused]] static const bool is_on = (assay_set(ASSAY_TRACE, 1), true);
    }
    started = assay_moment();
}

inline void stop(const std::string &name)
{
    assay_span(name.c_str(), std::exchange(started, 0));
}

inline void omp_start()
{
    start();
}

inline void omp_stop(const std::string &name)
{
    stop(name);
}

template <typename Function, typename... Arguments>
void MATrace_functor(const std::string &name, Function &&function, Arguments &&...arguments)
{
    start();
    function(std::forward<Arguments>(arguments)...);
    stop(name);
}

template <typename Function> void MATrace_kernel(const std::string &name, Function &&function)
{
    MATrace_functor(name, function);
}

// Collective, even if only some ranks trace.
inline void finalize()
{
    if (MPI::reduce_max(Optional::is_MATrace_mode()) == 0)
        return;
    const char *path = "MATrace.txt";
#ifdef __MPI
    const int result = assay_mpi_write_trace(path);
#else
    const int result = assay_write_trace(path);
#endif
    MAOutput::printMessage("MATrace_LOG:", result == 0 ? "wrote" : "cannot write", path);
}

} // namespace MATools::MATrace
