/* Shows a cluster autoscaler the nodes that a waiting job lacks.
 *
 * Autoscalers go by pending pods, and a job gets none until all have room. So stand-ins for the
 * missing ones are made in our own namespace, which no present node may take. They run our image,
 * and end at once on the node that comes for them. */
#pragma once
#include "coordinator/kube/shape.h"
#include "coordinator/kube/work.h"

/* For a job in the queue. It has stand-ins only while even the idle cluster could not hold it. */
void rw_shortfall_show(RwWork *work, const RwShape *shape);
void rw_shortfall_withdraw(RwWork *work);

/* A pod like `model` that requests `amounts`, in the namespace and image of `self`, our own pod. */
json_t *rw_shortfall_stand_in(const json_t *model, json_t *amounts, const json_t *self,
                              const GPtrArray *nodes, const char *tag);
