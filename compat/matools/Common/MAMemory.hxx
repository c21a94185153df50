// Every value is ru_maxrss in kB, as in MATools.
#pragma once

#include <MAOutput/MAOutput.hxx>
#include <algorithm>
#include <sys/resource.h>
#include <tuple>
#include <vector>

namespace MATools::MAMemory
{

inline rusage make_memory_checkpoint()
{
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return usage;
}

// What is about all ranks is collective, and has the points that all of them have.
class MAFootprint : public std::vector<rusage>
{
  public:
    void add_memory_checkpoint()
    {
        push_back(make_memory_checkpoint());
    }

    long get_usage(int index) const
    {
        return at(index).ru_maxrss;
    }

    // For each point, a value for each rank.
    std::vector<std::vector<long>> gather() const
    {
        const auto count = static_cast<int>(-MPI::reduce_max(-static_cast<double>(size())));
        const int ranks = MPI::get_mpi_size();
        std::vector<long> own(count);
        std::transform(begin(), begin() + count, own.begin(),
                       [](const rusage &usage) { return usage.ru_maxrss; });
        std::vector<long> all = own;
#ifdef __MPI
        all.resize(own.size() * ranks);
        if (ranks > 1)
            MPI_Allgather(own.data(), count, MPI_LONG, all.data(), count, MPI_LONG, MPI_COMM_WORLD);
#endif
        std::vector<std::vector<long>> points(count);
        for (std::size_t i = 0; i < own.size() * ranks; i++)
            points[i % count].push_back(all[i]);
        return points;
    }

    std::vector<std::tuple<long, long, long, double>> get_sum_min_max_mean() const
    {
        std::vector<std::tuple<long, long, long, double>> rows;
        for (const auto &values : gather()) {
            long sum = 0;
            for (long value : values)
                sum += value;
            const auto [min, max] = std::minmax_element(values.begin(), values.end());
            rows.emplace_back(sum, *min, *max,
                              static_cast<double>(sum) / static_cast<double>(values.size()));
        }
        return rows;
    }

    std::vector<long> reduce() const
    {
        std::vector<long> sums;
        for (const auto &row : get_sum_min_max_mean())
            sums.push_back(std::get<0>(row));
        return sums;
    }
};

inline MAFootprint &get_MAFootprint()
{
    static MAFootprint footprint;
    return footprint;
}

inline void print_memory_footprint()
{
    MAFootprint now;
    now.add_memory_checkpoint();
    auto text = MAOutput::plain_text();
    text << " memory footprint:  " << static_cast<double>(now.reduce().front()) * 1e-6 << "  GB";
    MAOutput::printMessage(text.str());
}

inline void print_checkpoints(const MAFootprint &footprint)
{
    auto text = MAOutput::plain_text();
    text << " List (maximum resident size): ";
    for (long sum : footprint.reduce())
        text << sum << ' ';
    MAOutput::printMessage(text.str());
}

inline std::string replaced(std::string text, const std::string &part, const std::string &by)
{
    const std::size_t at = text.find(part);
    return at == std::string::npos ? text : text.replace(at, part.size(), by);
}

inline void write_memory_checkpoints(const MAFootprint &footprint,
                                     const std::string &file = "MAMemoryFootprint.*.mem")
{
    auto text = MAOutput::plain_text();
    std::size_t index = 0;
    for (long sum : footprint.reduce())
        text << index++ << ' ' << sum << '\n';
    if (MPI::is_master())
        MAOutput::save(replaced(replaced(file, ".*", ""), "*", ""), text.str());
}

inline void write_memory_checkpoints(const MAFootprint &footprint,
                                     const std::vector<std::string> &labels,
                                     const std::string &file = "MAMemoryFootprint.*.mem")
{
    auto text = MAOutput::plain_text();
    std::size_t index = 0;
    for (const auto &[sum, min, max, mean] : footprint.get_sum_min_max_mean()) {
        text << (index < labels.size() ? labels[index] : std::to_string(index)) << ' ' << sum;
        if (MPI::is_built_in)
            text << ' ' << min << ' ' << max << ' ' << mean;
        text << '\n';
        index++;
    }
    if (MPI::is_master())
        MAOutput::save(replaced(file, "*", std::to_string(MPI::get_mpi_size())), text.str());
}

inline std::string points_by_rank(const MAFootprint &footprint)
{
    auto text = MAOutput::plain_text();
    std::size_t index = 0;
    for (const auto &values : footprint.gather()) {
        text << index++ << ' ';
        for (long value : values)
            text << value << ' ';
        text << '\n';
    }
    return text.str();
}

inline void write_trace_memory_points_per_mpi(const MAFootprint &footprint,
                                              const std::string &file = "MAMemoryFootprinPar.mem")
{
    const std::string text = points_by_rank(footprint);
    if (MPI::is_master())
        MAOutput::save(file, text);
}

inline void print_trace_memory_points_per_mpi(const MAFootprint &footprint)
{
    const std::string text = points_by_rank(footprint);
    if (MPI::is_master())
        std::cout << text << std::flush;
}

} // namespace MATools::MAMemory
