/* Infers an app's traits from how its run times, and its neighbours', change with the load on their
 * memory. Counters add to that evidence where a node has them. */
#pragma once
#include "coordinator/core/model/model.h"
#include "coordinator/core/place/factors.h"

enum {
    RW_MAX_ENCOUNTERS = 16
};

/* Sets the traits to their posterior mean, with those of all other apps held as they are. */
void rw_inference_update(const RwModel *model, Rw__Habits *habits);

/* NULL if the app has none. */
static inline Rw__Habits *rw_habits_of(const RwModel *model, const char *app)
{
    const Rw__Profile *profile = rw_model_profile(model, app);
    return profile != NULL ? profile->habits : NULL;
}

static inline RwTraits rw_traits_of(const Rw__Habits *habits)
{
    return (RwTraits){habits->appetite, habits->sensitivity, habits->crowding};
}
