/* The ground that is surveyed. Positions run from 0 to 1, across and down; speeds are in m/s. */
#pragma once

typedef double (*Earth)(double across, double down);

/* Four layers, parted by a flat, a dipping and a folded reflector. */
double earth_true(double across, double down);
/* What is known before imaging: the same speeds, too blurred to reflect anything. */
double earth_smooth(double across, double down);
