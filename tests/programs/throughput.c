/* Times messages between two ranks, and a file in the current directory. Prints seconds as JSON. */
#include <fcntl.h>
#include <mpi.h>
#include <stdalign.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    BLOCK = 4 << 20,
    BLOCKS = 8
};

static alignas(4096) char block[BLOCK];

static double time_round_trips(int rank, int size, int count)
{
    double start = 0;
    for (int trip = -count / 10; trip < count; trip++) { /* the first few warm up */
        if (trip == 0)
            start = MPI_Wtime();
        if (rank == 0)
            MPI_Send(block, size, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        MPI_Recv(block, size, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (rank == 1)
            MPI_Send(block, size, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    return MPI_Wtime() - start;
}

static void require(int done)
{
    if (!done) {
        perror("throughput");
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

/* Both reach the disk: writes are flushed, and then dropped from the page cache. */
static void time_file(void)
{
    int file = open("throughput.dat", O_RDWR | O_CREAT | O_TRUNC, 0600);
    double start = MPI_Wtime();
    for (int i = 0; i < BLOCKS; i++)
        require(write(file, block, BLOCK) == BLOCK);
    require(fsync(file) == 0);
    printf(", \"write\": %g", MPI_Wtime() - start);

    posix_fadvise(file, 0, 0, POSIX_FADV_DONTNEED);
    start = MPI_Wtime();
    for (int i = 0; i < BLOCKS; i++)
        require(pread(file, block, BLOCK, (off_t)i * BLOCK) == BLOCK);
    printf(", \"read\": %g", MPI_Wtime() - start);
    close(file);
    unlink("throughput.dat");
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    memset(block, 'x', sizeof block);
    int trips = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 50;
    double small = time_round_trips(rank, 8, 1000 * trips);
    double large = time_round_trips(rank, BLOCK, trips);
    if (rank == 0) {
        printf("{\"small\": %g, \"large\": %g", small, large);
        time_file();
        puts("}");
    }
    MPI_Finalize();
    return 0;
}
