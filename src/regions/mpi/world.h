/*
 * The program's MPI, found when it runs. A handle is a pointer in Open MPI and a fixed integer in
 * MPICH's ABI; either fits a register, so one library serves both and links against neither.
 */
#pragma once

#include "regions/peers.h"

#pragma GCC visibility push(hidden)

/* After MPI_Init: arranges for `at_finalize` to run as MPI_Finalize begins. Later calls do nothing.
 */
void world_attach(void (*at_finalize)(void));

/* Collective the first time. NULL unless MPI is attached and not yet finalised. */
const Peers *world_peers(void);

#pragma GCC visibility pop
