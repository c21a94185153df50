/* The only environment variables that Assay keeps: those of launchers and of OpenMP. */
#pragma once

#include <stdbool.h>
#include <string.h>

/* `entry` is NAME=VALUE. */
static inline bool environment_is_kept(const char *entry)
{
    static const char *const starts[] = {"OMPI_COMM_WORLD_",
                                         "PMIX_RANK=",
                                         "PMIX_NAMESPACE=",
                                         "PMI_RANK=",
                                         "PMI_ID=",
                                         "PMI_SIZE=",
                                         "PALS_RANKID=",
                                         "PALS_APID=",
                                         "FLUX_TASK_RANK=",
                                         "FLUX_JOB_SIZE=",
                                         "FLUX_JOB_ID=",
                                         "SLURM_PROCID=",
                                         "SLURM_NTASKS=",
                                         "SLURM_NPROCS=",
                                         "SLURM_JOB_ID=",
                                         "SLURM_JOBID=",
                                         "SLURM_STEP_ID=",
                                         "SLURM_STEP_NUM_TASKS=",
                                         "OMP_",
                                         "GOMP_",
                                         "KMP_AFFINITY=",
                                         "KMP_BLOCKTIME="};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (entry[0] == starts[i][0] && strncmp(entry, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}
