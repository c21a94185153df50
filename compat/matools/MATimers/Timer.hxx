#pragma once

#include <MAOutput/MAOutput.hxx>
#include <chrono>

namespace MATools::MATimer
{

class BasicTimer
{
  public:
    void start()
    {
        started = ended = std::chrono::steady_clock::now();
    }

    void end()
    {
        ended = std::chrono::steady_clock::now();
    }

    double get_duration() const
    {
        return std::chrono::duration<double>(ended - started).count();
    }

  private:
    std::chrono::steady_clock::time_point started, ended;
};

class HybridTimer
{
  public:
    explicit HybridTimer(const std::string &name) : timer(assay_timer_get(name.c_str()))
    {
    }

    void start_time_section()
    {
        assay_timer_start(timer);
    }

    void end_time_section()
    {
        assay_timer_stop(timer);
    }

  private:
    assay_timer *timer;
};

// Says that a section is entered, for MATOOLS_VERBOSITY_LEVEL_1.
class Announcement
{
  public:
    explicit Announcement(const std::string &name)
    {
        depth++;
        MAOutput::printMessage("Verbosity_message:" + std::string(2 * depth, '-'), ">", name);
    }

    ~Announcement()
    {
        depth--;
    }

    Announcement(const Announcement &) = delete;
    Announcement &operator=(const Announcement &) = delete;

  private:
    static inline thread_local std::size_t depth = 0;
};

} // namespace MATools::MATimer
