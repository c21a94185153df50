// Uses what libstdc++ keeps for itself. With an argument, it also loses a block.
#include <iostream>
#include <stdexcept>
#include <thread>

int *volatile sink;

static void lose()
{
    sink = new int[10]; // line: new
    sink = nullptr;
}

int main(int argc, char **)
{
    std::ios::sync_with_stdio(false);
    std::thread([argc] {
        if (argc > 1)
            lose();
    }).join();
    try {
        throw std::runtime_error("hello");
    } catch (const std::exception &error) {
        std::cout << error.what() << '\n';
    }
}
