/* What a node's calibration says of its memory. */
#pragma once
#include "common/message.h"

static inline float rw_curve_peak_gbs(const Rw__Calibration__Curve *curve)
{
    float peak = 0;
    RW_EACH_FIELD (Rw__Calibration__Point, point, curve, points)
        peak = MAX(peak, point->gbs);
    return peak;
}
