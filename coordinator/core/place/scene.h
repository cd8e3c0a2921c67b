/* The cluster as one job finds it: the nodes that have room, the pace of their cores, and the load
 * on their memory. Lives for one decision. */
#pragma once
#include "coordinator/core/place/habits.h"

/* The memory of one domain. Bandwidth is in GB/s. */
typedef struct {
    double capacity;
    double others, own; /* what other programs use, and what our jobs want */
    uint32_t cores, own_cores;
    double sensitivity; /* summed over our jobs' cores */
    int64_t huge_pages; /* bytes not promised */
} RwBank;

typedef struct {
    const RwNode *node;
    uint32_t room;             /* in ranks */
    const RwCpuSet *free;      /* cores that none of our jobs holds */
    RwCpuSet *busy;            /* those of them that other programs keep busy; NULL if none */
    RwBank *banks;             /* by domain */
    double pace[RW_MAX_KINDS]; /* time for the same work; 1 on the cluster's fastest cores */
    double penalty;            /* settles which of two equally fast nodes is better */
    bool lacks_gpu;            /* for a job that wants to be near one */
    bool like_previous;        /* it offers just what the site before it does, which saves work */
} RwSite;

typedef struct {
    const Rw__Request *request;
    const RwCluster *cluster;
    RwAppetite appetite;
    RwSite *sites;
    uint32_t n_sites;
    RwBank *banks;
} RwScene;

/* For up to `ranks` ranks. `rooms` is as for rw_place. */
void rw_scene_init(RwScene *scene, const Rw__Request *request, uint32_t ranks,
                   const RwCluster *cluster, const uint32_t *rooms);
void rw_scene_clear(RwScene *scene);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwScene, rw_scene_clear)

/* The traits to choose a place by: on trial, those of a program bound by bandwidth. */
RwTraits rw_scene_traits(const RwScene *scene);
/* Whether the job may be spread, if it would ask this much of its memory when packed. */
bool rw_scene_wants_bandwidth(const RwScene *scene, double load);

/* Which cores a job may get: those within a range of pace, and perhaps busy ones. */
typedef struct {
    double fastest, slowest;
    bool with_busy;
} RwBand;

void rw_site_offer(const RwSite *site, RwBand band, RwCpuSet *cores);

/* What it does to memory to start a job on some more cores. */
typedef struct {
    double load;       /* the highest, as a fraction of capacity */
    double contention; /* the job's own factor */
    double harm;       /* the sum, over its neighbours' cores, of the fraction that they lose */
    double cores;
} RwStrain;

#define RW_NO_STRAIN ((RwStrain){.contention = 1})

void rw_strain_add(RwStrain *strain, const RwBank *bank, RwTraits traits, double cores);
void rw_strain_merge(RwStrain *strain, RwStrain more);
/* The job's contention, with the harm charged to it. */
double rw_strain_cost(RwStrain strain);
/* The same as a penalty, coarse enough that it does not undo tight packing over trifles. */
double rw_strain_penalty(RwStrain strain);
