/* The acoustic wave equation by finite differences: second order in time, fourth in space. */
#pragma once
#include "tools/seismic/earth.h"
#include "tools/seismic/slab.h"

enum {
    SPONGE = 20 /* points along each edge that soak up what would come back from it */
};

#define WAVE_STEP_SECONDS 0.0015

typedef struct {
    const Slab *slab;
    float *now, *before; /* pressure */
    float *courant_squared, *damping;
} Wave;

/* At rest. */
Wave wave_new(const Slab *slab, Earth earth);
void wave_free(Wave *wave);

void wave_step(Wave *wave);
