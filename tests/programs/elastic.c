/* elastic ITEMS GATE: holds a block-distributed array of 8-byte items, through any resizes, until
 * the file GATE exists. Each rank prints a JSON line when it starts its work, and rank 0 ends with
 * the number of wrong items. ITEMS may be @FILE, to be read from there. */
#include <inttypes.h>
#include <rankwise.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int64_t read_count(const char *word)
{
    char text[32] = "";
    FILE *file = *word == '@' ? fopen(word + 1, "r") : NULL;
    if (file != NULL && fgets(text, sizeof text, file) != NULL)
        word = text;
    if (file != NULL)
        fclose(file);
    return strtoll(word, NULL, 10);
}

static void introduce(int rank, int ranks)
{
    cpu_set_t cpus;
    sched_getaffinity(0, sizeof cpus, &cpus);
    printf("{\"rank\": %d, \"ranks\": %d, \"told\": %s, \"pid\": %d, \"cpus\": [", rank, ranks,
           getenv("RANKWISE_RANKS") ?: "0", getpid());
    for (int cpu = 0, count = 0; cpu < CPU_SETSIZE; cpu++)
        if (CPU_ISSET(cpu, &cpus))
            printf("%s%d", count++ > 0 ? ", " : "", cpu);
    puts("]}");
    fflush(stdout);
}

/* By hand, over the bridge. Returns the count of worlds so far. */
static int hand_on(int worlds, int rank)
{
    int sender = rank == 0 ? MPI_ROOT : MPI_PROC_NULL;
    MPI_Bcast(&worlds, 1, MPI_INT, rankwise_is_new() ? 0 : sender, rankwise_bridge());
    return worlds + rankwise_is_new();
}

int main(int argc, char **argv)
{
    int rank, ranks, worlds = 1;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    int64_t count = read_count(argv[1]), first = rankwise_block_start(count, rank, ranks);
    int64_t own = rankwise_block_start(count, rank + 1, ranks) - first, wrong = 0;
    int64_t *items = calloc((size_t)own + 1, sizeof *items);
    for (int64_t i = 0; i < own && !rankwise_is_new(); i++)
        items[i] = 3 * (first + i) + 1;

    for (int turn = 0, over = 0; !over; turn++) {
        if (rankwise_resizing(0.25)) {
            worlds = hand_on(worlds, rank);
            rankwise_move_block(items, count, sizeof *items);
            rankwise_finish();
        }
        if (turn == 0)
            introduce(rank, ranks);
        usleep(5000);
        over = access(argv[2], F_OK) == 0;
        MPI_Bcast(&over, 1, MPI_INT, 0, MPI_COMM_WORLD);
    }

    for (int64_t i = 0; i < own; i++)
        wrong += items[i] != 3 * (first + i) + 1;
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%" PRId64 " wrong after %d worlds\n", wrong, worlds);
    free(items);
    MPI_Finalize();
    return wrong > 0;
}
