#include "tools/seismic/picture.h"

#include <math.h>
#include <stdio.h>

/* The second derivative removes the broad glow along the waves' paths; depth makes up for their
 * spreading. */
static float sharpened(const float *image, int depth, int x, int z)
{
    const float *at = image + (size_t)x * depth + z;
    return z > 0 && z + 1 < depth ? (2 * at[0] - at[-1] - at[1]) * (float)(z * z) : 0;
}

bool picture_write(const char *path, const float *image, int width, int depth)
{
    float brightest = 1e-30F;
    for (int x = 0; x < width; x++)
        for (int z = 0; z < depth; z++)
            brightest = fmaxf(brightest, fabsf(sharpened(image, depth, x, z)));

    FILE *file = fopen(path, "wb");
    if (file == NULL)
        return false;
    fprintf(file, "P5\n%d %d\n255\n", width, depth);
    for (int z = 0; z < depth; z++)
        for (int x = 0; x < width; x++)
            putc((int)(128 + 127 * sharpened(image, depth, x, z) / brightest), file);
    bool written = !ferror(file);
    return fclose(file) == 0 && written;
}
