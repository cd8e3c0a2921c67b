/* One rank's part of a 2-D grid: whole columns, with a halo of its neighbours' on each side. */
#pragma once
#include <mpi.h>
#include <stddef.h>

enum {
    HALO = 2 /* the reach of the stencil */
};

typedef struct {
    MPI_Comm world;
    int rank, ranks;
    int width, depth;   /* of the whole grid */
    int first, columns; /* ours */
} Slab;

/* Needs HALO columns for each rank. */
Slab slab_of(MPI_Comm world, int width, int depth);

/* Zeroes. Ends the job if there is no memory. */
float *floats_new(size_t count);

/* A field has a value for each of our points and the halo's, column after column. */
size_t slab_field_size(const Slab *slab);

/* `x` counts from our first column. */
static inline float *slab_column(const Slab *slab, float *field, int x)
{
    return field + (size_t)(x + HALO) * slab->depth;
}

void slab_exchange_halo(const Slab *slab, float *field);

/* The whole grid, column after column, on rank 0; NULL on the others. */
float *slab_gather(const Slab *slab, float *field);
