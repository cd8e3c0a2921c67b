/* A map says where ranks run. Its file has a line "RANK CPUS MEMS" for each, in rising order. */
#pragma once
#include <sched.h>

#include "tools/shim/shim.h"

/* Of CPUs or NUMA nodes. */
typedef struct {
    cpu_set_t bits[8];
} RwMask;

typedef struct {
    unsigned long rank;
    RwMask cpus, mems;
} RwSlot;

typedef struct {
    RwSlot *slots;
    size_t count;
} RwMap;

RwMap rw_map_read(const char *path);
/* Changes the text, whose lines may also end in semicolons. */
RwMap rw_map_parse(char *text);
/* The union of `count` slots. */
RwSlot rw_slots_merge(const RwSlot *slots, size_t count);

/* Binds this process, and so the program that it becomes. */
void rw_slot_bind(const RwSlot *slot);

/* Lifts this process's own affinity, and returns the CPUs that its cpuset then leaves it. */
RwMask rw_mask_of_cpuset(void);
/* In list syntax. */
char *rw_mask_format(const RwMask *mask);
