/* Each rank prints a JSON line of what the kernel says about it. Then, given the name of a file,
 * it waits until that exists, and exits with the status that follows the name, if any. */
#include <mpi.h>
#include <numaif.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    PAGES = 256
};

static void print_status_field(const char *key, const char *name)
{
    char line[4096];
    FILE *status = fopen("/proc/self/status", "r");
    while (status != NULL && fgets(line, sizeof line, status) != NULL)
        if (strncmp(line, name, strlen(name)) == 0)
            printf(", \"%s\": \"%s\"", key, strtok(line + strlen(name), "\t\n"));
    if (status != NULL)
        fclose(status);
}

/* The NUMA nodes that fresh pages land on, as a bit mask. */
static unsigned long touch_pages(void)
{
    static char memory[PAGES][4096];
    unsigned long nodes = 0;
    for (int page = 1; page < PAGES; page++) { /* the first may share a page with other data */
        int node;
        memory[page][0] = 1;
        if (get_mempolicy(&node, NULL, 0, memory[page], MPOL_F_NODE | MPOL_F_ADDR) == 0)
            nodes |= 1UL << node;
    }
    return nodes;
}

int main(int argc, char **argv)
{
    static char buffer[BUFSIZ];
    int rank, ranks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    printf("{\"rank\": %d, \"ranks\": %d, \"pid\": %d, \"page_nodes\": %lu", rank, ranks, getpid(),
           touch_pages());
    print_status_field("cpus", "Cpus_allowed_list:");
    print_status_field("mems", "Mems_allowed_list:");
    puts("}");
    fflush(stdout);

    while (argc > 1 && access(argv[1], F_OK) != 0)
        usleep(20000);
    MPI_Finalize();
    return argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
}
