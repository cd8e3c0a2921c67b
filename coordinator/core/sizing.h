/* Chooses a job's size: the one whose own finishing time, plus a price for the cores that it keeps
 * from others, is least. */
#pragma once
#include "coordinator/core/outlook.h"

enum {
    RW_MAX_OPTIONS = 24
};

/* Who else wants cores. */
typedef struct {
    uint32_t queued; /* other than the job in question */
    uint32_t running;
    double usual; /* running and queued jobs, averaged over a day */
} RwDemand;

typedef struct {
    Rw__Decision__Option options[RW_MAX_OPTIONS]; /* smallest first */
    size_t n_options;
    size_t chosen;
    RwDemand demand;
    uint32_t most;    /* the ranks that the idle cluster could take */
    uint32_t crowded; /* free cores that others keep busy */
    bool put_off;     /* by the reservation */
} RwSizing;

/* Fails if no size fits on the nodes that are online. */
bool rw_sizing_choose(RwSizing *sizing, const RwJob *job, const RwCluster *cluster,
                      const RwOutlook *outlook, RwDemand demand);

static inline const Rw__Decision__Option *rw_sizing_choice(const RwSizing *sizing)
{
    return &sizing->options[sizing->chosen];
}
