/* Reads an app's earlier runs for what they say about one more job. */
#pragma once
#include "common/message.h"
#include "coordinator/core/model/curve.h"

/* The profile must have a run. The curve has points over the request's range of sizes. */
RwCurve rw_history_predict(const Rw__Profile *profile, const Rw__Request *request);

/* Makes room in a profile that has grown too long, giving up repeated runs before the only run at
 * some size. */
void rw_history_trim(Rw__Profile *profile);
