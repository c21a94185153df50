// Each kind of C++ name, inlined or not, with a linkage name or without.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

#define KEPT __attribute__((noinline))
#define INLINED inline __attribute__((always_inline))

volatile long sink;

namespace physics
{
template <typename T> struct Grid {
    std::vector<T> cells; // NOLINT(misc-non-private-member-variables-in-classes)

    KEPT bool operator<(const Grid &other) const
    {
        return cells < other.cells;
    }
    template <typename U> KEPT Grid &operator<<(U value)
    {
        cells.push_back(value);
        return *this;
    }
    KEPT T operator()(int index) const
    {
        return cells[index];
    }
};

KEPT std::string label(int number)
{
    return std::to_string(number);
}

namespace
{
template <typename T> struct Local {
    INLINED void add(const T *value, unsigned long times) const
    {
        sink = sink + *value * times;
    }
};

KEPT void hidden(long value)
{
    Local<long>().add(&value, sink);
}
} // namespace
} // namespace physics

int main(int argc, char **)
{
    physics::Grid<double> one, other;
    std::map<std::string, int> counts;
    for (int i = 0; i < argc; i++) {
        one << i;
        counts[physics::label(i)]++;
    }
    auto descending = [](double a, double b) { return sink = a > b; }; /* lambda */
    std::sort(one.cells.begin(), one.cells.end(), descending);
    physics::hidden(argc);
    return (one < other) + one(argc - 1) + counts.size();
}
