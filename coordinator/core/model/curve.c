#include "coordinator/core/model/curve.h"

#include <math.h>

/* Until runs say otherwise: Amdahl's law, with this share of the time at the preferred size spent
 * in parallel. Doubling that size then gives a speed-up of 1.6. */
static const double PRIOR_PARALLEL = 0.75;

static double prior_shape(const RwCurve *curve, uint32_t ranks)
{
    return 1 - PRIOR_PARALLEL + PRIOR_PARALLEL * curve->preferred_ranks / ranks;
}

/* Straight between points, on logarithmic axes. */
static RwCurvePoint point_at(const RwCurve *curve, uint32_t ranks)
{
    const RwCurvePoint *low = curve->points, *last = &curve->points[curve->n_points - 1];
    while (low < last && low[1].ranks <= ranks)
        low++;
    if (ranks <= low->ranks || low == last)
        return *low;
    float along =
        logf((float)ranks / (float)low->ranks) / logf((float)low[1].ranks / (float)low->ranks);
    return (RwCurvePoint){ranks, low->log_seconds + along * (low[1].log_seconds - low->log_seconds),
                          low->doubt + along * (low[1].doubt - low->doubt)};
}

double rw_curve_seconds(const RwCurve *curve, uint32_t ranks)
{
    if (curve->n_points == 0)
        return curve->seconds * prior_shape(curve, ranks);
    RwCurvePoint point = point_at(curve, ranks);
    double seconds = expf(point.log_seconds);
    return point.ranks == ranks
               ? seconds
               : seconds * prior_shape(curve, ranks) / prior_shape(curve, point.ranks);
}

double rw_curve_doubt(const RwCurve *curve, uint32_t ranks)
{
    return curve->n_points > 0 ? point_at(curve, ranks).doubt : 0;
}

double rw_curve_spread(const RwCurve *curve, uint32_t ranks)
{
    return hypot(rw_curve_doubt(curve, ranks), curve->scatter);
}

double rw_curve_memory(const RwCurve *curve, uint32_t ranks)
{
    return curve->memory_fixed + (double)curve->memory_divided / ranks;
}
