// The faults of C++: lost objects, pointers that rightly lead into a block, mismatched operators.
#include "planted.h"

#include <memory>
#include <string>
#include <thread>
#include <vector>

template <class T> static T *hidden(T *pointer)
{
    return static_cast<T *>(opaque(pointer));
}

struct Link {
    std::unique_ptr<Link> next;
    long payload[3];
};

MODE(list)
{
    std::unique_ptr<Link> head;
    for (volatile int i = 0; i < 4; i = i + 1)
        head.reset(new Link{std::move(head), {}}); // line: list
    if (!is_right)
        opaque(head.release());
}

struct Peer {
    std::shared_ptr<Peer> other;
};

MODE(cycle)
{
    std::shared_ptr<Peer> peers[2];
    for (volatile int i = 0; i < 2; i = i + 1)
        peers[i] = std::make_shared<Peer>(); // line: cycle
    peers[0]->other = peers[1];
    if (!is_right)
        peers[1]->other = peers[0];
}

MODE(container)
{
    auto *values = new std::vector<double>; // line: container
    values->resize(100);                    // line: elements
    if (is_right)
        delete values;
    opaque(values);
}

MODE(interior)
{
    static int *volatile inside;
    int *values = new int[50](); // line: interior
    inside = values + 10;
    if (is_right)
        delete[] values;
}

// With the old ABI, the characters follow their length and capacity.
MODE(text)
{
    static std::string *volatile held;
    held = new std::string;
    held->assign(100, 'x'); // line: text
    if (is_right)
        delete held;
}

struct Counted {
    ~Counted()
    {
        sink = 0;
    }
    long payload[3];
};

// The elements follow their count.
MODE(cookie)
{
    static Counted *volatile held;
    held = new Counted[7]; // line: cookie
    if (is_right)
        delete[] held;
}

struct First {
    virtual ~First() = default;
    long first = 1;
};

struct Second {
    virtual ~Second() = default;
    long second = 2;
};

struct Both : First, Second {
};

MODE(second_base)
{
    static Second *volatile held;
    held = new Both; // line: second base
    if (is_right)
        delete held;
}

MODE(in_tls)
{
    static thread_local long *volatile held;
    held = new long[9]; // line: tls
    if (is_right)
        delete[] held;
}

struct alignas(128) Wide {
    char payload[256];
};

MODE(forms)
{
    Wide *wide = hidden(new Wide);                     // line: aligned
    char *spare = hidden(new (std::nothrow) char[33]); // line: nothrow
    if (!is_right)
        return;
    delete wide;
    delete[] spare;
}

MODE(array_delete)
{
    int *values = hidden(new int[6]); // line: array_delete allocation
    if (is_right)
        delete[] values;
    else
        delete values; // line: array_delete fault
}

MODE(single_delete)
{
    long *value = hidden(new long); // line: single_delete allocation
    if (is_right)
        delete value;
    else
        delete[] value; // line: single_delete fault
}

MODE(new_free)
{
    int *value = hidden(new int); // line: new_free allocation
    if (is_right)
        delete value;
    else
        free(value); // line: new_free fault
}

MODE(malloc_delete)
{
    auto *value = static_cast<short *>(opaque(malloc(2))); // line: malloc_delete allocation
    if (is_right)
        free(value);
    else
        delete value; // line: malloc_delete fault
}

MODE(twice)
{
    double *value = new double; // line: twice allocation
    delete hidden(value);       // line: twice free
    if (!is_right)
        delete value; // line: twice fault
}

MODE(overrun)
{
    std::vector<char> values(48);            // line: overrun allocation
    bytes(values.data())[48 - is_right] = 1; // line: overrun fault
}

MODE(stale)
{
    std::vector<char> values(32); // line: stale allocation
    char *old = values.data();
    values.reserve(1000);                         // line: stale free
    bytes(is_right ? values.data() : old)[4] = 1; // line: stale fault
}

// Only Valgrind finds the next two.
MODE(uninitialised)
{
    int *values = hidden(new int[4]); // line: origin
    if (is_right)
        values[2] = 0;
    if (values[2] == 77) // line: decision
        puts("77");
    delete[] values;
}

MODE(race)
{
    static volatile long counter;
    auto add = [] { counter = counter + 1; }; // line: race
    std::thread first(add);
    if (is_right)
        first.join();
    std::thread(add).join();
    if (!is_right)
        first.join();
}

int main(int, char **argv)
{
    static const Mode modes[] = {
        ROW(list),          ROW(cycle),        ROW(container),     ROW(interior),
        ROW(text),          ROW(cookie),       ROW(second_base),   ROW(in_tls),
        ROW(forms),         ROW(array_delete), ROW(single_delete), ROW(new_free),
        ROW(malloc_delete), ROW(twice),        ROW(overrun),       ROW(stale),
        ROW(uninitialised), ROW(race),
    };
    return RUN_MODES(modes, argv);
}
