/* Reverse time migration of one shot. A reflector lies where the wave from the source and its
 * echoes, played backwards from the receivers, are at the same time. */
#pragma once
#include "tools/seismic/slab.h"

/* Adds what a source in this column of the whole grid reveals to `image`, a field. */
void shot_migrate(const Slab *slab, int source, float *image);
