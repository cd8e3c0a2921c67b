/* What is expected of one job at each size: its run time, how sure that is, and its memory. */
#pragma once
#include "common/base.h"

enum {
    RW_CURVE_POINTS = 12
};

typedef enum {
    RW_BASIS_GUESS,
    RW_BASIS_TIME_LIMIT,
    RW_BASIS_OTHER_INPUTS,
    RW_BASIS_SAME_INPUT,
} RwBasis;

typedef struct {
    uint32_t ranks;
    float log_seconds;
    float doubt; /* the standard deviation of log_seconds */
} RwCurvePoint;

typedef struct {
    RwBasis basis;
    uint32_t runs; /* how many it rests on */
    uint32_t preferred_ranks;
    double seconds; /* at the preferred size */
    /* In rising order of size. With none, the curve has the shape that we assume of any code. */
    RwCurvePoint points[RW_CURVE_POINTS];
    uint32_t n_points;
    float scatter;                      /* of one run around the curve, like `doubt` */
    float memory_fixed, memory_divided; /* bytes: in every rank, and shared out among them */
} RwCurve;

/* Whether runs that look the same differ so much that comparing two says little. */
static inline bool rw_curve_is_erratic(const RwCurve *curve)
{
    return curve->scatter > 0.35F;
}

double rw_curve_seconds(const RwCurve *curve, uint32_t ranks);
/* How far off the curve may be: the standard deviation of the logarithm, or 0 if nothing was
 * learned. The spread is that of one run, and so includes chance. */
double rw_curve_doubt(const RwCurve *curve, uint32_t ranks);
double rw_curve_spread(const RwCurve *curve, uint32_t ranks);
/* The peak of the largest rank, in bytes; 0 if unknown. */
double rw_curve_memory(const RwCurve *curve, uint32_t ranks);
