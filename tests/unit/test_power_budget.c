/* The core under a power budget. Nodes have 8 cores, and draw 20 W idle and 100 W at their peak. */
#include <math.h>

#include "common/error.h"
#include "common/power_options.h"
#include "coordinator/core/power/ledger.h"
#include "coordinator/core/power/status.h"
#include "tests/unit/support/core.h"

typedef struct {
    double draw;  /* of each of our cores, as a part of 10 W */
    bool no_caps; /* the agent may not write them */
    bool tenant;  /* keeps the last core busy */
} Truth;

static RwNode *node_at(RwCore *core, guint index)
{
    return rw_core_cluster(core)->nodes->pdata[index];
}

static void observe(RwNode *node, Truth truth, double now)
{
    rw_auto Rw__Sample *sample = RW_NEW(sample);
    Rw__Power *power = sample->power = RW_NEW(power);
    sample->time = now;
    for (int core = 0; core < 8; core++) {
        RW_APPEND(sample, cores, RW_NEW(sample__core));
        sample->cores[core]->own = !hwloc_bitmap_isset(node->idle, core);
    }
    sample->cores[7]->others = truth.tenant;
    power->watts = truth.tenant ? 30 : 20;
    RW_EACH (RwJob, job, node->jobs) {
        Rw__Energy *energy = RW_NEW(energy);
        rw_set_string(&energy->job, job->record->id);
        energy->watts = (float)(rw_job_share_on(job, node->name)->cores * 10 * truth.draw);
        energy->joules = energy->watts * (now - job->record->start_time);
        power->watts += energy->watts;
        RW_APPEND(power, jobs, energy);
    }
    float cap = (float)node->power.cap_watts ?: 100;
    power->throttled = !truth.no_caps && power->watts > cap;
    power->predicted_watts = power->watts = MIN(power->watts, truth.no_caps ? 100 : cap);
    power->idle_watts = 20;
    power->peak_watts = 100;
    power->least_cap_watts = 30;
    power->can_cap = !truth.no_caps;
    rw_node_observe(node, sample);
}

static void observe_all(RwCore *core, Truth truth, double now)
{
    RW_EACH (RwNode, node, rw_core_cluster(core)->nodes)
        observe(node, truth, now);
}

static void set(RwCore *core, RwPowerOptions options)
{
    RwBudget *budget = rw_core_cluster(core)->budget;
    rw_auto Rw__PowerSettings *change = rw_power_options_parse(&options, NULL);
    rw_budget_set(budget, rw_budget_amend(budget->settings, change, NULL));
}

static RwCore *core_new(int nodes, Truth truth, RwPowerOptions options)
{
    RwCore *core = test_core_new("core:8 pu:1", nodes);
    observe_all(core, truth, 1);
    set(core, options);
    return core;
}

static bool runs(const RwJob *job)
{
    return job->record->state == RW__JOB__STATE__RUNNING;
}

static void assert_waits(RwCore *core, const RwJob *job, double now, const char *words)
{
    rw_auto Rw__Job *shown = rw_core_describe(core, job, now);
    g_assert_false(runs(job));
    if (strstr(shown->reason, words) == NULL)
        g_error("expected '%s' in '%s'", words, shown->reason);
}

static double cap_of(RwCore *core, const RwJob *job)
{
    const char *name = rw_job_allocation(job)->shares[0]->node;
    return rw_cluster_find(rw_core_cluster(core), name)->power.cap_watts;
}

static void test_takes_first_from_those_that_lose_least(void)
{
    g_autoptr(RwCore) core = core_new(2, (Truth){1}, (RwPowerOptions){"160W"});
    RwJob *sums = test_submit_and_schedule(core, "ranks=8 layout=pack bandwidth-per-rank=0.1", 10);
    g_assert_cmpfloat(cap_of(core, sums), ==, 0);
    RwJob *stream = test_submit_and_schedule(core, "ranks=8 layout=pack bandwidth-per-rank=8", 10);
    g_assert_cmpfloat(cap_of(core, sums) - cap_of(core, stream), >, 15);
    g_assert_cmpfloat_with_epsilon(cap_of(core, sums) + cap_of(core, stream), 157.6, 0.1);

    set(core, (RwPowerOptions){"none"});
    test_schedule(core, 11);
    g_assert_cmpfloat(cap_of(core, stream) + cap_of(core, sums), ==, 0);
}

static void test_waits_and_is_not_starved(void)
{
    g_autoptr(RwCore) core = core_new(4, (Truth){1, .no_caps = true}, (RwPowerOptions){"245W"});
    RwJob *first = test_submit_and_schedule(core, "ranks=8 time=100s", 10);
    RwJob *large = test_submit(core, "ranks=16 time=100s priority=1", 11);
    RwJob *slow = test_submit(core, "ranks=4 time=1000s", 11);
    RwJob *quick = test_submit_and_schedule(core, "ranks=4 time=50s", 11);
    assert_waits(core, large, 11,
                 "waits for power: it needs about 160 W for 16 ranks, and the budget of 245 W "
                 "leaves 41 W, enough for 4");
    g_assert_cmpfloat(large->waiting.start_time, ==, 110);
    g_assert_true(runs(quick) && !runs(slow));
    test_finish(core, quick, 60);
    test_finish_and_schedule(core, first, 110);
    g_assert_true(runs(large) && !runs(slow));
}

static void test_says_what_can_never_fit(void)
{
    g_autoptr(RwCore) core = core_new(2, (Truth){1, .no_caps = true}, (RwPowerOptions){0});
    RwJob *early = test_submit(core, "ranks=16", 10);
    set(core, (RwPowerOptions){"100W"});
    RwJob *flexible = test_submit_and_schedule(core, "ranks=2..16", 10);
    assert_waits(core, early, 10, "cannot start until the power budget is raised");
    g_assert_true(runs(flexible));
    g_assert_cmpuint(flexible->record->ranks, <=, 5);

    g_autoptr(GError) error = NULL;
    rw_auto Rw__Request *request = test_request_new("ranks=6");
    g_assert_null(rw_core_plan(core, "", request, 10, &error));
    g_assert_error(error, RW_ERROR, RW_ERROR_NEVER_FITS);
}

static void test_learns_an_apps_draw(void)
{
    Truth light = {0.4, .no_caps = true};
    g_autoptr(RwCore) core = core_new(2, light, (RwPowerOptions){"130W"});
    RwJob *job = test_submit_and_schedule(core, "ranks=8 app=light", 10);
    for (int now = 20; now <= 1010; now += 10)
        observe_all(core, light, now);
    rw_auto Rw__Job *shown = rw_core_describe(core, job, 1010);
    g_assert_cmpfloat_with_epsilon(shown->energy->joules, 32 * 1000, 1);
    test_finish(core, job, 1010);
    observe_all(core, light, 1011);
    g_assert_true(runs(test_submit_and_schedule(core, "ranks=16 app=light", 1011)));
}

static void test_spares_other_tenants(void)
{
    g_autoptr(RwCore) core = core_new(1, (Truth){1}, (RwPowerOptions){.node_budgets = "n1=60W"});
    RwJob *job = test_submit_and_schedule(core, "ranks=6", 10);
    g_assert_cmpfloat_with_epsilon(cap_of(core, job), 59.1, 0.01);
    observe_all(core, (Truth){1, .tenant = true}, 11);
    RwJob *next = test_submit_and_schedule(core, "ranks=1", 11);
    g_assert_cmpfloat(cap_of(core, job), ==, 0);
    assert_waits(core, next, 11, "the nodes' budgets leave power for 0");
    set(core, (RwPowerOptions){.cap_others = "yes"});
    test_schedule(core, 12);
    g_assert_cmpfloat(cap_of(core, job), >, 0);
}

static void test_keeps_the_share_of_a_lost_node(void)
{
    g_autoptr(RwCore) core = core_new(2, (Truth){1}, (RwPowerOptions){"150W"});
    test_submit_and_schedule(core, "ranks=16", 10);
    double kept = node_at(core, 0)->power.cap_watts;
    node_at(core, 0)->online = false;
    set(core, (RwPowerOptions){"130W"});
    test_schedule(core, 11);
    g_assert_cmpfloat(node_at(core, 0)->power.cap_watts, ==, kept);
    g_assert_cmpfloat(node_at(core, 1)->power.cap_watts, <=, 130 - kept);
}

static void test_grows_only_with_power(void)
{
    g_autoptr(RwCore) core = core_new(1, (Truth){1, .no_caps = true}, (RwPowerOptions){"65W"});
    RwJob *job = test_submit_and_schedule(core, "ranks=2..8 resizable=memory", 10);
    g_autoptr(GError) error = NULL;
    g_assert_cmpuint(job->record->ranks, ==, 4);
    g_assert_false(rw_core_offer_resize(core, job, 6, NULL, "asked for", 20, &error));
    g_assert_cmpstr(error->message, ==, "the power budget of 65 W is 16 W short");
    set(core, (RwPowerOptions){"85W"});
    g_assert_true(rw_core_offer_resize(core, job, 6, NULL, "asked for", 20, NULL));
}

/* The most that the nodes could draw, were the coordinator lost now. */
static void assert_within_budget(RwCore *core, const Truth *truths)
{
    const RwCluster *cluster = rw_core_cluster(core);
    double total = 0;
    RW_EACH (RwNode, node, cluster->nodes) {
        double watts = 20 + 10 * (double)(8 - node->free.cores);
        g_assert_true(node->power.cap_watts == 0 || !truths[node->index].no_caps);
        watts = MIN(watts, node->power.cap_watts > 0 ? MAX(node->power.cap_watts, 30) : 100);
        g_assert_cmpfloat(watts, <=, rw_budget_of_node(cluster->budget, node->name));
        total += watts;
    }
    g_assert_cmpfloat(total, <=, rw_budget_of_cluster(cluster->budget));
}

static void submit_at_random(RwCore *core, GRand *dice, double now)
{
    int ranks = g_rand_int_range(dice, 1, 20);
    g_autofree char *options = g_strdup_printf(
        "ranks=%d..%d time=%ds bandwidth-per-rank=%d", ranks, ranks * g_rand_int_range(dice, 1, 3),
        g_rand_int_range(dice, 10, 300), g_rand_int_range(dice, 1, 9));
    rw_auto Rw__JobEvent__Submitted *submission = RW_NEW(job_event__submitted);
    submission->request = test_request_new(options);
    g_autoptr(GError) error = NULL;
    if (rw_core_submit(core, submission, now, &error) == NULL)
        g_assert_error(error, RW_ERROR, RW_ERROR_NEVER_FITS);
}

/* Whatever is accepted comes to run, and no budget is exceeded meanwhile. */
static void run_at_random(guint32 seed)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    g_autoptr(RwCore) core = test_core_new("core:8 pu:1", 6);
    const RwCluster *cluster = rw_core_cluster(core);
    g_autofree char *watts = g_strdup_printf("%dW", g_rand_int_range(dice, 180, 560));
    set(core, (RwPowerOptions){watts, seed % 2 ? "80W,n2=45W" : NULL});
    Truth truths[6];
    for (guint i = 0; i < 6; i++)
        truths[i] = (Truth){1, .no_caps = g_rand_int_range(dice, 0, 3) == 0};

    for (double now = 10; now < 400 || rw_core_count(core) > 0; now += 10) {
        RW_EACH (RwNode, node, cluster->nodes)
            observe(node, truths[node->index], now);
        if (now < 400)
            submit_at_random(core, dice, now);
        test_schedule(core, now);
        assert_within_budget(core, truths);
        g_assert_true(cluster->holders->len > 0 || rw_core_count(core) == 0);
        if (cluster->holders->len > 0 && g_rand_boolean(dice))
            test_finish(core, cluster->holders->pdata[0], now + 5);
    }
}

static void test_properties(void)
{
    for (guint32 seed = 1; seed <= 60; seed++) {
        g_test_message("seed %u", seed);
        run_at_random(seed);
    }
}

static void test_assumes_what_is_not_measured(void)
{
    g_autoptr(RwCore) core = test_core_new("core:8 pu:1", 1);
    set(core, (RwPowerOptions){"60W"});
    g_assert_true(runs(test_submit_and_schedule(core, "ranks=4", 10)));
    assert_waits(core, test_submit_and_schedule(core, "ranks=4", 10), 10, "assumed");
    rw_auto Rw__PowerStatus *status = rw_power_status(rw_core_cluster(core), true);
    g_assert_false(status->has_watts_case);
    g_assert_cmpint(status->nodes[0]->control, ==, RW__POWER_STATUS__CONTROL__UNMEASURED);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/budget/least-loss", test_takes_first_from_those_that_lose_least);
    g_test_add_func("/budget/waits", test_waits_and_is_not_starved);
    g_test_add_func("/budget/never-fits", test_says_what_can_never_fit);
    g_test_add_func("/budget/learns", test_learns_an_apps_draw);
    g_test_add_func("/budget/tenants", test_spares_other_tenants);
    g_test_add_func("/budget/lost-node", test_keeps_the_share_of_a_lost_node);
    g_test_add_func("/budget/growth", test_grows_only_with_power);
    g_test_add_func("/budget/unmeasured", test_assumes_what_is_not_measured);
    g_test_add_func("/budget/properties", test_properties);
    return g_test_run();
}
