/* Which images were ranks of one MPI_COMM_WORLD. */
#pragma once

#include "profile/profile.h"

typedef struct {
    GPtrArray *images; /* at least one; all have one size, and no two have one rank */
    gboolean is_mixed; /* another ran at the same time, and nothing tells their ranks apart */
} WorldImages;

/* Of WorldImages, for the caller to free. A damaged file may claim any rank and any size. */
GPtrArray *profile_mpi_worlds(const Profile *profile);
