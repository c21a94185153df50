#pragma once

#include <MATimers/MATimers.hxx>

#define MATOOLS_PASTE_(a, b) a##b
#define MATOOLS_NAME_(kind, id) MATOOLS_PASTE_(matools_##kind##_, id)
#define MATOOLS_ANNOUNCED_(name, id)                                                    \
    const std::string MATOOLS_NAME_(name_of, id){name};                                 \
    const MATools::MATimer::Announcement MATOOLS_NAME_(announcement,                    \
                                                       id){MATOOLS_NAME_(name_of, id)}; \
    ASSAY_SCOPE(MATOOLS_NAME_(name_of, id));

#if defined(NO_TIMER)
#define START_TIMER(name)
#elif defined(MATOOLS_VERBOSITY_LEVEL_1)
#define START_TIMER(name) MATOOLS_ANNOUNCED_(name, __COUNTER__)
#else
#define START_TIMER(name) ASSAY_SCOPE(name);
#endif

#define Catch_Time_Section(name) START_TIMER(name)
#define Catch_Nested_Time_Section(name) START_TIMER(name)

template <typename Function> double chrono_section(Function &&function)
{
    MATools::MATimer::BasicTimer timer;
    timer.start();
    function();
    timer.end();
    return timer.get_duration();
}

template <typename Function>
void add_capture_chrono_section([[maybe_unused]] const std::string &name, Function &&function)
{
    START_TIMER(name)
    function();
}

class MATimersManager
{
  public:
    MATimersManager()
    {
        MATools::MATimer::initialize();
    }

    MATimersManager(int *argc, char ***argv)
    {
        MATools::MATimer::initialize(argc, argv);
    }

    ~MATimersManager()
    {
        MATools::MATimer::finalize();
        MATools::MPI::mpi_finalize();
    }

    MATimersManager(const MATimersManager &) = delete;
    MATimersManager &operator=(const MATimersManager &) = delete;

    void disable_timetable()
    {
        MATools::MATimer::Optional::disable_print_timetable();
    }

    void disable_write_file()
    {
        MATools::MATimer::Optional::disable_write_file();
    }
};
