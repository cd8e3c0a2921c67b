/* Turns a migrated image into a picture. */
#pragma once
#include <stdbool.h>

/* Writes a PGM file from values given column after column. Sets errno on failure. */
bool picture_write(const char *path, const float *image, int width, int depth);
