/* An MPI of one rank, with an ABI that nobody knows. What a send does is up to its argument. */
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef void Action(void);

int MPI_Init(void);
int MPI_Finalize(void);
int MPI_Barrier(void);
int MPI_Send(Action *action);
/* Returns the sum, so that a lost argument shows. */
int MPI_Rget_accumulate(int a, int b, int c, int d, int e, int f, int g, int h, int i, int j, int k,
                        int l, int m);

#ifdef __cplusplus
}
#endif
