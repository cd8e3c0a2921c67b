#include "tools/seismic/wave.h"

#include <math.h>
#include <stdlib.h>

static const double GRID_METRES = 10;

static double sponge(int at, int size)
{
    double inside = fmax(SPONGE - fmin(at, size - 1 - at), 0) / SPONGE;
    return 1 - 0.08 * inside * inside;
}

Wave wave_new(const Slab *slab, Earth earth)
{
    size_t size = slab_field_size(slab);
    Wave wave = {slab, floats_new(size), floats_new(size), floats_new(size), floats_new(size)};
    for (int x = 0; x < slab->columns; x++) {
        for (int z = 0; z < slab->depth; z++) {
            int across = slab->first + x;
            double speed = earth((double)across / slab->width, (double)z / slab->depth);
            slab_column(slab, wave.courant_squared, x)[z] =
                (float)pow(speed * WAVE_STEP_SECONDS / GRID_METRES, 2);
            slab_column(slab, wave.damping, x)[z] =
                (float)(sponge(across, slab->width) * sponge(z, slab->depth));
        }
    }
    return wave;
}

void wave_free(Wave *wave)
{
    free(wave->now);
    free(wave->before);
    free(wave->courant_squared);
    free(wave->damping);
}

/* The same sums in the same order wherever the column lies, so ranks cannot change a bit. */
static void step_column(float *restrict next, const float *now, const float *courant_squared,
                        const float *damping, int depth)
{
    for (int z = HALO; z < depth - HALO; z++) {
        float near = now[z - 1] + now[z + 1] + now[z - depth] + now[z + depth];
        float far = now[z - 2] + now[z + 2] + now[z - 2 * depth] + now[z + 2 * depth];
        float laplacian = 4.0F / 3 * near - 1.0F / 12 * far - 5 * now[z];
        next[z] = damping[z] * (2 * now[z] - damping[z] * next[z] + courant_squared[z] * laplacian);
    }
}

void wave_step(Wave *wave)
{
    const Slab *slab = wave->slab;
    float *next = wave->before;
    slab_exchange_halo(slab, wave->now);
    for (int x = 0; x < slab->columns; x++)
        step_column(slab_column(slab, next, x), slab_column(slab, wave->now, x),
                    slab_column(slab, wave->courant_squared, x),
                    slab_column(slab, wave->damping, x), slab->depth);
    wave->before = wave->now;
    wave->now = next;
}
