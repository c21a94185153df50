#pragma once

#include <Common/MAMemory.hxx>

inline std::vector<std::string> &get_mem_labels()
{
    static std::vector<std::string> labels;
    return labels;
}

inline void Add_Mem_Label(const std::string &label)
{
    get_mem_labels().push_back(label);
}

inline void Add_Mem_Point()
{
    MATools::MAMemory::get_MAFootprint().add_memory_checkpoint();
    assay_mark("memory point");
}

inline void Add_Mem_Point(const std::string &label)
{
    MATools::MAMemory::get_MAFootprint().add_memory_checkpoint();
    Add_Mem_Label(label);
    assay_mark(label.c_str());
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
