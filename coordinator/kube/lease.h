/* The coordinator's epoch, kept in a Lease so that it rises even when the database is lost. The
 * newest coordinator takes the Lease at once, and any older one that sees this stops. */
#pragma once
#include "common/kube/watch.h"

/* Raises *epoch above that of every earlier holder. Runs the main context until that is stored. */
RwKubeWatch *rw_lease_take(RwKube *kube, uint64_t *epoch, GError **error);
