// The MemoryLogger class. Each reading is also a mark of libassay's, and so reaches a recording.
#pragma once

#include <algorithm>
#include <assay.h>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <locale>
#include <map>
#include <sstream>
#include <string>
#include <unistd.h>
#include <vector>

class MemoryLogger
{
  public:
    MemoryLogger(int line_count = 0) : lines(line_count)
    {
        assay_set(ASSAY_TABLE, 0);
        assay_set(ASSAY_FILE, 0);
    }

    ~MemoryLogger()
    {
        std::cout << *this << std::endl;
    }

    void display_lines(int line_count)
    {
        lines = line_count;
    }

    void record_last(bool flag = true)
    {
        keeps_only_last = flag;
    }

    void log(const std::string &key)
    {
        std::ifstream statm("/proc/self/statm");
        Reading pages{0, 0};
        if (!(statm >> pages.vsize >> pages.rss))
            return;
        if (!readings.count(key))
            keys.push_back(key);
        if (keeps_only_last)
            readings[key].clear();
        const auto page = static_cast<std::uint64_t>(sysconf(_SC_PAGESIZE));
        readings[key].push_back({pages.vsize * page, pages.rss * page});
        assay_mark(key.c_str());
    }

    void log(int line, const std::string &format = "Line %d")
    {
        std::vector<char> key(format.size() + 256);
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wformat-nonliteral"
        std::snprintf(key.data(), key.size(), format.c_str(), line);
#pragma GCC diagnostic pop
        log(std::string(key.data()));
    }

    friend std::ostream &operator<<(std::ostream &out, const MemoryLogger &logger)
    {
        const std::string rule = logger.keys.empty() ? "" : std::string(80, '=') + "\n";
        out << rule;
        for (const std::string &key : logger.keys)
            out << summary(key, logger.readings.at(key)) << logger.details(logger.readings.at(key));
        return out << rule;
    }

  private:
    struct Reading {
        std::uint64_t vsize, rss;
    };

    static std::string size(std::uint64_t bytes)
    {
        static const char *const units[] = {"B", "KB", "MB", "GB"};
        auto value = static_cast<double>(bytes);
        std::size_t unit = 0;
        for (; value >= 1000 && unit < 3; unit++)
            value /= 1000;
        std::ostringstream text;
        text.imbue(std::locale::classic());
        text << std::fixed << std::setprecision(2) << value << ' ' << units[unit];
        return text.str();
    }

    static std::string describe(Reading reading)
    {
        return "VSIZE = " + size(reading.vsize) + " , RSS = " + size(reading.rss);
    }

    static std::string summary(const std::string &key, const std::vector<Reading> &all)
    {
        Reading largest{0, 0}, sum{0, 0};
        for (const Reading &reading : all) {
            largest = reading.vsize > largest.vsize ? reading : largest;
            sum = {sum.vsize + reading.vsize, sum.rss + reading.rss};
        }
        const std::uint64_t count = std::max<std::uint64_t>(all.size(), 1);
        return "Memory consumption at '" + key + "' -> count: " + std::to_string(count) +
               " ; maximum: " + describe(largest) +
               " ; average: " + describe({sum.vsize / count, sum.rss / count}) + "\n";
    }

    std::string details(const std::vector<Reading> &all) const
    {
        if (lines == 0 || (lines > 0 && all.size() == 1))
            return "";
        const std::size_t ends = lines < 0 ? all.size() : static_cast<std::size_t>(lines);
        const std::string rule = "  " + std::string(80, '-') + "\n";
        std::string text = rule;
        for (std::size_t i = 0; i < all.size(); i++) {
            if (i < ends || i + ends >= all.size())
                text += "  #" + std::to_string(i) + " " + describe(all[i]) + "\n";
            else if (i == ends)
                text += "  ...\n";
        }
        return text + rule;
    }

    int lines;
    bool keeps_only_last = false;
    std::vector<std::string> keys;
    std::map<std::string, std::vector<Reading>> readings;
};
