/* ROMIO makes many MPI calls of its own for these, and none of them is the program's. */
#include "ledger.h"

void files(void)
{
    MPI_File file;
    MPI_Request request;
    MPI_Datatype comb;
    const char *name = getenv("DATA");
    CHECK(name);
    PLAIN(MPI_File_open(WORLD, name, MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file));
    GIVE(12, MPI_File_write_at(file, 100 * me, out, 3, MPI_INT, IGNORE));
    GIVE(16, MPI_File_iwrite_at(file, 100 * me, out, 4, MPI_INT, &request));
    PLAIN(MPI_Wait(&request, IGNORE));
    GIVE(20, MPI_File_write_shared(file, out, 5, MPI_INT, IGNORE));
    GIVE(24, MPI_File_write_ordered(file, out, 6, MPI_INT, IGNORE));

    MPI_Type_create_resized(MPI_INT, 0, 4 * ranks, &comb);
    MPI_Type_commit(&comb);
    PLAIN(MPI_File_set_view(file, 4 * me, MPI_INT, comb, "native", MPI_INFO_NULL));
    GIVE(28, MPI_File_write(file, out, 7, MPI_INT, IGNORE));
    GIVE(4 * (100 + me), MPI_File_write_all(file, out, 100 + me, MPI_INT, IGNORE));
    GIVE(36, MPI_File_write_at_all(file, 0, out, 9, comb, IGNORE));
    GIVE(40, MPI_File_write_all_begin(file, out, 10, MPI_INT));
    PLAIN(MPI_File_write_all_end(file, out, IGNORE));
#ifndef OPEN_MPI /* whose ROMIO crashes in it */
    GIVE(44, MPI_File_iwrite_all(file, out, 11, MPI_INT, &request));
    PLAIN(MPI_Wait(&request, IGNORE));
#endif
    PLAIN(MPI_File_read_at(file, 0, in, 5, MPI_INT, IGNORE));
    PLAIN(MPI_File_read_at_all(file, 0, in, 5, MPI_INT, IGNORE));
    PLAIN(MPI_File_close(&file));
    MPI_Type_free(&comb);
}
