#include "tools/seismic/earth.h"

#include <math.h>

static double speed(double across, double down, double blur)
{
    const double reflectors[] = {
        0.35,
        0.45 + 0.12 * across,
        0.76 - 0.08 * exp(-pow((across - 0.5) / 0.15, 2)),
    };
    double total = 2000;
    for (int i = 0; i < 3; i++)
        total += 400 * (1 + tanh((down - reflectors[i]) / blur)) / 2;
    return total;
}

double earth_true(double across, double down)
{
    return speed(across, down, 1e-6);
}

double earth_smooth(double across, double down)
{
    return speed(across, down, 0.05);
}
