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
    GSequence *line; /* of RwJob: the queue's */
} RwOwner;

typedef struct RwOwners RwOwners;

RwOwners *rw_owners_new(void);
void rw_owners_free(RwOwners *owners);

/* Adds the owner if it is new. */
RwOwner *rw_owners_get(RwOwners *owners, const char *name);

/* "alice=64" sets one owner's limit, and "64" that of all who have none of their own. */
bool rw_owners_set_cores(RwOwners *owners, const char *setting, GError **error);
/* "alice=2" gives an owner twice the share of the others. */
bool rw_owners_set_share(RwOwners *owners, const char *setting, GError **error);

/* Core-seconds, which count for less as time passes. A charge may be negative: a refund. */
double rw_owner_usage(const RwOwner *owner, double now);
void rw_owner_charge(RwOwner *owner, double core_seconds, double when, double now);

/* How many more cores it may take. */
static inline int64_t rw_owner_allowance(const RwOwner *owner)
{
    return MAX(owner->max_cores - owner->cores, 0);
}
