#pragma once

#include <MAToolsAPI/MAMemoryAPI.hxx>
#include <MAToolsAPI/MATimersAPI.hxx>
#include <utility>

struct MemorySection {
    explicit MemorySection(std::string section) : name(std::move(section))
    {
        Add_Mem_Point("Start_" + name);
    }

    ~MemorySection()
    {
        Add_Mem_Point("End_" + name);
    }

    MemorySection(const MemorySection &) = delete;
    MemorySection &operator=(const MemorySection &) = delete;

    std::string name;
};

#ifdef NO_TIMER
#define Catch_Section(section)
#else
#define MATOOLS_SECTION_(section, id)                       \
    const MemorySection MATOOLS_NAME_(memory, id){section}; \
    START_TIMER(MATOOLS_NAME_(memory, id).name)
#define Catch_Section(section) MATOOLS_SECTION_(section, __COUNTER__)
#endif

class MAToolsManager : public MATimersManager, public MAMemoryManager
{
  public:
    using MATimersManager::MATimersManager;

    void Display() const
    {
        print_trace_memory_footprint();
        write_trace_memory_footprint();
    }
};
