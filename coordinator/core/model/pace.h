/* How long a whole run of one job would take at the sizes where its progress has been measured. */
#pragma once
#include "coordinator/core/model/curve.h"

enum {
    RW_MAX_PACES = 8
};

typedef struct {
    uint32_t ranks;
    double seconds;
} RwPace;

/* Zero it to begin. */
typedef struct {
    RwPace at[RW_MAX_PACES]; /* in rising order of size */
    size_t count;
} RwPaces;

/* Replaces what was known of that size. When there is no room, the furthest size is dropped. */
void rw_paces_note(RwPaces *paces, RwPace pace);
/* What the curve says, put right by what was measured. */
double rw_paces_seconds(const RwPaces *paces, const RwCurve *curve, uint32_t ranks);
