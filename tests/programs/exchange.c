/* exchange ROUNDS BYTES: each rank sends BYTES to the next, ROUNDS times. Rank 0 prints the
 * nanoseconds of processor time that a round took. Then come calls that are valid MPI, and that
 * Open MPI's monitoring of collectives and windows has to survive. */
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

static void exchange_nothing_in_place(int size)
{
    int *zeros = calloc(size, sizeof *zeros), unused;
    MPI_Alltoallv(MPI_IN_PLACE, NULL, NULL, MPI_DATATYPE_NULL, &unused, zeros, zeros, MPI_INT,
                  MPI_COMM_WORLD);
    free(zeros);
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
    char *buffer = calloc(2, bytes + 1);

    double start = thread_nanoseconds();
    for (int round = 0; round < rounds; round++)
        MPI_Sendrecv(buffer, bytes, MPI_BYTE, (rank + 1) % size, 0, buffer + bytes, bytes, MPI_BYTE,
                     (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 0)
        printf("%.1f\n", (thread_nanoseconds() - start) / rounds);

    exchange_nothing_in_place(size);
    share_memory();
    free(buffer);
    return MPI_Finalize();
}
