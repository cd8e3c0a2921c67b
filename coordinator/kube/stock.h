/* Tells the core what each node has left for us and which pods it welcomes, and tells the agents
 * which pods to pin. Changes are noted as they come, and worked through at a flush. */
#pragma once
#include "coordinator/core/core.h"
#include "coordinator/kube/mirror.h"
#include "coordinator/kube/welcome.h"

typedef struct RwStock RwStock;

RwStock *rw_stock_new(RwCore *core, const RwMirror *mirror);
/* Release every interest first. */
void rw_stock_free(RwStock *stock);

void rw_stock_notice(RwStock *stock, RwMirrorKind kind, const json_t *before, const json_t *after);
void rw_stock_notice_join(RwStock *stock, const RwNode *node);
/* For when the job takes up or gives back its allocation, and so its pods count differently. */
void rw_stock_notice_job(RwStock *stock, const RwJob *job);
/* Returns whether the core has changed. */
bool rw_stock_flush(RwStock *stock, double now);

/* Keeps the nodes informed about one kind of pod. Jobs with the same rules share it. */
typedef struct RwInterest RwInterest;
RwInterest *rw_stock_follow(RwStock *stock, const Rw__Pods__Kind *kind, const RwRules *rules);
void rw_interest_release(RwInterest *interest);
/* For a node that turned such a pod away for a reason that we cannot see. */
void rw_interest_shun(RwInterest *interest, const char *node, double until);

/* The most threads that a core has on the nodes that suit the pod; 0 if none does. */
uint32_t rw_stock_threads(const RwStock *stock, const json_t *pod);

/* Appends the job's pods that are to be pinned on a node. */
void rw_stock_list_pods(const RwStock *stock, const RwJob *job, const char *node, Rw__Task *task);
/* As Assignment.shared_threads. */
double rw_stock_shared_threads(const RwStock *stock, const RwNode *node);
