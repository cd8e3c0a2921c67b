#include "agent/sensors/monitoring.h"
#include "common/file.h"
#include "common/traffic.h"
#include "coordinator/core/place/recording.h"
#include "tests/unit/support/core.h"

enum {
    MOST_RANKS = 80
};

/* Each channel is split between an E line and an I line, and repeated by a C line. */
static void write_profile(const char *prefix, int from, const uint64_t *sent, int ranks)
{
    g_autoptr(GString) text = g_string_new("# POINT TO POINT\n");
    for (const char *kind = "EIC"; *kind != '\0'; kind++) {
        if (*kind == 'C')
            g_string_append(text, "# OSC\n# COLLECTIVES\n");
        for (int to = 0; to < ranks; to++)
            if (sent[to] > 0)
                g_string_append_printf(
                    text, "%c\t%d\t%d\t%" G_GUINT64_FORMAT " bytes\t2 msgs sent\t1,1\n", *kind,
                    from, to, sent[to] / 2);
    }
    g_autofree char *path = g_strdup_printf("%s.%d.prof", prefix, from);
    g_assert_true(rw_file_write_text(path, text->str, NULL));
}

static int count_heavier(uint64_t sent[][MOST_RANKS], int ranks, int rank, uint64_t bytes)
{
    int heavier = 0;
    for (int other = 0; other < ranks; other++)
        heavier += other != rank && sent[rank][other] + sent[other][rank] > bytes;
    return heavier;
}

static void check_thinning(const Rw__RecordedTraffic *traffic, uint64_t sent[][MOST_RANKS])
{
    int ranks = (int)traffic->ranks;
    uint64_t total = 0;
    size_t next = 0;
    for (int low = 0; low < ranks; low++) {
        for (int high = low + 1; high < ranks; high++) {
            uint64_t bytes = sent[low][high] + sent[high][low];
            total += bytes;
            if (bytes == 0 || MIN(count_heavier(sent, ranks, low, bytes),
                                  count_heavier(sent, ranks, high, bytes)) >= RW_TRAFFIC_PARTNERS)
                continue;
            g_assert_cmpuint(next, <, traffic->n_bytes);
            g_assert_cmpint(traffic->low[next], ==, low);
            g_assert_cmpint(traffic->high[next], ==, high);
            g_assert_cmpuint(traffic->bytes[next++], ==, bytes);
        }
    }
    g_assert_cmpuint(traffic->n_bytes, ==, next);
    g_assert_cmpuint(traffic->total_bytes, ==, total);
}

static void test_heaviest_channels_are_kept(void)
{
    static uint64_t sent[MOST_RANKS][MOST_RANKS];
    g_autofree char *folder = g_dir_make_tmp("rankwise-XXXXXX", NULL);
    g_autofree char *prefix = g_build_filename(folder, "p", NULL);
    for (guint seed = 0; seed < 12; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        int ranks = g_rand_int_range(dice, 1, MOST_RANKS + 1);
        double density = g_rand_double(dice);
        for (int from = 0; from < ranks; from++) {
            for (int to = 0; to < ranks; to++)
                sent[from][to] =
                    g_rand_double(dice) < density ? (uint64_t)g_rand_int(dice) << 8 : 0;
            write_profile(prefix, from, sent[from], ranks);
        }
        rw_auto Rw__RecordedTraffic *traffic = rw_monitoring_read(prefix, ranks, NULL);
        check_thinning(traffic, sent);
    }
    rw_remove_tree(folder);
}

static void test_a_real_recording(void)
{
    rw_auto Rw__RecordedTraffic *known = rw_traffic_load("../shared/data/traffic/cg-16.csv", NULL);
    if (known == NULL) {
        g_test_skip("../shared/data/traffic is not there");
        return;
    }
    rw_auto Rw__RecordedTraffic *read =
        rw_monitoring_read("../shared/data/traffic/raw-cg-16/p", 16, NULL);
    g_assert_cmpmem(read->high, read->n_high * sizeof *read->high, known->high,
                    known->n_high * sizeof *known->high);
    g_assert_cmpmem(read->bytes, read->n_bytes * sizeof *read->bytes, known->bytes,
                    known->n_bytes * sizeof *known->bytes);
}

static void test_unsound_files_give_nothing(void)
{
    static const char *const texts[] = {"", "E\t0\t0\t8 bytes\t1 msgs sent\n",
                                        "E\t0\t1\t8 bytes\t1 msgs sent\n# OSC\n",
                                        "E\t0\t0\t-8 bytes\t1 msgs sent\n# OSC\n", "E\t0\n# OSC\n"};
    g_autofree char *folder = g_dir_make_tmp("rankwise-XXXXXX", NULL);
    g_autofree char *prefix = g_build_filename(folder, "p", NULL);
    g_autofree char *path = g_strconcat(prefix, ".0.prof", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        rw_file_write_text(path, texts[i], NULL);
        g_assert_null(rw_monitoring_read(prefix, 1, NULL));
    }
    write_profile(prefix, 0, (uint64_t[]){0, 8}, 2);
    g_assert_null(rw_monitoring_read(prefix, 2, NULL)); /* rank 1 left none */
    rw_remove_tree(folder);
}

typedef struct {
    const char *topology, *options;
    double earlier_seconds; /* of a run on 4 ranks, if any */
    bool earlier_recorded;
    Rw__Task__Recording expected;
} Case;

static void run_earlier(RwCore *core, const Case *given)
{
    RwJob *job = test_submit(core, "app=solver ranks=4", 1);
    test_schedule(core, 1);
    test_finish(core, job, 1 + given->earlier_seconds);
    if (!given->earlier_recorded)
        return;
    Rw__Profile *profile = rw_model_profile(rw_core_model(core), "solver");
    Rw__RecordedTraffic *traffic = RW_NEW(recorded_traffic);
    traffic->ranks = 4;
    traffic->seconds = given->earlier_seconds;
    profile->habits = profile->habits ?: RW_NEW(habits);
    RW_APPEND(profile->habits, traffic, traffic);
}

static void test_recorded_only_when_cheap_and_useful(void)
{
    static const char split[] = "l3:2 core:4 pu:1", flat[] = "l3:1 core:8 pu:1";
    static const Case cases[] = {
        {split, "ranks=4", 200, false, RW__TASK__RECORDING__OVER_SHARED_MEMORY},
        {split, "ranks=8", 400, true, RW__TASK__RECORDING__OVER_SHARED_MEMORY},
        {split, "ranks=4", 200, true}, /* known already */
        {split, "ranks=4", 0},         /* it may be short */
        {split, "ranks=4", 100},
        {split, "ranks=2", 200},
        {flat, "ranks=4", 200},
        {split, "ranks=4 record-traffic=never", 200},
        {flat, "ranks=2 record-traffic=always", 0, false, RW__TASK__RECORDING__YES},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RwCore) core = test_core_new(cases[i].topology, 1);
        g_autofree char *options = g_strconcat("app=solver ", cases[i].options, NULL);
        g_test_message("case %zu", i);
        if (cases[i].earlier_seconds > 0)
            run_earlier(core, &cases[i]);
        RwJob *job = test_submit(core, options, 500);
        test_schedule(core, 500);
        g_assert_cmpint(rw_recording_choose(job, rw_core_cluster(core), rw_core_model(core)), ==,
                        cases[i].expected);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/recording/heaviest-channels-are-kept", test_heaviest_channels_are_kept);
    g_test_add_func("/recording/a-real-one", test_a_real_recording);
    g_test_add_func("/recording/unsound-files-give-nothing", test_unsound_files_give_nothing);
    g_test_add_func("/recording/only-when-cheap", test_recorded_only_when_cheap_and_useful);
    return g_test_run();
}
