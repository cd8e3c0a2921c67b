#include "tools/shim/map.h"

#include <limits.h>
#include <linux/mempolicy.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    SIZE = sizeof(RwMask),
    MAX_CPUS = SIZE * CHAR_BIT,
    MAX_NUMA_NODES = 1024,
};

/* Reads a space and a list such as "0-3,8", and moves past them. */
static void parse_list(char **at, RwMask *mask)
{
    for (char separator = ' '; **at == separator; separator = ',') {
        unsigned long first = strtoul(*at + 1, at, 10);
        unsigned long last = **at == '-' ? strtoul(*at + 1, at, 10) : first;
        for (unsigned long bit = first; bit <= last && bit < MAX_CPUS; bit++)
            CPU_SET_S(bit, SIZE, mask->bits);
    }
}

RwMap rw_map_read(const char *path)
{
    return rw_map_parse(rw_slurp(path, NULL));
}

RwMap rw_map_parse(char *text)
{
    size_t lines = 1;
    for (const char *at = text; *at != '\0'; at++)
        lines += *at == '\n' || *at == ';';

    RwMap map = {rw_allocate(lines, sizeof(RwSlot))};
    for (char *at = strtok(text, "\n;"); at != NULL; at = strtok(NULL, "\n;")) {
        RwSlot *slot = &map.slots[map.count++];
        slot->rank = strtoul(at, &at, 10);
        parse_list(&at, &slot->cpus);
        parse_list(&at, &slot->mems);
    }
    return map;
}

RwSlot rw_slots_merge(const RwSlot *slots, size_t count)
{
    RwSlot all = {0};
    for (size_t i = 0; i < count; i++) {
        CPU_OR_S(SIZE, all.cpus.bits, all.cpus.bits, slots[i].cpus.bits);
        CPU_OR_S(SIZE, all.mems.bits, all.mems.bits, slots[i].mems.bits);
    }
    return all;
}

void rw_slot_bind(const RwSlot *slot)
{
    if (sched_setaffinity(0, SIZE, slot->cpus.bits) < 0)
        rw_die("bind the rank to CPUs", rw_mask_format(&slot->cpus));
    /* Where this is refused, as in many containers, first touch places pages locally anyway. */
    syscall(SYS_set_mempolicy,
            CPU_COUNT_S(SIZE, slot->mems.bits) == 1 ? MPOL_PREFERRED : MPOL_PREFERRED_MANY,
            slot->mems.bits, MAX_NUMA_NODES + 1);
}

RwMask rw_mask_of_cpuset(void)
{
    RwMask mask;
    memset(&mask, 0xff, SIZE);
    if (sched_setaffinity(0, SIZE, mask.bits) < 0 || sched_getaffinity(0, SIZE, mask.bits) < 0)
        rw_die("read", "the cpuset");
    return mask;
}

char *rw_mask_format(const RwMask *mask)
{
    char *text = "";
    for (size_t cpu = 0; cpu < MAX_CPUS; cpu++) {
        if (!CPU_ISSET_S(cpu, SIZE, mask->bits))
            continue;
        if (cpu == 0 || !CPU_ISSET_S(cpu - 1, SIZE, mask->bits))
            text = rw_format("%s%s%zu", text, *text != '\0' ? "," : "", cpu);
        else if (!CPU_ISSET_S(cpu + 1, SIZE, mask->bits))
            text = rw_format("%s-%zu", text, cpu);
    }
    return text;
}
