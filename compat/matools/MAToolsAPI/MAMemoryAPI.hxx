#pragma once

#include <Common/MAMemory.hxx>
#include <mutex>

inline std::vector<std::string> &get_mem_labels()
{
    static std::vector<std::string> labels;
    return labels;
}

// Threads may add points at the same time.
inline std::mutex matools_points_lock;

inline void Add_Mem_Label(const std::string &label)
{
    const std::lock_guard<std::mutex> guard(matools_points_lock);
    get_mem_labels().push_back(label);
}

inline void Add_Mem_Point()
{
    assay_mark("memory point");
    const std::lock_guard<std::mutex> guard(matools_points_lock);
    MATools::MAMemory::get_MAFootprint().add_memory_checkpoint();
}

inline void Add_Mem_Point(const std::string &label)
{
    assay_mark(label.c_str());
    const std::lock_guard<std::mutex> guard(matools_points_lock);
    MATools::MAMemory::get_MAFootprint().add_memory_checkpoint();
    get_mem_labels().push_back(label);
}

inline void print_mem_labels()
{
    for (const std::string &label : get_mem_labels())
        MATools::MAOutput::printMessage(label);
}

class MAMemoryManager
{
  public:
    void print_trace_memory_footprint() const
    {
        MATools::MAMemory::print_checkpoints(MATools::MAMemory::get_MAFootprint());
    }

    void write_trace_memory_footprint() const
    {
        const auto &footprint = MATools::MAMemory::get_MAFootprint();
        if (get_mem_labels().size() == footprint.size())
            MATools::MAMemory::write_memory_checkpoints(footprint, get_mem_labels());
        else
            MATools::MAMemory::write_memory_checkpoints(footprint);
    }
};

#ifdef NO_TIMER
#define ADD_MEMORY_POINT()
#define WRITE_MEMORY_POINTS()
#define TRACE_MEMORY_POINTS()
#else
#define ADD_MEMORY_POINT() Add_Mem_Point();
#define WRITE_MEMORY_POINTS() MAMemoryManager().write_trace_memory_footprint();
#define TRACE_MEMORY_POINTS() MAMemoryManager().print_trace_memory_footprint();
#endif
