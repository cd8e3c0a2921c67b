/* Checks a request, and settles what it leaves open. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

/* Fills in the defaults. Fails with RW_ERROR_INVALID, naming the field, or with
 * RW_ERROR_NEVER_FITS if even the idle cluster could not run the job. */
bool rw_admit(Rw__Request *request, const RwCluster *cluster, GError **error);

/* Checks runs that a user brings from elsewhere. */
bool rw_admit_profile(const Rw__Profile *profile, GError **error);
bool rw_admit_priority(int32_t priority, GError **error);
