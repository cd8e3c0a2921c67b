/* An MPIJob that loses a node fails with that reason, or waits again if it asked to. */
#pragma once
#include "coordinator/kube/work.h"

/* What has become of a node in this change, such as "restarted"; NULL if its pods may run on. */
const char *rw_loss_fate(const json_t *before, const json_t *after);
void rw_loss_suffer(RwWork *work, const char *node, const char *fate);

/* For a job in trouble. A node that is merely silent may come back, and its ranks with it, so it
 * counts as lost only once a pod has been evicted or has failed. */
void rw_loss_blame_silent_node(RwWork *work);
