#pragma once

#include <MAOutput/MAOutputManager.hxx>
#include <MATimers/MATimerOptional.hxx>
#include <MATimers/Timer.hxx>

namespace MATools::MATimer
{

// NULL unless it runs.
inline assay_timer *root_timer = nullptr;

inline void initialize()
{
    MAOutput::printMessage("MATimers_LOG: the timers are running");
    if (!root_timer)
        assay_timer_start(root_timer = assay_timer_get(root_name));
}

inline void initialize(int *argc, char ***argv)
{
    MPI::mpi_initialize(argc, argv);
    initialize();
}

inline void print_and_write_timers()
{
    if (Optional::is_print_timetable())
        MAOutputManager::print_timetable<ROOT>();
    if (Optional::is_write_file())
        MAOutputManager::write_file();
}

inline void finalize()
{
    assay_timer_stop(root_timer);
    root_timer = nullptr;
    print_and_write_timers();
}

} // namespace MATools::MATimer
