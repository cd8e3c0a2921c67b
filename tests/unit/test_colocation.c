/* A simulation of jobs that share nodes. The core decides, and the run times come from tables that
 * were measured on real machines: each code alone on full nodes, and on half of each socket beside
 * each other code. `tools/bench/placement-sharing` prints the figures.
 *
 * Eight jobs of two nodes' worth wait for sixteen nodes. As in the measurements, a neighbour stays
 * for the whole run. A job with several neighbours runs as beside the worst of them. */
#include <math.h>

#include "coordinator/core/place/gauges.h"
#include "tests/unit/support/core.h"

#define TABLE "../shared/data/scaling/colocation_pairs.csv"

enum {
    WAITING = 8,
    TRAINING_RUNS = 5,
    DRAWS = 20, /* of eight jobs, after each training */
    MOST_CODES = 64,
};
/* Runs of one pair differ by about this much. */
static const double NOISE = 0.02;

typedef struct {
    const char *machine, *suite;
    int socket_cores;
    double target; /* mean run time, over that of compact placement */
} Set;

typedef struct {
    const Set *set;
    GPtrArray *codes;
    double compact[MOST_CODES];
    double beside[MOST_CODES][MOST_CODES]; /* time over compact; 0 if not measured */
    GRand *random;
    RwCore *core;
    double now;
    bool training;
} World;

static guint code_of(World *world, const char *name)
{
    guint code;
    if (g_ptr_array_find_with_equal_func(world->codes, name, g_str_equal, &code))
        return code;
    g_ptr_array_add(world->codes, g_strdup(name));
    return world->codes->len - 1;
}

/* The largest codes were run only with each other, so those come in no draw. */
static bool has_every_neighbour(const char *table, const Set *set, const char *code)
{
    g_autofree char *row = g_strdup_printf("\n%s,%s,%s,", set->machine, set->suite, code);
    int neighbours = 0;
    for (const char *at = table; (at = strstr(at + 1, row)) != NULL;)
        neighbours++;
    return neighbours >= WAITING - 1;
}

static void read_table(World *world, const char *table)
{
    g_auto(GStrv) lines = g_strsplit(table, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        g_auto(GStrv) cells = g_strsplit(*line, ",", -1);
        if (g_strv_length(cells) < 8 || !g_str_equal(cells[0], world->set->machine) ||
            !g_str_equal(cells[1], world->set->suite) ||
            !has_every_neighbour(table, world->set, cells[2]))
            continue;
        guint job = code_of(world, cells[2]), neighbour = code_of(world, cells[3]);
        world->compact[job] = g_ascii_strtod(cells[4], NULL);
        world->beside[job][neighbour] = g_ascii_strtod(cells[5], NULL) / world->compact[job];
    }
}

/* What was not measured gains nothing: a job on whole sockets, or on halves with no neighbour. */
static double slowdown_of(World *world, const RwJob *job)
{
    guint code = code_of(world, rw_job_request(job)->app);
    double worst = 0;
    RW_EACH_FIELD (Rw__Share, share, rw_job_allocation(job), shares) {
        const RwNode *node = rw_cluster_find(rw_core_cluster(world->core), share->node);
        for (uint32_t socket = 0; socket < 2; socket++) {
            uint32_t cores = rw_share_cores_in(share, socket);
            double here = 0;
            RW_EACH (RwJob, other, node->jobs)
                if (other != job && rw_share_cores_in(rw_job_share_on(other, node->name), socket))
                    here =
                        MAX(here, world->beside[code][code_of(world, rw_job_request(other)->app)]);
            if (here == 0 || (int)cores > world->set->socket_cores / 2)
                here = MAX(here, 1);
            worst = cores > 0 ? MAX(worst, here) : worst;
        }
    }
    return worst;
}

/* Returns the mean of run time over compact run time. */
static double run_together(World *world, const guint *codes, guint count)
{
    RwJob *jobs[WAITING];
    double slowdowns[WAITING], mean = 0;
    for (guint i = 0; i < count; i++) {
        g_autofree char *options = g_strdup_printf("ranks=%d app=%s", 4 * world->set->socket_cores,
                                                   (char *)world->codes->pdata[codes[i]]);
        jobs[i] = test_submit(world->core, options, world->now);
    }
    test_schedule(world->core, world->now);
    for (guint i = 0; i < count; i++) {
        g_assert_cmpint(jobs[i]->record->state, ==, RW__JOB__STATE__RUNNING);
        mean += (slowdowns[i] = slowdown_of(world, jobs[i])) / count;
    }
    world->now += 1000;
    for (guint i = 0; i < count; i++) {
        Rw__Outcome outcome = RW__OUTCOME__INIT;
        outcome.has_exit_code_case = RW__OUTCOME__HAS_EXIT_CODE_EXIT_CODE;
        outcome.run_seconds = world->compact[codes[i]] * slowdowns[i] *
                              (1 + NOISE * sqrt(3) * g_rand_double_range(world->random, -1, 1));
        /* A measured draw teaches nothing, so that each comes after five runs and no more. */
        outcome.exit_code = !world->training;
        rw_core_ended(world->core, jobs[i], &outcome, world->now);
    }
    rw_core_settle(world->core);
    return mean;
}

static void shuffle(World *world, guint *codes)
{
    for (guint i = 0; i < world->codes->len; i++) {
        guint other = g_rand_int_range(world->random, 0, (int)i + 1);
        codes[i] = codes[other];
        codes[other] = i;
    }
}

/* The mean over all ways to pair the jobs up. */
static double random_pairing(const World *world, const guint *codes)
{
    double sum = 0;
    for (int a = 0; a < WAITING; a++)
        for (int b = 0; b < WAITING; b++)
            sum += a != b ? world->beside[codes[a]][codes[b]] : 0;
    return sum / (WAITING * (WAITING - 1));
}

/* Starts from nothing: no profile, no hint, no counters and no calibration. */
static void train_and_measure(World *world, double *ours, double *random)
{
    g_autofree char *node =
        g_strdup_printf("package:2 numa:1 core:%d pu:1", world->set->socket_cores);
    world->core = test_core_new(node, 2 * WAITING);
    guint codes[TRAINING_RUNS * MOST_CODES] = {0}, count = world->codes->len;
    world->training = true;
    for (size_t run = 0; run < TRAINING_RUNS; run++)
        shuffle(world, codes + run * count);
    for (guint first = 0; first < TRAINING_RUNS * count; first += WAITING)
        run_together(world, codes + first, MIN(WAITING, TRAINING_RUNS * count - first));
    world->training = false;
    for (int draw = 0; draw < DRAWS; draw++) {
        shuffle(world, codes);
        *ours += run_together(world, codes, WAITING) / DRAWS;
        *random += random_pairing(world, codes) / DRAWS;
    }
    rw_core_free(world->core);
}

static void test_sharing(gconstpointer data)
{
    g_autofree char *table = NULL;
    if (!g_file_get_contents(TABLE, &table, NULL, NULL)) {
        g_test_skip(TABLE " is not there");
        return;
    }
    g_autoptr(GPtrArray) codes = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    World world = {data, codes, .random = random, .now = 1000};
    read_table(&world, table);

    int trainings = g_test_thorough() ? 100 : 16;
    double ours = 0, by_chance = 0;
    for (int i = 0; i < trainings; i++)
        train_and_measure(&world, &ours, &by_chance);
    g_test_message("%s %s, %u codes: rankwise %.3f, random pairing %.3f", world.set->machine,
                   world.set->suite, codes->len, ours / trainings, by_chance / trainings);
    g_assert_cmpfloat(ours / trainings, <=, world.set->target);
    g_assert_cmpfloat(ours, <, by_chance);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_set_nonfatal_assertions();
    g_test_add_data_func("/sharing/aris-nas", &(Set){"ARIS", "NAS", 10, 0.90}, test_sharing);
    g_test_add_data_func("/sharing/aris-spec", &(Set){"ARIS", "SPEC", 10, 0.92}, test_sharing);
    g_test_add_data_func("/sharing/grvingt-nas", &(Set){"grvingt", "NAS", 16, 1}, test_sharing);
    return g_test_run();
}
