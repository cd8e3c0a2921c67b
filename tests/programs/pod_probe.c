/* The program of the test bed's MPI images. Each rank prints a line of JSON that says where it runs
 * and when MPI_Init returned. `probe FILE` then holds its cores until rank 0 sees that file. */
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void format_cpus(char *text, size_t size)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    size_t length = 0;
    for (int cpu = 0; cpu < CPU_SETSIZE && length < size; cpu++)
        if (CPU_ISSET(cpu, &cpus))
            length +=
                (size_t)snprintf(text + length, size - length, "%s%d", length ? "," : "", cpu);
}

/* Without spinning, as a blocking call would. */
static void hold_until(const char *path, int rank)
{
    const struct timespec pause = {.tv_nsec = 50000000};
    while (rank == 0 && access(path, F_OK) != 0)
        nanosleep(&pause, NULL);
    MPI_Request barrier;
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    for (int done = 0; MPI_Test(&barrier, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;)
        nanosleep(&pause, NULL);
}

int main(int argc, char **argv)
{
    int rank, size;
    struct timespec now;
    char host[256], cpus[4096];
    MPI_Init(&argc, &argv);
    clock_gettime(CLOCK_REALTIME, &now);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    gethostname(host, sizeof host);
    format_cpus(cpus, sizeof cpus);
    printf("{\"rank\": %d, \"size\": %d, \"host\": \"%s\", \"cpus\": [%s], \"time\": %.3f, "
           "\"threads\": \"%s\"}\n",
           rank, size, host, cpus, (double)now.tv_sec + (double)now.tv_nsec / 1e9,
           getenv("OMP_NUM_THREADS") ?: "");
    fflush(stdout);
    if (argc > 1)
        hold_until(argv[1], rank);
    MPI_Finalize();
    return 0;
}
