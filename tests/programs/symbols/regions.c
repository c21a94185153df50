/* OpenMP regions, two of them in one function. It compiles as C and as C++. */
double field[1000];

__attribute__((noinline)) void step(int count)
{
#pragma omp parallel for /* first */
    for (int i = 0; i < count; i++)
        field[i] += i;

#pragma omp parallel for /* second */
    for (int i = 0; i < count; i++)
        field[i] *= field[i];
}

int main(int argc, char **argv)
{
    step(argc);
#pragma omp parallel /* third */
    {
        field[0] = argv[0][0];
    }
    return 0;
}
