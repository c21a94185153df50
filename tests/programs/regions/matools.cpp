/* Written as MATools' users write. Rank 1 takes three times as long, and has a timer of its own. */
#include <MATools.hxx>

#include <Common/MAMemory.hxx>
#include <MAOutput/MAOutput.hxx>
#include <MATimers/MATimerOptional.hxx>
#include <MAToolsAPI/MAMemoryAPI.hxx>
#include <cstring>
#include <tthAnalysis/HiggsToTauTau/interface/MemoryLogger.h>
#include <unistd.h>

using namespace MATools;

static void inner(int rank)
{
    START_TIMER("inner part")
    MATrace::start();
    usleep(100000 * (1 + 2 * rank));
    MATrace::stop("sleep");
}

static void sections_in_threads();

static void timers(int argc, char **argv)
{
    initialize(&argc, &argv);
    MATrace::active_MATrace_mode();
    MATrace::Optional::active_omp_mode();
    MATimer::Optional::active_full_tree_mode();
    const int rank = MATools::MPI::get_rank();
    add_capture_chrono_section("first but short", [] {});
    {
        Catch_Time_Section("outer");
        MATimer::HybridTimer hybrid("hybrid");
        hybrid.start_time_section();
        inner(rank);
        hybrid.end_time_section();
#pragma omp parallel num_threads(2)
        {
            Catch_Nested_Time_Section(std::string("work") + "er");
            auto kernel = [](int) {};
            MATrace::MATrace_functor("kernel", kernel, 1);
        }
    }
    if (rank == 1) {
        START_TIMER("extra");
    }
    assert(chrono_section([] { usleep(1000); }) >= 0.001);
    assert(MAOutputManager::get_filtered_timers("inner part").at(0).get_name() ==
           "root/outer/inner part");
    sections_in_threads();
    MAOutputManager::print_filtered_timers("outer");
    MAOutputManager::write_debug_file();
    finalize();
    MATools::MPI::mpi_finalize();
}

static void memory(int argc, char **argv)
{
    MAToolsManager manager(&argc, &argv);
    manager.disable_write_file();
    {
        Catch_Section("fill");
        std::vector<char> block(50 << 20, 1);
        assert(static_cast<volatile char *>(block.data())[1 << 20] == 1);
    }
    manager.Display();
    ADD_MEMORY_POINT()
    WRITE_MEMORY_POINTS()
    MAMemory::print_memory_footprint();
    MAMemory::write_trace_memory_points_per_mpi(MAMemory::MAFootprint(MAMemory::get_MAFootprint()));
}

static void sections_in_threads()
{
#pragma omp parallel for num_threads(4)
    for (int i = 0; i < 2000; i++) {
        Catch_Section("parallel");
    }
    assert(get_mem_labels().size() == MAMemory::get_MAFootprint().size());
}

static void logger()
{
    MemoryLogger log(2);
    std::vector<char> reserve;
    reserve.reserve(3000000000);
    for (int i = 0; i < 6; i++)
        log.log(12);
    log.record_last();
    log.log("last");
    log.log("last");
    assert(reserve.data());
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "timers") == 0)
        timers(argc, argv);
    else if (strcmp(argv[1], "memory") == 0)
        memory(argc, argv);
    else
        logger();
}
