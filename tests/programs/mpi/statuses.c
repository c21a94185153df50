/* Writes what the calls hand back to the file statuses.RANK. */
#include "ledger.h"

#include <string.h>

static FILE *notes;
static MPI_Status status[2];

/* MPI leaves a status's MPI_ERROR as it was, unless a call that completes several fails. */
static void note(const char *what, int count)
{
    for (int i = 0; i < count; i++) {
        int items, is_cancelled;
        MPI_Get_count(&status[i], MPI_INT, &items);
        MPI_Test_cancelled(&status[i], &is_cancelled);
        if (is_cancelled)
            fprintf(notes, "%s: cancelled\n", what);
        else
            fprintf(notes, "%s: %d from %d, tag %d\n", what, items, status[i].MPI_SOURCE,
                    status[i].MPI_TAG);
    }
    memset(status, 0, sizeof status);
}

void statuses(void)
{
    char name[32];
    snprintf(name, sizeof name, "statuses.%d", me);
    CHECK((notes = fopen(name, "w")));
    MPI_Request requests[2];
    MPI_Message message;
    for (int tag = 1; tag <= 6; tag++)
        PLANT(next, 4 * tag, MPI_Send(out, tag, MPI_INT, me, tag, turned));
    status->MPI_ERROR = 77;
    CALL(previous, MPI_Recv(in, 9, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, turned, status));
    fprintf(notes, "error %d\n", status->MPI_ERROR);
    note("Recv", 1);
    CALL(previous, MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, turned, &message, status));
    note("Mprobe", 1);
    CALL(previous, MPI_Mrecv(in, 9, MPI_INT, &message, status));
    note("Mrecv", 1);
    for (int i = 0; i < 2; i++)
        CALL(UNCHECKED,
             MPI_Irecv(in + 9 * i, 9, MPI_INT, MPI_ANY_SOURCE, 4 - i, turned, requests + i));
    CALL(UNCHECKED, MPI_Waitall(2, requests, status));
    note("Waitall", 2);
    CHECK(requests[0] == MPI_REQUEST_NULL && requests[1] == MPI_REQUEST_NULL);
    int index;
    CALL(UNCHECKED, MPI_Irecv(in, 9, MPI_INT, MPI_ANY_SOURCE, 5, turned, requests + 1));
    CALL(UNCHECKED, MPI_Waitany(2, requests, &index, status));
    CHECK(index == 1);
    note("Waitany", 1);
    CALL(previous, MPI_Recv(in, 9, MPI_INT, MPI_ANY_SOURCE, 6, turned, IGNORE));
    PLAIN(MPI_Recv(in, 9, MPI_INT, MPI_PROC_NULL, 0, turned, status));
    note("Recv from nobody", 1);
    CALL(UNCHECKED, MPI_Irecv(in, 9, MPI_INT, MPI_ANY_SOURCE, 99, turned, requests));
    MPI_Cancel(requests);
    PLAIN(MPI_Wait(requests, status));
    note("Wait", 1);
    int sum;
    GIVE(4, MPI_Allreduce(&me, &sum, 1, MPI_INT, MPI_SUM, WORLD));
    fprintf(notes, "sum %d\n", sum);
    fclose(notes);
}
