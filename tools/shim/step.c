/* A rank of a launcher that a job script has started. */
#include <stdlib.h>

#include "common/steps.h"
#include "tools/shim/commands.h"
#include "tools/shim/rank.h"

/* Keeps the slots of a rising list. */
static void narrow(RwMap *map, char *list)
{
    size_t kept = 0;
    for (char *end; *list != '\0'; list = end) {
        size_t slot = strtoul(list, &end, 10);
        if (end == list || slot < kept || slot >= map->count)
            break;
        map->slots[kept++] = map->slots[slot];
    }
    map->count = kept ?: map->count;
}

int rw_shim_bind_rank(char **words)
{
    const char *path = getenv(RW_MAP_VARIABLE);
    char *step = getenv(RW_SLOTS_VARIABLE);
    if (path == NULL)
        rw_rank_become(words);
    RwMap map = rw_map_read(path);
    if (step != NULL)
        narrow(&map, step);
    bool own;
    RwSlot slot = rw_rank_choose_slot(map, &own);
    rw_slot_bind(&slot);

    /* An mpirun that leaves slots over may have another beside it. */
    size_t ranks = rw_rank_number("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS");
    own &= step != NULL || ranks == map.count;
    rw_rank_offer_threads(own ? &slot : &map.slots[0], own);
    if (step != NULL) {
        char *rank = rw_format("%zu", rw_rank_number("OMPI_COMM_WORLD_RANK", "PMI_RANK"));
        setenv("SLURM_PROCID", rank, true);
        setenv("SLURM_LOCALID", rank, true);
    }
    if (getenv("OMPI_COMM_WORLD_RANK") != NULL)
        setenv(RW_MPICH_GUARD_VARIABLE, "[this program uses MPICH, so start it with its mpiexec]",
               true);
    rw_rank_become(words);
}
