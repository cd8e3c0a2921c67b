#include "coordinator/core/model/pace.h"

static size_t first_not_below(const RwPaces *paces, uint32_t ranks)
{
    size_t i = 0;
    while (i < paces->count && paces->at[i].ranks < ranks)
        i++;
    return i;
}

static void drop(RwPaces *paces, size_t i)
{
    memmove(&paces->at[i], &paces->at[i + 1], (--paces->count - i) * sizeof(RwPace));
}

void rw_paces_note(RwPaces *paces, RwPace pace)
{
    size_t i = first_not_below(paces, pace.ranks);
    if (i < paces->count && paces->at[i].ranks == pace.ranks)
        drop(paces, i);
    else if (paces->count == RW_MAX_PACES)
        drop(paces, i > RW_MAX_PACES / 2 ? 0 : RW_MAX_PACES - 1);
    i = first_not_below(paces, pace.ranks);
    memmove(&paces->at[i + 1], &paces->at[i], (paces->count++ - i) * sizeof(RwPace));
    paces->at[i] = pace;
}

/* Amdahl's law through two paces. */
static double through(RwPace low, RwPace high, uint32_t ranks)
{
    double along = (1.0 / low.ranks - 1.0 / ranks) / (1.0 / low.ranks - 1.0 / high.ranks);
    return low.seconds + along * (high.seconds - low.seconds);
}

double rw_paces_seconds(const RwPaces *paces, const RwCurve *curve, uint32_t ranks)
{
    if (paces->count == 0)
        return rw_curve_seconds(curve, ranks);
    size_t above = first_not_below(paces, ranks);
    if (above > 0 && above < paces->count)
        return through(paces->at[above - 1], paces->at[above], ranks);

    RwPace nearest = paces->at[above > 0 ? above - 1 : 0];
    double seconds =
        nearest.seconds * rw_curve_seconds(curve, ranks) / rw_curve_seconds(curve, nearest.ranks);
    /* A job that gained little from its last step up is not expected to gain more from the next. */
    if (above > 1)
        return MAX(seconds, through(paces->at[above - 2], nearest, ranks));
    return seconds;
}
