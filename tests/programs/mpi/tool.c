/* A user's PMPI tool, which writes the calls that it sees to the file tool.RANK. */
#include <mpi.h>
#include <stdio.h>

static char seen[1 << 16], *end = seen;

#define SEE(...) (end += snprintf(end, seen + sizeof seen - end, __VA_ARGS__))

int MPI_Init(int *argc, char ***argv)
{
    SEE("Init\n");
    return PMPI_Init(argc, argv);
}

int MPI_Send(const void *data, int count, MPI_Datatype type, int to, int tag, MPI_Comm communicator)
{
    int size, result = PMPI_Send(data, count, type, to, tag, communicator);
    PMPI_Type_size(type, &size);
    SEE("Send %d to %d, tag %d\n", count * size, to, tag);
    return result;
}

int MPI_Recv(void *data, int count, MPI_Datatype type, int from, int tag, MPI_Comm communicator,
             MPI_Status *status)
{
    SEE("Recv %d from %d, tag %d\n", count, from, tag);
    return PMPI_Recv(data, count, type, from, tag, communicator, status);
}

int MPI_Allreduce(const void *from, void *to, int count, MPI_Datatype type, MPI_Op operation,
                  MPI_Comm communicator)
{
    SEE("Allreduce %d\n", count);
    return PMPI_Allreduce(from, to, count, type, operation, communicator);
}

/* A profiler has reason to ask these too, and must not do so through the tool. */
#define QUERY(name, parameters, arguments) \
    int MPI_##name parameters              \
    {                                      \
        SEE(#name "\n");                   \
        return PMPI_##name arguments;      \
    }

QUERY(Comm_rank, (MPI_Comm communicator, int *rank), (communicator, rank))
QUERY(Comm_size, (MPI_Comm communicator, int *size), (communicator, size))
QUERY(Comm_group, (MPI_Comm communicator, MPI_Group *group), (communicator, group))
QUERY(Comm_test_inter, (MPI_Comm communicator, int *flag), (communicator, flag))
QUERY(Type_size, (MPI_Datatype type, int *size), (type, size))
QUERY(Type_size_x, (MPI_Datatype type, MPI_Count *size), (type, size))
QUERY(Get_count, (const MPI_Status *status, MPI_Datatype type, int *count), (status, type, count))

int MPI_Finalize(void)
{
    int rank;
    char name[32];
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(name, sizeof name, "tool.%d", rank);
    FILE *file = fopen(name, "w");
    if (file) {
        fputs(seen, file);
        fclose(file);
    }
    return PMPI_Finalize();
}
