/* The users or namespaces that share the cluster: what each may have, and what it has had. */
#pragma once
#include "common/base.h"

/* Lives as long as its table. */
typedef struct {
    char *name;
    double share;      /* its weight beside the others */
    int64_t max_cores; /* at any one time; INT64_MAX for no limit */

    int64_t cores;     /* held now */
    uint32_t jobs;     /* running and queued */
    double usual_jobs; /* how many it tends to have when it submits another */
    double usage, usage_time;
    GSequence *line;    /* of RwJob: the queue's */
    double queued_work; /* of that line, in core-seconds */
} RwOwner;

typedef struct RwOwners RwOwners;

RwOwners *rw_owners_new(void);
void rw_owners_free(RwOwners *owners);

/* Adds the owner if it is new. */
RwOwner *rw_owners_get(RwOwners *owners, const char *name);

/* Both are lists, or NULL. In `cores`, "64,alice=128" limits alice to 128 and everyone else to 64.
 * In `shares`, "alice=2" gives her twice the share of the others. */
bool rw_owners_configure(RwOwners *owners, const char *cores, const char *shares, GError **error);

/* Core-seconds, which count for less as time passes. A charge may be negative: a refund. */
double rw_owner_usage(const RwOwner *owner, double now);
void rw_owner_charge(RwOwner *owner, double core_seconds, double when, double now);

/* How many more cores it may take. */
static inline int64_t rw_owner_allowance(const RwOwner *owner)
{
    return MAX(owner->max_cores - owner->cores, 0);
}
