/* Where Kubeflow's own controller is at work.
 *
 * Anybody can name a Deployment after it. So one counts for its own namespace, and for the others
 * only once the API server says that its account may update every MPIJob's status. */
#pragma once
#include "common/kube/kube.h"

typedef struct RwOperators RwOperators;

/* `checked` runs after each answer of the API server. */
RwOperators *rw_operators_new(RwKube *kube, void (*checked)(json_t *deployment, void *data),
                              void *data);
void rw_operators_free(RwOperators *operators);

/* A Deployment has changed, as for RwKubeWatchHandler. */
void rw_operators_notice(RwOperators *operators, const json_t *before, json_t *after);

/* Whether no answer is awaited. */
bool rw_operators_are_known(const RwOperators *operators);
bool rw_operators_cover(const RwOperators *operators, const char *space);
/* Those that cover all namespaces count twice. */
guint rw_operators_count(const RwOperators *operators);
