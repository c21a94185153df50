// Methods, templates and exceptions.
#include "planted.h"

#include <cstdio>

struct Shape {
    virtual int corners() const = 0;
};

struct Square : Shape {
    CALLED int corners() const override
    {
        return 4;
    }
};

struct Triangle : Shape {
    CALLED int corners() const override
    {
        return 3;
    }
};

template <typename T> CALLED T checked(T value)
{
    if (value == 3)
        throw value;
    return value;
}

CALLED int measure(const Shape &shape)
{
    try {
        return checked(shape.corners());
    } catch (int) {
        return 0;
    }
}

int main()
{
    int sum = 0;
    for (int i = 0; i < 30; i++)
        sum += i % 3 ? measure(Square()) : measure(Triangle());
    std::printf("%d\n", sum);
}
