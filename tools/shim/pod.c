/* The commands that run in a worker's pod. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/handshake.h"
#include "common/steward.h"
#include "tools/shim/commands.h"
#include "tools/shim/rank.h"

enum {
    CPUSET_SECONDS = 3,
    WIDENING_SECONDS = 30,
};

static RwMap read_map(const char *folder)
{
    return rw_map_read(rw_format("%s/map", folder));
}

/* Asks the kernel, which knows sooner than Kubernetes does. Returns what is wrong, or NULL. */
static const char *await_cpuset(RwMap map)
{
    if (map.count == 0)
        return NULL;
    RwMask planned = rw_slots_merge(map.slots, map.count).cpus, given;
    RwPatience patience = rw_patience(CPUSET_SECONDS);
    do {
        given = rw_mask_of_cpuset();
        if (memcmp(&given, &planned, sizeof given) == 0)
            return NULL;
    } while (rw_patience_pause(&patience, 0.002));
    return rw_format("it has CPUs %s, not %s; is the rankwise agent running on its node?",
                     rw_mask_format(&given), rw_mask_format(&planned));
}

int rw_shim_confirm(const char *folder, char **words __attribute__((unused)))
{
    const char *fault = await_cpuset(read_map(folder));
    if (fault != NULL)
        fprintf(stderr, "%s\n", fault);
    return fault != NULL ? RW_SHIM_NOT_READY : 0;
}

static void prepare_for_resizing(char **words)
{
    const char *handshake = getenv(RW_STEWARD_PREFIX RW_HANDSHAKE_VARIABLE);
    if (handshake == NULL)
        return;
    setenv(RW_HANDSHAKE_VARIABLE, handshake, true);
    if (getenv(RW_STEWARD_PREFIX RW_RESIZED_VARIABLE) != NULL)
        setenv(RW_RESIZED_VARIABLE, "1", true);
    if (rw_rank_number("OMPI_COMM_WORLD_RANK", "PMI_RANK") == 0)
        rw_steward_note_program(words);
}

int rw_shim_rank(const char *folder, char **words)
{
    if (strcmp(words[0], rw_format("%s/shim", folder)) == 0) /* it has a map of its own */
        rw_rank_become(words);
    RwMap map = read_map(folder);
    if (map.count > 0) {
        await_cpuset(map); /* on older kernels a later change would undo the binding */
        bool own;
        RwSlot slot = rw_rank_choose_slot(map, &own);
        rw_slot_bind(&slot);
        rw_rank_offer_threads(own ? &slot : &map.slots[0], own);
    }
    prepare_for_resizing(words);
    rw_rank_become(words);
}

static bool cpuset_covers(const RwSlot *slot)
{
    RwMask given = rw_mask_of_cpuset();
    CPU_AND_S(sizeof given, given.bits, given.bits, slot->cpus.bits);
    return memcmp(&given, &slot->cpus, sizeof given) == 0;
}

/* Where the agent is away, a rank that shares the pod's old cores is better than a lost job. */
static void bind_when_possible(const RwSlot *slot)
{
    RwPatience patience = rw_patience(WIDENING_SECONDS);
    while (!cpuset_covers(slot))
        if (!rw_patience_pause(&patience, 0.002))
            return;
    rw_slot_bind(slot);
    rw_rank_offer_threads(slot, true);
}

int rw_shim_moved(const char *folder __attribute__((unused)), char **words)
{
    RwMap map = rw_map_parse(words[0]);
    for (size_t i = 0; i < map.count; i++)
        if (map.slots[i].rank == rw_rank_number("OMPI_COMM_WORLD_RANK", "PMI_RANK"))
            bind_when_possible(&map.slots[i]);
    if (chdir(words[1]) < 0)
        perror(words[1]);
    setenv(RW_HANDSHAKE_VARIABLE, RW_STEWARD_FOLDER, true);
    setenv(RW_RESIZED_VARIABLE, "1", true);
    rw_rank_become(words + 2);
}

/* For a pod in the shared pool. Where hwloc cannot find the cpuset, it would have ranks bound to
 * cores that have gone to a job. */
static const char *describe_pool(void)
{
    RwMask mask = rw_mask_of_cpuset();
    int count = CPU_COUNT_S(sizeof mask, mask.bits);
    if (count >= sysconf(_SC_NPROCESSORS_CONF))
        return "";
    const char *list = "";
    for (size_t cpu = 0; cpu < sizeof mask * CHAR_BIT; cpu++)
        if (CPU_ISSET_S(cpu, sizeof mask, mask.bits))
            list = rw_format("%s,%zu", list, cpu);
    return rw_format("package:1 core:%d pu:1(indexes=%s)", count, list + 1);
}

/* The daemon may have been handed another pod's topology with the launcher's environment. */
int rw_shim_daemon(const char *folder, char **words)
{
    const char *topology = rw_slurp(rw_format("%s/topology", folder), NULL);
    topology = *topology != '\0' ? topology : describe_pool();
    unsetenv("HWLOC_SYNTHETIC");
    if (*topology != '\0') {
        setenv("HWLOC_SYNTHETIC", topology, true);
        setenv("HWLOC_THISSYSTEM", "1", true);
    }
    execvp(words[0], words);
    rw_die("execute", words[0]);
}
