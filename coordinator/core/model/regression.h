/* Infers a scaling curve from a few run times, which may be of different inputs.
 *
 * The logarithm of a run time is the sum of a shape, a level for the input, and a smooth departure
 * from the shape. The shapes are a fixed family: Amdahl's law, plus an overhead that grows with the
 * ranks. Levels and departures are a Gaussian process. The answer averages the shapes by how well
 * each explains the runs, so it follows the data where there are some, and stays physical beyond.
 */
#pragma once
#include "coordinator/core/model/curve.h"

enum {
    RW_MAX_OBSERVATIONS = 20
};

/* The mean of some runs of one input at one size. */
typedef struct {
    uint32_t input; /* any number; 0 is the input to predict for */
    double size;    /* ranks over the input's preferred size */
    double hint;    /* the logarithm of its time limit over that of input 0, or 0 */
    double log_seconds;
    double variance;
} RwObservation;

/* Fills in the curve's points, whose ranks must be set. */
void rw_regress(RwCurve *curve, const RwObservation *observations, size_t count);
