/* A disk in memory, as SQLite's default file layer. It can fail any operation, and lose power. */
#pragma once
#include "common/base.h"

typedef enum {
    DISK_ERROR, /* the operation fails */
    DISK_FULL,  /* it fails if it is a write, as do the next few */
    DISK_KILL,  /* it is the last that the process does */
    DISK_POWER, /* likewise, and what was not synced is kept, torn or lost */
    DISK_FAULTS
} DiskFault;

/* Starts with no file, and no fault to come. Borrows the dice. */
void disk_reset(GRand *dice);
/* The fault strikes the `count`th operation from now; with 0, none. */
void disk_plan(DiskFault fault, unsigned count);
/* Strikes between operations. */
void disk_strike(DiskFault fault);
uint64_t disk_operations(void);
uint64_t disk_strikes(DiskFault fault);

/* Whether the process counts as dead. Nothing that it does then may have any effect. */
bool disk_is_dead(void);
/* For the next process, once the database has been closed. */
void disk_revive(void);
