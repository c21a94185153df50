#include <assay.h>
#include <mpi.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    assay_begin("in_each_rank");
    assay_end("in_each_rank");
    return MPI_Finalize();
}
