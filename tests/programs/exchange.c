/* exchange ROUNDS BYTES: each rank sends BYTES to the next, ROUNDS times. Rank 0 prints the
 * nanoseconds of processor time that a round took. Then come calls that are valid MPI, and that
 * crash under Open MPI 4.1's monitoring of collectives and windows. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double thread_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void greet_neighbours(int next, int previous)
{
    MPI_Comm ring;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &previous, (int[]){1}, 1, &next, (int[]){1},
                                   MPI_INFO_NULL, 0, &ring);
    MPI_Neighbor_alltoall((int[]){0}, 1, MPI_INT, (int[]){0}, 1, MPI_INT, ring);
    MPI_Comm_free(&ring);
}

static void join_halves(int rank)
{
    MPI_Comm half, both;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &both);
    MPI_Allreduce(&rank, (int[]){0}, 1, MPI_INT, MPI_SUM, both);
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}

static void share_memory(void)
{
    MPI_Win window;
    MPI_Aint bytes;
    int unit, *base;
    MPI_Win_allocate_shared(sizeof *base, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &base, &window);
    MPI_Win_shared_query(window, 0, &bytes, &unit, &base);
    MPI_Win_free(&window);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int rounds = (int)strtol(argv[1], NULL, 10), bytes = (int)strtol(argv[2], NULL, 10);
    int next = (rank + 1) % size, previous = (rank + size - 1) % size;
    char *buffer = calloc(2, bytes + 1);

    double start = thread_nanoseconds();
    for (int round = 0; round < rounds; round++)
        MPI_Sendrecv(buffer, bytes, MPI_BYTE, next, 0, buffer + bytes, bytes, MPI_BYTE, previous, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0)
        printf("%.1f\n", (thread_nanoseconds() - start) / rounds);

    greet_neighbours(next, previous);
    if (size > 1)
        join_halves(rank);
    share_memory();
    free(buffer);
    return MPI_Finalize();
}
