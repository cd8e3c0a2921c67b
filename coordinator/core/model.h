/* The time model: how long a job will take at each size, learned from the runs before it. */
#pragma once
#include "common/message.h"

enum {
    RW_CURVE_POINTS = 8
};

typedef enum {
    RW_BASIS_GUESS,
    RW_BASIS_TIME_LIMIT,
    RW_BASIS_OTHER_INPUTS,
    RW_BASIS_SAME_INPUT,
} RwBasis;

/* Run times at a few sizes, in rising order of size. */
typedef struct {
    struct {
        uint32_t ranks;
        double seconds;
    } points[RW_CURVE_POINTS];
    uint32_t n_points;
    uint32_t preferred_ranks;
    RwBasis basis;
    uint32_t runs; /* how many it rests on */
} RwCurve;

double rw_curve_seconds(const RwCurve *curve, uint32_t ranks);

typedef struct RwModel RwModel;

RwModel *rw_model_new(void);
void rw_model_free(RwModel *model);

/* Takes the profile. */
void rw_model_restore(RwModel *model, Rw__Profile *profile);

/* Records a run that succeeded. Returns the app's profile, borrowed, or NULL if it has no name. */
const Rw__Profile *rw_model_learn(RwModel *model, const Rw__Request *request, uint32_t ranks,
                                  double seconds);

RwCurve rw_model_predict(const RwModel *model, const Rw__Request *request);
