#include "tools/seismic/shot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "tools/seismic/wave.h"

static const double SOURCE_HERTZ = 20;

enum {
    SURFACE = SPONGE,  /* the row of the source, and of a receiver in every column */
    STEPS_PER_ROW = 7, /* time for an echo from the bottom */
    STEPS_PER_SNAPSHOT = 6,
};

typedef struct {
    const Slab *slab;
    int source, steps;
    float *echoes;    /* by step and column */
    float *snapshots; /* fields */
} Shot;

static float ricker_wavelet(int step)
{
    double phase = pow(M_PI * (SOURCE_HERTZ * step * WAVE_STEP_SECONDS - 1), 2);
    return (float)((1 - 2 * phase) * exp(-phase));
}

static float *surface(const Wave *wave, int x)
{
    return slab_column(wave->slab, wave->now, x) + SURFACE;
}

static float *snapshot(const Shot *shot, int step)
{
    return shot->snapshots + step / STEPS_PER_SNAPSHOT * slab_field_size(shot->slab);
}

static void fire(const Shot *shot, Wave *wave, int step)
{
    int x = shot->source - shot->slab->first;
    wave_step(wave);
    if (x >= 0 && x < shot->slab->columns)
        *surface(wave, x) += ricker_wavelet(step);
}

/* Far receivers hear waves that ran along the layers, which would smear the image. */
static float receiver_weight(const Shot *shot, int x)
{
    float offset = (float)abs(shot->slab->first + x - shot->source) / (float)shot->slab->depth;
    return fmaxf(1 - 3 * offset * offset, 0);
}

/* The true earth stands in for a recording. Less the smooth one's direct wave, it holds echoes. */
static void forward_pass(Shot *shot)
{
    const Slab *slab = shot->slab;
    Wave real = wave_new(slab, earth_true), modelled = wave_new(slab, earth_smooth);
    for (int step = 0; step < shot->steps; step++) {
        float *echoes = shot->echoes + (size_t)step * slab->columns;
        fire(shot, &real, step);
        fire(shot, &modelled, step);
        for (int x = 0; x < slab->columns; x++)
            echoes[x] = (*surface(&real, x) - *surface(&modelled, x)) * receiver_weight(shot, x);
        if (step % STEPS_PER_SNAPSHOT == 0)
            memcpy(snapshot(shot, step), modelled.now, slab_field_size(slab) * sizeof(float));
    }
    wave_free(&real);
    wave_free(&modelled);
}

static void correlate(float *restrict image, const float *down, const float *up, size_t size)
{
    for (size_t i = 0; i < size; i++)
        image[i] += down[i] * up[i];
}

static void backward_pass(const Shot *shot, float *image)
{
    const Slab *slab = shot->slab;
    Wave wave = wave_new(slab, earth_smooth);
    for (int step = shot->steps - 1; step >= 0; step--) {
        const float *echoes = shot->echoes + (size_t)step * slab->columns;
        wave_step(&wave);
        for (int x = 0; x < slab->columns; x++)
            *surface(&wave, x) += echoes[x];
        if (step % STEPS_PER_SNAPSHOT == 0)
            correlate(image, snapshot(shot, step), wave.now, slab_field_size(slab));
    }
    wave_free(&wave);
}

void shot_migrate(const Slab *slab, int source, float *image)
{
    int steps = STEPS_PER_ROW * slab->depth;
    Shot shot = {slab, source, steps, floats_new((size_t)steps * slab->columns),
                 floats_new((steps / STEPS_PER_SNAPSHOT + 1) * slab_field_size(slab))};
    forward_pass(&shot);
    backward_pass(&shot, image);
    free(shot.echoes);
    free(shot.snapshots);
}
