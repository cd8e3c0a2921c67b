#include "tools/seismic/slab.h"

#include <rankwise.h>
#include <stdio.h>
#include <stdlib.h>

static int first_column(const Slab *slab, int rank)
{
    return (int)rankwise_block_start(slab->width, rank, slab->ranks);
}

Slab slab_of(MPI_Comm world, int width, int depth)
{
    Slab slab = {world, .width = width, .depth = depth};
    MPI_Comm_rank(world, &slab.rank);
    MPI_Comm_size(world, &slab.ranks);
    slab.first = first_column(&slab, slab.rank);
    slab.columns = first_column(&slab, slab.rank + 1) - slab.first;
    return slab;
}

float *floats_new(size_t count)
{
    float *values = calloc(count, sizeof *values);
    if (values == NULL) {
        fprintf(stderr, "rankwise-seismic: out of memory; use more nodes or a smaller --width\n");
        MPI_Abort(MPI_COMM_WORLD, 1);
        abort();
    }
    return values;
}

size_t slab_field_size(const Slab *slab)
{
    return (size_t)(slab->columns + 2 * HALO) * slab->depth;
}

void slab_exchange_halo(const Slab *slab, float *field)
{
    int left = slab->rank > 0 ? slab->rank - 1 : MPI_PROC_NULL;
    int right = slab->rank + 1 < slab->ranks ? slab->rank + 1 : MPI_PROC_NULL;
    int count = HALO * slab->depth;
    MPI_Sendrecv(slab_column(slab, field, 0), count, MPI_FLOAT, left, 0,
                 slab_column(slab, field, slab->columns), count, MPI_FLOAT, right, 0, slab->world,
                 MPI_STATUS_IGNORE);
    MPI_Sendrecv(slab_column(slab, field, slab->columns - HALO), count, MPI_FLOAT, right, 1,
                 slab_column(slab, field, -HALO), count, MPI_FLOAT, left, 1, slab->world,
                 MPI_STATUS_IGNORE);
}

float *slab_gather(const Slab *slab, float *field)
{
    int counts[slab->ranks], offsets[slab->ranks];
    for (int rank = 0; rank < slab->ranks; rank++) {
        offsets[rank] = first_column(slab, rank) * slab->depth;
        counts[rank] = first_column(slab, rank + 1) * slab->depth - offsets[rank];
    }
    float *whole = slab->rank == 0 ? floats_new((size_t)slab->width * slab->depth) : NULL;
    MPI_Gatherv(slab_column(slab, field, 0), counts[slab->rank], MPI_FLOAT, whole, counts, offsets,
                MPI_FLOAT, 0, slab->world);
    return whole;
}
