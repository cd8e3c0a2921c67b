/* What holds.c and holds_forecast.c share. */
#pragma once
#include "coordinator/core/queue/holds.h"

/* A predicted time, which is INFINITY if there is no telling. */
typedef struct {
    double time;
    bool guessed;
} Moment;

/* The jobs of one owner that share a batch name. */
typedef struct {
    char *key;
    guint references;
    /* Counted afresh by each review. The last two cover only the jobs that it has passed so far,
     * so a job never waits for a later one, and no cycle can form. */
    guint under_way;
    guint unfinished;
    const RwJob *failed;
} Batch;

/* A job that is in a batch or has a condition. */
typedef struct {
    RwJob *job;
    GList link;
    Batch *batch, *awaited; /* either may be NULL */
    bool kept;
    size_t passed; /* so many of its `after` are known to have succeeded */
    guint awaited_left;
    Moment end;   /* by the last forecast */
    bool guessed; /* whether its start rests on a guess */
} Member;

struct RwHolds {
    GHashTable *jobs;
    GHashTable *batches; /* key -> Batch */
    GHashTable *members; /* RwJob -> Member */
    /* Of Member. Any job comes after those that it may wait for, except one that is here only
     * because a user held it. */
    GQueue order;
    size_t kept;
    double forecast_expires; /* 0 after any change */
};
