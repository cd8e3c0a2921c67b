/* The sensors of energy, and the agent's use of the controls, on made-up machines and a made-up
 * clock. */
#include <math.h>

#include "agent/power/power.h"
#include "agent/sensors/rapl.h"
#include "common/file.h"
#include "common/units.h"
#include "coordinator/core/power/meter.h"
#include "tests/unit/support/core.h"
#include "tests/unit/support/rig.h"

#define ZONE RW_RAPL_FOLDER "/intel-rapl:%d"
#define LIMIT ZONE "/constraint_1_power_limit_uw"
#define POLICY "/sys/devices/system/cpu/cpufreq/policy%d"

/* Two packages, or two dies of one, with two CPUs each. */
static TestRig *rig_new(const RwSensor *sensor, bool dies)
{
    TestRig *rig = test_rig_new(sensor, "package:2 numa:1 core:2 pu:1");
    for (int cpu = 0; cpu < 4; cpu++) {
        const char *half = cpu < 2 ? "0" : "1", *cpus = cpu < 2 ? "0-1" : "2-3";
        const char *files[][2] = {{"physical_package_id", dies ? "0" : half},
                                  {"core_siblings_list", dies ? "0-3" : cpus},
                                  {"die_id", dies ? half : "0"},
                                  {"die_cpus_list", cpus}};
        for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
            test_rig_put(rig, files[i][1], "sys/devices/system/cpu/cpu%d/topology/%s", cpu,
                         files[i][0]);
    }
    return rig;
}

static void put_zone(const TestRig *rig, const char *zone, const char *name, double joules)
{
    test_rig_put(rig, name, RW_RAPL_FOLDER "/%s/name", zone);
    test_rig_put(rig, "1000000000", RW_RAPL_FOLDER "/%s/max_energy_range_uj", zone);
    test_rig_put(rig, rw_text("%.0f\n", joules * 1e6).text, RW_RAPL_FOLDER "/%s/energy_uj", zone);
}

/* Such as "0-1:100+10 2-3:50", or why the sensor is absent. */
static const char *read_watts(TestRig *rig, double seconds)
{
    RW_REPLACE(rig->sample->power, NULL);
    if (!test_rig_read(rig, seconds)) {
        g_assert_null(rig->sample->power);
        return rig->absence->message;
    }
    g_autoptr(GString) text = g_string_new(NULL);
    RW_EACH_FIELD (Rw__Power__Package, package, rig->sample->power, packages) {
        g_string_append_printf(text, " %s:%g", package->cpus, package->watts);
        if (package->has_memory_watts_case)
            g_string_append_printf(text, "+%g", package->memory_watts);
    }
    return g_intern_string(text->str + 1);
}

static void test_powercap_counts_each_joule_once(gconstpointer dies)
{
    g_autoptr(TestRig) rig = rig_new(&rw_sensor_powercap, dies != NULL);
    g_assert_cmpstr(read_watts(rig, 2), ==, "the kernel shows no RAPL zone for a package");
    for (int i = 0; i < 12; i++) {
        put_zone(rig, "intel-rapl:0", "psys", i * 70);
        put_zone(rig, "intel-rapl:1", dies ? "package-0-die-1" : "package-1", i * 100 % 1000);
        put_zone(rig, "intel-rapl:2", dies ? "package-0-die-0" : "package-0", i * 300 % 1000);
        put_zone(rig, "intel-rapl:2/intel-rapl:2:0", "core", i * 80);
        put_zone(rig, "intel-rapl:2/intel-rapl:2:1", "dram", (950 + i * 20) % 1000);
        put_zone(rig, "../intel-rapl-mmio/intel-rapl-mmio:0", "package-0", i * 300 % 1000);
        g_assert_cmpstr(read_watts(rig, 2), ==,
                        i == 0 ? "it needs a second reading" : "0-1:150+10 2-3:50");
    }
    g_assert_cmpstr(read_watts(rig, 2), ==, "its counters stand still");
    test_rig_put(rig, "", ZONE "/energy_uj", 1);
    g_assert_true(g_str_has_prefix(read_watts(rig, 2), "cannot read intel-rapl:1/energy_uj"));
}

static void test_hwmon_reads_sockets_and_not_cores(void)
{
    g_autoptr(TestRig) rig = rig_new(&rw_sensor_hwmon, false);
    test_rig_put(rig, "Ecore000\n", "sys/class/hwmon/hwmon3/energy1_label");
    test_rig_put(rig, "Esocket1\n", "sys/class/hwmon/hwmon3/energy2_label");
    test_rig_put(rig, "5000000\n", "sys/class/hwmon/hwmon3/energy2_input");
    read_watts(rig, 1);
    test_rig_put(rig, "85000000\n", "sys/class/hwmon/hwmon3/energy2_input");
    g_assert_cmpstr(read_watts(rig, 1), ==, "2-3:80");

    g_autoptr(TestRig) grace = rig_new(&rw_sensor_hwmon, false);
    test_rig_put(grace, "Grace Power Socket 0\n", "sys/class/hwmon/hwmon1/device/power1_oem_info");
    test_rig_put(grace, "120000000\n", "sys/class/hwmon/hwmon1/device/power1_average");
    g_assert_cmpstr(read_watts(grace, 1), ==, "0-1:120");
}

/* Each package draws 40 W, and 60 W more for each busy core. Its jobs wait for memory, so a limit
 * costs them nothing. */
typedef struct {
    TestRig *rig;
    RwPower *power;
    Rw__Assignment *assignment;
    Rw__Calibration *calibration;
    double gbs_per_core;
} Node;

static double read_control(const Node *node, const char *file)
{
    uint64_t value;
    g_assert_true(rw_sensor_number(&value, "%s%s", node->rig->host.root, file));
    return (double)value / 1e6;
}

static double cap_of(const Node *node, int package)
{
    g_autofree char *file = g_strdup_printf(LIMIT, package);
    return read_control(node, file);
}

static double ghz_of(const Node *node, int cpu)
{
    g_autofree char *file = g_strdup_printf(POLICY "/scaling_max_freq", cpu);
    return read_control(node, file);
}

static void start_agent(Node *node)
{
    node->power =
        rw_power_new(node->rig->host.root, node->rig->host.topology, node->rig->host.root);
}

static void set_up(Node *node, gconstpointer data G_GNUC_UNUSED)
{
    TestRig *rig = rig_new(&rw_sensor_powercap, false);
    for (int i = 0; i < 2; i++) {
        test_rig_put(rig, i == 0 ? "package-0" : "package-1", ZONE "/name", i);
        test_rig_put(rig, "1", ZONE "/enabled", i);
        test_rig_put(rig, "short_term", ZONE "/constraint_0_name", i);
        test_rig_put(rig, "long_term", ZONE "/constraint_1_name", i);
        test_rig_put(rig, "28000000", ZONE "/constraint_1_time_window_us", i);
        test_rig_put(rig, "200000000", LIMIT, i);
    }
    for (int cpu = 0; cpu < 4; cpu++) {
        test_rig_put(rig, rw_text("%d \n", cpu).text, POLICY "/affected_cpus", cpu);
        test_rig_put(rig, "1000000", POLICY "/scaling_min_freq", cpu);
        test_rig_put(rig, "3000000", POLICY "/scaling_max_freq", cpu);
    }
    g_setenv("RANKWISE_SYSROOT", rig->host.root, TRUE);
    rig->sample->time = 1.8e9;
    *node = (Node){rig, NULL, RW_NEW(assignment), NULL, 5};
    start_agent(node);
}

static void assert_untouched(const Node *node)
{
    for (int cpu = 0; cpu < 4; cpu++) {
        g_assert_cmpfloat(cap_of(node, cpu / 2), ==, 200);
        g_assert_cmpfloat(ghz_of(node, cpu), ==, 3);
    }
    g_assert_cmpfloat(
        read_control(node, RW_RAPL_FOLDER "/intel-rapl:0/constraint_1_time_window_us"), ==, 28);
}

static void tear_down(Node *node, gconstpointer data G_GNUC_UNUSED)
{
    rw_power_free(node->power);
    assert_untouched(node);
    rw_message_free(node->assignment);
    rw_message_free(node->calibration);
    test_rig_free(node->rig);
}

static Rw__Task *start_job(Node *node, const char *cpus, double allowed)
{
    Rw__Task *task = RW_NEW(task);
    Rw__TaskStatus *status = RW_NEW(task_status);
    task->share = RW_NEW(share);
    task->allowed_slowdown = allowed;
    status->phase = RW__TASK_STATUS__PHASE__RUNNING;
    char **fields[] = {&task->name,   &task->job,   &task->share->cpus,
                       &status->name, &status->job, &status->cpus};
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        rw_set_string(fields[i], cpus);
    RW_APPEND(node->assignment, tasks, task);
    RW_APPEND(node->rig->tasks, tasks, status);
    rw_power_assign(node->power, node->assignment);
    g_autoptr(RwCpuSet) set = rw_cpuset_parse(cpus, NULL);
    RW_EACH_BIT (cpu, set)
        node->rig->sample->cores[cpu]->own = 1;
    return task;
}

static void measure_package(const Node *node, int package, Rw__Sample *sample)
{
    double watts = 40;
    Rw__Readings__Bandwidth *used = RW_NEW(readings__bandwidth);
    used->numa_node = (uint32_t)package;
    for (int cpu = 2 * package; cpu < 2 * package + 2; cpu++) {
        const Rw__Sample__Core *core = sample->cores[cpu];
        watts += 60 * (core->own + core->others) * pow(ghz_of(node, cpu) / 3, 2);
        used->own_gbs += (float)(core->own * node->gbs_per_core);
    }
    RW_APPEND(sample->readings, bandwidth, used);
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(package == 0 ? "0-1" : "2-3", NULL);
    rw_energy_add(sample->power, cpus, MIN(watts, cap_of(node, package)), -1);
}

static const Rw__Power *pass_seconds(Node *node, int seconds)
{
    Rw__Sample *sample = node->rig->sample;
    while (seconds-- > 0) {
        sample->time++;
        RW_REPLACE(sample->power, RW_NEW(power));
        RW_REPLACE(sample->readings, RW_NEW(readings));
        measure_package(node, 0, sample);
        measure_package(node, 1, sample);
        rw_power_follow(node->power, node->rig->tasks);
        rw_power_sample(node->power, sample, node->rig->tasks, node->calibration);
    }
    return sample->power;
}

static bool gets_slowed(Node *node)
{
    for (int i = 0; i < 60 && cap_of(node, 0) == 200 && ghz_of(node, 0) == 3; i++)
        pass_seconds(node, 1);
    return cap_of(node, 0) < 200 || ghz_of(node, 0) < 3;
}

static void test_jobs_get_their_shares(Node *node, gconstpointer data G_GNUC_UNUSED)
{
    pass_seconds(node, 2);
    start_job(node, "0", 0);
    start_job(node, "2-3", 0);
    node->rig->sample->cores[1]->others = 0.5F;
    const Rw__Power *power = pass_seconds(node, 30);
    g_assert_cmpfloat(power->idle_watts, ==, 80);
    g_assert_cmpfloat(power->peak_watts, ==, 400);
    g_assert_cmpfloat_with_epsilon(power->predicted_watts, 290, 30);
    g_assert_cmpfloat_with_epsilon(power->jobs[0]->joules, 30 * 80, 0.1);
    g_assert_cmpfloat_with_epsilon(power->jobs[1]->joules, 30 * 160, 0.1);
    g_assert_cmpfloat_with_epsilon(power->jobs[1]->predicted_pace, 1, 0.05);
    assert_untouched(node);

    rw_power_free(node->power);
    start_agent(node);
    g_assert_cmpfloat_with_epsilon(pass_seconds(node, 2)->jobs[1]->joules, 31 * 160, 0.1);
}

static void test_a_cap_slows_no_neighbour(Node *node, gconstpointer data G_GNUC_UNUSED)
{
    start_job(node, "0", 0.1);
    g_assert_true(gets_slowed(node));
    g_assert_cmpfloat(cap_of(node, 0), <, 100);
    g_assert_cmpfloat(cap_of(node, 1), ==, 200);
    node->rig->sample->cores[1]->others = 0.3F;
    pass_seconds(node, 1);
    assert_untouched(node);
    node->rig->sample->cores[1]->others = 0;
    g_assert_true(gets_slowed(node));

    start_job(node, "1", 0);
    assert_untouched(node);
    g_assert_false(gets_slowed(node)); /* whose traffic is whose is not known */
}

static void test_a_bound_job_has_its_cores_slowed(Node *node, gconstpointer data G_GNUC_UNUSED)
{
    Rw__Calibration__Curve *curve = RW_NEW(calibration__curve);
    RW_APPEND(curve, points, RW_NEW(calibration__point));
    curve->points[0]->gbs = 10;
    node->calibration = RW_NEW(calibration);
    RW_APPEND(node->calibration, curves, curve);
    start_job(node, "0-1", 0.1);
    g_assert_true(gets_slowed(node));
    g_assert_true(cap_of(node, 0) == 200 && ghz_of(node, 1) < 3 && ghz_of(node, 2) == 3);

    node->gbs_per_core = 0.01;
    const Rw__Energy *energy = pass_seconds(node, 1)->jobs[0];
    g_assert_true(g_str_has_prefix(energy->state, "not slowed: it reports no progress"));
    assert_untouched(node);
    node->gbs_per_core = 5;
    g_assert_true(gets_slowed(node));

    Rw__TaskStatus *status = node->rig->tasks->tasks[0];
    status->phase = RW__TASK_STATUS__PHASE__ENDED;
    status->outcome = RW_NEW(outcome);
    rw_power_follow(node->power, node->rig->tasks);
    assert_untouched(node);
    g_assert_cmpfloat(status->outcome->energy->joules, >, 1000);
}

static void test_a_node_waits_for_the_others(Node *node, gconstpointer data G_GNUC_UNUSED)
{
    Rw__Task *task = start_job(node, "0-1", 0.1);
    task->ranks = 4;
    rw_power_assign(node->power, node->assignment);
    g_assert_false(gets_slowed(node));
    g_assert_cmpfloat(node->rig->sample->power->jobs[0]->proposed_level, <, 0.9);
    task->agreed_level = 0.9F;
    rw_power_assign(node->power, node->assignment);
    g_assert_true(gets_slowed(node));
    g_assert_cmpfloat_with_epsilon(cap_of(node, 0), 0.9 * 160, 1.5);
    rw_power_disconnect(node->power);
    pass_seconds(node, 1);
    assert_untouched(node);
}

static void test_a_budget_is_divided(Node *node, gconstpointer data G_GNUC_UNUSED)
{
    pass_seconds(node, 2);
    start_job(node, "0-1", 0);
    for (int watts = 390; watts >= 160; watts -= 10) {
        node->assignment->cap_watts = watts;
        rw_power_assign(node->power, node->assignment);
        g_assert_cmpfloat(pass_seconds(node, 2)->cap_watts, ==, watts);
        g_assert_cmpfloat_with_epsilon(cap_of(node, 0) + cap_of(node, 1), watts - 1, 1.01);
        g_assert_cmpfloat(cap_of(node, 0), >=, cap_of(node, 1));
    }
    const Rw__Power *power = node->rig->sample->power;
    g_assert_true(power->throttled && power->least_cap_watts == 160);
    g_assert_cmpfloat(power->jobs[0]->lost_seconds, >, 1);
    g_assert_cmpfloat(power->jobs[0]->grace_seconds, >, power->jobs[0]->lost_seconds);
}

static void test_nothing_changes_unjournalled(Node *node, gconstpointer data G_GNUC_UNUSED)
{
    rw_power_free(node->power);
    node->power = rw_power_new(node->rig->host.root, node->rig->host.topology, "/dev/null/state");
    node->assignment->cap_watts = 200;
    rw_power_assign(node->power, node->assignment);
    g_test_expect_message(NULL, G_LOG_LEVEL_WARNING, "power control has failed: cannot write*");
    g_assert_false(pass_seconds(node, 3)->can_cap);
    g_test_assert_expected_messages();
    assert_untouched(node);
}

static void propose(const RwJob *job, RwNode *node, float level)
{
    RW_REPLACE(node->sample, RW_NEW(sample));
    node->sample->power = RW_NEW(power);
    RW_APPEND(node->sample->power, jobs, RW_NEW(energy));
    rw_set_string(&node->sample->power->jobs[0]->job, job->record->id);
    node->sample->power->jobs[0]->proposed_level = level;
    rw_meter_observe(node, 1);
}

static void test_the_mildest_proposal_wins(void)
{
    g_autoptr(RwCore) core = test_core_new("core:2 pu:1", 2);
    RwJob *job = test_submit_and_schedule(core, "ranks=4 slowdown=10%", 1);
    const GPtrArray *nodes = rw_core_cluster(core)->nodes;
    propose(job, nodes->pdata[0], 0.5F);
    g_assert_true(job->power.agreed_level == 1 && !job->power.has_new_level);
    propose(job, nodes->pdata[1], 0.75F);
    g_assert_true(job->power.agreed_level == 0.75F && job->power.has_new_level);
    propose(job, nodes->pdata[0], 1);
    g_assert_cmpfloat(job->power.agreed_level, ==, 1);
}

#define ADD(test) g_test_add("/power/" #test, Node, NULL, set_up, test_##test, tear_down)

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_data_func("/power/powercap", NULL, test_powercap_counts_each_joule_once);
    g_test_add_data_func("/power/powercap_by_die", "", test_powercap_counts_each_joule_once);
    g_test_add_func("/power/hwmon", test_hwmon_reads_sockets_and_not_cores);
    g_test_add_func("/power/agreement", test_the_mildest_proposal_wins);
    ADD(jobs_get_their_shares);
    ADD(a_cap_slows_no_neighbour);
    ADD(a_bound_job_has_its_cores_slowed);
    ADD(a_node_waits_for_the_others);
    ADD(a_budget_is_divided);
    ADD(nothing_changes_unjournalled);
    return g_test_run();
}
