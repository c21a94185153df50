/* The program's own account of its MPI calls, which tests/e2e/ledger.py compares with Assay's. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

/* In place of a peer's world rank. */
#define NOBODY (-1)
#define UNCHECKED (-2)
/* In place of bytes: the call hands over no message, not even an empty one. */
#define NOTHING (-1L)

#define CHECK(condition)                                                            \
    do {                                                                            \
        if (!(condition)) {                                                         \
            fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
            abort();                                                                \
        }                                                                           \
    } while (0)

/* Each of these makes the call, and enters it in the ledger under this line.
 * TAKE is for one that has a size, but hands nothing over. */
#define PLANT(peer, bytes, call) (plant(__FILE__, __LINE__, #call, peer, bytes, 1), call)
#define TAKE(peer, bytes, call) (plant(__FILE__, __LINE__, #call, peer, bytes, 0), call)
#define CALL(peer, call) PLANT(peer, NOTHING, call)
#define PLAIN(call) PLANT(NOBODY, NOTHING, call)
#define GIVE(bytes, call) PLANT(NOBODY, bytes, call)

void plant(const char *file, int line, const char *call, int peer, long bytes, int hands_over);
/* One of several messages of the call that was planted last. */
void plant_message(int peer, long bytes);
/* Writes the file ledger.RANK. */
void close_ledger(void);

extern int me, ranks, next, previous;
/* The world's ranks in another order: its rank r is the world's r + 1. */
extern MPI_Comm turned;
extern int turned_me;
extern double out[1 << 14], in[1 << 14];

void swap_with_self(int doubles);

void point_to_point(void);
void collectives(void);
void one_sided(void);
void files(void);
void version_4(void);
void errors(void);
void statuses(void);
void threads(void);
void outliving(void);
void crowds(void);
void switching(void);
void timed(void);
void killed(void);
