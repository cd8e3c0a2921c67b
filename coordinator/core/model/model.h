/* The time model: how long a job will take at each size, learned from the runs before it. */
#pragma once
#include "common/message.h"
#include "coordinator/core/model/curve.h"

typedef struct RwModel RwModel;

RwModel *rw_model_new(void);
void rw_model_free(RwModel *model);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwModel, rw_model_free)

/* Takes the profile. */
void rw_model_restore(RwModel *model, Rw__Profile *profile);

/* Records a copy of a run that succeeded, and returns the app's profile. Here and below, a profile
 * is borrowed, and stays at its address for the life of the model. */
Rw__Profile *rw_model_learn(RwModel *model, const char *app, const Rw__Profile__Run *run);
/* Returns the profile, now empty, or NULL if nothing was known. */
Rw__Profile *rw_model_forget(RwModel *model, const char *app);

/* NULL if the app has no runs. */
Rw__Profile *rw_model_profile(const RwModel *model, const char *app);
/* The profiles that have runs, by name. The array is the caller's. */
GPtrArray *rw_model_list(const RwModel *model);

/* Rises by the number of runs that are learned or forgotten of the app; with NULL, whenever any is.
 */
uint64_t rw_model_version(const RwModel *model, const char *app);

/* Of the request this reads app, input, the three rank counts, which must be set, and time_limit.
 */
RwCurve rw_model_predict(const RwModel *model, const Rw__Request *request);
