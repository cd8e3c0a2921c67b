/* Chooses a job's size: the one whose own finishing time, plus a price for the cores that it keeps
 * from others, is least. */
#pragma once
#include "coordinator/core/policy/demand.h"
#include "coordinator/core/policy/outlook.h"

enum {
    RW_MAX_OPTIONS = 24
};

typedef enum {
    RW_CHOSEN_BY_PRICE,
    RW_CHOSEN_FOR_BATCH,
    RW_CHOSEN_AS_TRIAL,
    RW_CHOSEN_AS_SHARE,
} RwChosenBy;

typedef struct {
    Rw__Decision__Option options[RW_MAX_OPTIONS]; /* smallest first */
    size_t n_options;
    size_t chosen;
    RwChosenBy chosen_by;
    RwPrice price;
    uint32_t crowded; /* free cores that others keep busy */
    bool capped;      /* by the owner's limit on cores */
    bool lacks_power; /* for a size that has the cores */
} RwSizing;

/* Lists sizes of up to `allowance` cores with their waits and run times. `wanted`, unless 0, is
 * among them. Fails if none fits on the nodes that are open. */
bool rw_sizing_list(RwSizing *sizing, const RwJob *job, const RwCluster *cluster,
                    const RwOutlook *outlook, int64_t allowance, uint32_t wanted);

/* Chooses by price; or, for a batch, the largest size that fits of up to `ranks`. */
void rw_sizing_choose(RwSizing *sizing, const RwJob *job, RwPrice price);
void rw_sizing_impose(RwSizing *sizing, uint32_t ranks);

/* For a job that can grow later, and so never waits for more than its smallest size: changes a
 * choice by price to the fastest size of up to `ranks` that starts within `patience`. */
void rw_sizing_take_share(RwSizing *sizing, uint32_t ranks, double patience);
/* Changes a choice by price to a size that is little known, might be better, and costs little. */
void rw_sizing_consider_trial(RwSizing *sizing, const RwJob *job, const RwCluster *cluster);

static inline const Rw__Decision__Option *rw_sizing_choice(const RwSizing *sizing)
{
    return &sizing->options[sizing->chosen];
}
