/* The window is on `turned`, where the next rank is called `me`. */
#include "ledger.h"

void one_sided(void)
{
    MPI_Win window;
    MPI_Request request;
    long *base;
    MPI_Win_allocate(4096, 8, MPI_INFO_NULL, turned, &base, &window);
    PLAIN(MPI_Win_fence(0, window));
    PLANT(next, 24, MPI_Put(out, 3, MPI_LONG, me, 0, 3, MPI_LONG, window));
    PLAIN(MPI_Put(out, 3, MPI_LONG, MPI_PROC_NULL, 0, 3, MPI_LONG, window));
    CALL(next, MPI_Get(in, 5, MPI_LONG, me, 10, 5, MPI_LONG, window));
    PLANT(next, 56, MPI_Accumulate(out, 7, MPI_LONG, me, 20, 7, MPI_LONG, MPI_SUM, window));
    PLAIN(MPI_Win_fence(MPI_MODE_NOSUCCEED, window));

    CALL(next, MPI_Win_lock(MPI_LOCK_SHARED, me, 0, window));
    PLANT(next, 16,
          MPI_Get_accumulate(out, 2, MPI_LONG, in, 2, MPI_LONG, me, 30, 2, MPI_LONG, MPI_SUM,
                             window));
    CALL(next, MPI_Get_accumulate(out, 2, MPI_LONG, in + 10, 2, MPI_LONG, me, 40, 2, MPI_LONG,
                                  MPI_NO_OP, window));
    PLANT(next, 8, MPI_Fetch_and_op(out, in + 20, MPI_LONG, me, 50, MPI_SUM, window));
    CALL(next, MPI_Fetch_and_op(NULL, in + 21, MPI_LONG, me, 51, MPI_NO_OP, window));
    PLANT(next, 4, MPI_Compare_and_swap(out, out + 1, in + 22, MPI_INT, me, 52, window));
    PLANT(next, 72, MPI_Rput(out, 9, MPI_LONG, me, 60, 9, MPI_LONG, window, &request));
    CALL(UNCHECKED, MPI_Wait(&request, IGNORE));
    CALL(next, MPI_Rget(in + 30, 9, MPI_LONG, me, 70, 9, MPI_LONG, window, &request));
    CALL(UNCHECKED, MPI_Wait(&request, IGNORE));
    PLANT(next, 32,
          MPI_Raccumulate(out, 4, MPI_LONG, me, 80, 4, MPI_LONG, MPI_SUM, window, &request));
    CALL(UNCHECKED, MPI_Wait(&request, IGNORE));
    PLANT(next, 40,
          MPI_Rget_accumulate(out, 5, MPI_LONG, in + 40, 5, MPI_LONG, me, 90, 5, MPI_LONG, MPI_SUM,
                              window, &request));
    CALL(UNCHECKED, MPI_Wait(&request, IGNORE));
    CALL(next, MPI_Win_flush(me, window));
    CALL(next, MPI_Win_unlock(me, window));
    MPI_Win_free(&window);

    /* It takes the freed handle, and has the ranks in the world's order. */
    MPI_Win_allocate(4096, 8, MPI_INFO_NULL, WORLD, &base, &window);
    PLAIN(MPI_Win_lock_all(0, window));
    PLANT(next, 8, MPI_Put(out, 1, MPI_LONG, next, 0, 1, MPI_LONG, window));
    PLAIN(MPI_Win_flush_all(window));
    PLAIN(MPI_Win_unlock_all(window));

    MPI_Group all;
    MPI_Comm_group(WORLD, &all);
    PLAIN(MPI_Barrier(WORLD));
    PLAIN(MPI_Win_post(all, 0, window));
    PLAIN(MPI_Win_start(all, 0, window));
    PLANT(previous, 16, MPI_Put(out, 2, MPI_LONG, previous, 0, 2, MPI_LONG, window));
    PLAIN(MPI_Win_complete(window));
    PLAIN(MPI_Win_wait(window));
    MPI_Win_free(&window);
}
