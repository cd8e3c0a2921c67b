#include "tools/shim/rank.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/steps.h"

size_t rw_rank_number(const char *open_mpi_variable, const char *hydra_variable)
{
    return strtoul(getenv(open_mpi_variable) ?: getenv(hydra_variable) ?: "0", NULL, 10);
}

RwSlot rw_rank_choose_slot(RwMap map, bool *own)
{
    size_t index = rw_rank_number("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID");
    size_t ranks = rw_rank_number("OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS") ?: 1;
    /* A spawned world counts from 0 again, beside ranks that hold the first slots. */
    size_t earlier = rw_rank_number("OMPI_COMM_WORLD_NODE_RANK", "MPI_LOCALRANKID") - index;
    *own = index < ranks && ranks <= map.count && earlier == 0;
    if (!*own)
        return rw_slots_merge(map.slots, map.count);
    size_t width = map.count / ranks;
    return rw_slots_merge(map.slots + index * width, width);
}

static size_t first_sibling(size_t cpu)
{
    char list[32] = "";
    FILE *file =
        fopen(rw_format("/sys/devices/system/cpu/cpu%zu/topology/thread_siblings_list", cpu), "re");
    bool known = file != NULL && fgets(list, sizeof list, file) != NULL;
    if (file != NULL)
        fclose(file);
    return known ? strtoul(list, NULL, 10) : cpu;
}

static int count_cores(const RwMask *cpus)
{
    RwMask cores = {0};
    if (CPU_COUNT_S(sizeof *cpus, cpus->bits) == 1)
        return 1;
    for (size_t cpu = 0; cpu < sizeof *cpus * CHAR_BIT; cpu++)
        if (CPU_ISSET_S(cpu, sizeof *cpus, cpus->bits))
            CPU_SET_S(first_sibling(cpu), sizeof cores, cores.bits);
    return CPU_COUNT_S(sizeof cores, cores.bits);
}

/* OpenBLAS, MKL and BLIS follow OMP_NUM_THREADS too. */
void rw_rank_offer_threads(const RwSlot *slot, bool bound)
{
    static const char *const choices[] = {"OMP_PLACES", "OMP_PROC_BIND", "GOMP_CPU_AFFINITY",
                                          "KMP_AFFINITY"};
    int cores = count_cores(&slot->cpus);
    if (getenv("OMP_NUM_THREADS") == NULL) {
        const char *count = rw_format("%d", cores);
        setenv("OMP_NUM_THREADS", count, true);
        setenv(RW_THREADS_VARIABLE, count, true);
    }
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        bound &= getenv(choices[i]) == NULL;
    if (!bound || cores == 1)
        return;
    setenv("OMP_PLACES", "cores", true);
    setenv("OMP_PROC_BIND", "close", true);
}

_Noreturn void rw_rank_become(char **words)
{
    unsetenv("HWLOC_SYNTHETIC");
    execvp(words[0], words);
    if (errno == ENOENT) /* mpirun looks in the working directory too */
        execv(words[0], words);
    rw_die("execute", words[0]);
}
