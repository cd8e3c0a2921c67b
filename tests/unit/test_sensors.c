#include <sched.h>
#include <signal.h>

#include "agent/sensors/hardware.h"
#include "common/file.h"
#include "tests/unit/support/cgroups.h"
#include "tests/unit/support/rig.h"

#define PCM_HEADER                                                                                 \
    "echo ',,SKT0,SKT0,SKT1,SKT1,System'\n"                                                        \
    "echo 'Date,Time,Mem Read (MB/s),Mem Write (MB/s),Mem Read (MB/s),Mem Write (MB/s),Memory'\n"
#define PCM_SAMPLE "echo '2024-02-12,21:04:08.168,30000.00,10000.00,1500.00,500.00,42000.00'\n"
#define RESCTRL "sys/fs/resctrl"

/* The stand-in leaves its process ID, arguments and environment in pcm-memory.facts. */
static TestRig *pcm_rig_new(const char *topology, const char *script)
{
    TestRig *rig = test_rig_new(&rw_sensor_pcm, topology);
    g_autofree char *text =
        g_strconcat("#!/bin/sh\nPATH=/usr/bin:/bin\n(echo $$ $*; env) >$0.facts\n", script, NULL);
    test_rig_put(rig, text, "usr/sbin/pcm-memory");
    return rig;
}

static char *pcm_facts(const TestRig *rig)
{
    return rw_sensor_text("%s/usr/sbin/pcm-memory.facts", rig->host.root);
}

static pid_t pcm_pid(const TestRig *rig)
{
    g_autofree char *facts = pcm_facts(rig);
    return (pid_t)g_ascii_strtoll(facts, NULL, 10);
}

static void test_pcm_divides_a_socket_by_busy_time(void)
{
    g_autoptr(TestRig) rig =
        pcm_rig_new("package:2 numa:2 core:2 pu:1", PCM_HEADER PCM_SAMPLE "exec sleep 600");
    rig->sample->cores[0]->own = rig->sample->cores[1]->own = 1;
    rig->sample->cores[2]->own = rig->sample->cores[3]->others = 1;
    TEST_AWAIT(test_rig_read(rig, 0));
    g_assert_cmpstr(test_rig_bandwidth(rig), ==, "0:20.0+0.0 1:10.0+10.0 2:0.0+1.0 3:0.0+1.0");

    g_autofree char *facts = pcm_facts(rig);
    static const char *const wanted[] = {" 1 -csv -nc -f\n", "PCM_KEEP_NMI_WATCHDOG=1",
                                         "PCM_NO_MSR=1", "PCM_USE_UNCORE_PERF=1", "PCM_NO_RDT=1"};
    for (size_t i = 0; i < G_N_ELEMENTS(wanted); i++)
        g_assert_nonnull(strstr(facts, wanted[i]));
}

static void test_pcm_is_started_again(void)
{
    g_autoptr(TestRig) rig =
        pcm_rig_new("package:2 numa:1 core:1 pu:1", PCM_HEADER PCM_SAMPLE "exec sleep 600");
    TEST_AWAIT(test_rig_read(rig, 0));
    kill(pcm_pid(rig), SIGKILL);
    TEST_AWAIT(test_rig_is_absent(rig, 0, "pcm-memory ended: *"));
    test_rig_read(rig, 1);
    TEST_AWAIT(test_rig_read(rig, 0));

    pid_t second = pcm_pid(rig);
    g_assert_true(test_rig_is_absent(rig, 6, "pcm-memory has fallen silent"));
    g_assert_true(test_rig_is_absent(rig, 60, "pcm-memory hung"));
    TEST_AWAIT(kill(second, 0) < 0);
    test_rig_read(rig, 2);
    TEST_AWAIT(test_rig_read(rig, 0));
    g_assert_cmpstr(test_rig_bandwidth(rig), ==, "0:0.0+40.0 1:0.0+2.0");
}

static void test_pcm_absences(void)
{
    static const char *const cases[][2] = {
        {"echo 'Error: unsupported processor. Only these.\nGoodbye' >&2; exit 1",
         "pcm-memory would not start: Error: unsupported processor"},
        {"echo 'Access to it is denied\nTry to reset? (y/n)' >&2; read answer && sleep 600",
         "pcm-memory would not start: Access to it is denied"},
        {PCM_HEADER "echo 2024,21,0.00,0.00,0.00,0.00,0.00; exec sleep 600", "*stand still"},
        {PCM_HEADER "echo 2024,21,-nan,1,1,1,1; exec sleep 600", "*'-nan' is not a rate*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(TestRig) rig = pcm_rig_new("package:2 core:1 pu:1", cases[i][0]);
        TEST_AWAIT(test_rig_is_absent(rig, 0, cases[i][1]));
    }
    g_autoptr(TestRig) bare = test_rig_new(&rw_sensor_pcm, "core:1 pu:1");
    g_assert_true(test_rig_is_absent(bare, 1, "pcm-memory is not installed"));
}

static void test_pcm_leaves_another_alone(void)
{
    g_autoptr(TestRig) rig = pcm_rig_new("package:2 core:1 pu:1", PCM_HEADER PCM_SAMPLE);
    test_rig_put(rig, "pcm-sensor-serv\n", "proc/77/comm");
    g_assert_true(test_rig_is_absent(rig, 1, "pcm-sensor-serv (process 77) is using*"));
    g_assert_null(pcm_facts(rig));
}

/* The IDs of the caches have gaps: 0, 8, 16, ... */
static TestRig *resctrl_rig_new(const char *topology, int cpus_per_cache)
{
    TestRig *rig = test_rig_new(&rw_sensor_resctrl, topology);
    test_rig_put(rig, "llc_occupancy\nmbm_total_bytes\n", RESCTRL "/info/L3_MON/mon_features");
    test_rig_put(rig, "", RESCTRL "/mon_groups/.keep");
    for (int cpu = 0; cpu < (int)rig->sample->n_cores; cpu++) {
        g_autofree char *id = g_strdup_printf("%d\n", cpu / cpus_per_cache * 8);
        test_rig_put(rig, id, "sys/devices/system/cpu/cpu%d/cache/index3/id", cpu);
    }
    return rig;
}

static void count(const TestRig *rig, const char *group, const char *domain, double gigabytes)
{
    g_autofree char *text = g_strdup_printf("%.0f\n", gigabytes * 1e9);
    test_rig_put(rig, gigabytes >= 0 ? text : "Unavailable\n",
                 RESCTRL "/%s/mon_data/mon_L3_%s/mbm_total_bytes", group, domain);
}

static void test_resctrl_adds_caches_and_control_groups(void)
{
    static const char *const caches[] = {"00", "08", "16", "24"};
    g_autoptr(TestRig) rig = resctrl_rig_new("package:2 numa:1 l3:2 core:2 pu:1", 2);
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < 4; i++)
            count(rig, ".", caches[i], 100 + round * 2 * (i + 1));
        count(rig, "database", "00", round * 20);
        g_assert_cmpint(test_rig_read(rig, 2), ==, round);
    }
    g_assert_cmpstr(test_rig_bandwidth(rig), ==, "0:0.0+13.0 1:0.0+7.0");

    count(rig, ".", "00", 1); /* started again */
    g_assert_true(test_rig_read(rig, 1));
    g_assert_cmpstr(test_rig_bandwidth(rig), ==, "1:0.0+0.0");
    count(rig, ".", "00", 4);
    count(rig, ".", "16", -1);
    g_assert_true(test_rig_read(rig, 1));
    g_assert_cmpstr(test_rig_bandwidth(rig), ==, "0:0.0+3.0");
}

static void test_resctrl_tells_sub_numa_nodes_apart(void)
{
    g_autoptr(TestRig) rig = resctrl_rig_new("package:1 l3:1 numa:2 core:2 pu:1", 4);
    for (int round = 0; round < 2; round++) {
        count(rig, ".", "00", round * 9);
        count(rig, ".", "00/mon_sub_L3_00", round * 2);
        count(rig, ".", "00/mon_sub_L3_01", round * 7);
        test_rig_read(rig, 1);
    }
    g_assert_cmpstr(test_rig_bandwidth(rig), ==, "0:0.0+2.0 1:0.0+7.0");
}

static void add_task(TestRig *rig, const char *job, const char *cpus)
{
    Rw__TaskStatus *task = RW_NEW(task_status);
    rw_set_string(&task->name, job);
    rw_set_string(&task->job, job);
    rw_set_string(&task->cpus, cpus);
    task->phase = RW__TASK_STATUS__PHASE__RUNNING;
    RW_APPEND(rig->tasks, tasks, task);
}

/* The one group of ours, relative to the mount, or NULL. */
static char *find_our_group(const TestRig *rig)
{
    g_autofree char *path = g_build_filename(rig->host.root, RESCTRL "/mon_groups", NULL);
    g_autoptr(GDir) groups = g_dir_open(path, 0, NULL);
    char *found = NULL;
    for (const char *name; (name = g_dir_read_name(groups)) != NULL;) {
        if (g_str_has_prefix(name, "rankwise-")) {
            g_assert_null(found);
            found = g_strconcat("mon_groups/", name, NULL);
        }
    }
    return found;
}

static void test_resctrl_follows_a_job(void)
{
    g_autoptr(TestRig) rig = resctrl_rig_new("numa:2 l3:1 core:2 pu:1", 2);
    test_rig_put(rig, "3\n", RESCTRL "/mon_groups/theirs/cpus_list");
    add_task(rig, "7", "1-2");
    add_task(rig, "8", "3");
    test_rig_read(rig, 1);
    g_autofree char *group = find_our_group(rig);
    test_rig_put(rig, "", RESCTRL "/%s/cpus_list", group); /* as the kernel would have */
    for (int round = 0; round < 2; round++) {
        count(rig, ".", "00", round * 10);
        count(rig, ".", "08", round * 5);
        count(rig, group, "00", round * 6);
        count(rig, group, "08", round * 1);
        test_rig_read(rig, 1);
    }
    g_autofree char *path = g_build_filename(rig->host.root, RESCTRL, group, NULL);
    g_autofree char *cpus = rw_sensor_text("%s/cpus_list", path);
    const Rw__Readings *readings = rig->sample->readings;
    g_assert_cmpstr(cpus, ==, "1-2");
    g_assert_cmpstr(test_rig_bandwidth(rig), ==, "0:6.0+4.0 1:1.0+4.0");
    g_assert_cmpuint(readings->n_jobs, ==, 1);
    g_assert_cmpstr(readings->jobs[0]->job, ==, "7");
    g_assert_cmpfloat(readings->jobs[0]->gbs, ==, 7);

    rig->tasks->tasks[0]->phase = RW__TASK_STATUS__PHASE__ENDED;
    test_rig_read(rig, 1);
    rw_remove_tree(path); /* the kernel's files do not stand in the way of rmdir */
    rw_make_folder(path, NULL);
    count(rig, ".", "00", 10 - 6 + 8); /* without the group's part, and 8 GB later */
    count(rig, ".", "08", 5 - 1 + 2);
    test_rig_read(rig, 1);
    g_assert_null(find_our_group(rig));
    g_assert_cmpstr(test_rig_bandwidth(rig), ==, "0:0.0+8.0 1:0.0+2.0");
}

static void test_resctrl_absences(void)
{
    g_autoptr(TestRig) rig = test_rig_new(&rw_sensor_resctrl, "core:1 pu:1");
    g_assert_true(test_rig_is_absent(rig, 1, "*has no resctrl"));
    test_rig_put(rig, "", RESCTRL "/.keep");
    g_assert_true(test_rig_is_absent(rig, 1, "*not mounted"));
    test_rig_put(rig, "llc_occupancy\n", RESCTRL "/info/L3_MON/mon_features");
    g_assert_true(test_rig_is_absent(rig, 1, "*does not count memory*"));
    test_rig_put(rig, "mbm_total_bytes\n", RESCTRL "/info/L3_MON/mon_features");
    g_assert_true(test_rig_is_absent(rig, 1, "*unavailable"));
}

/* The kernel's software clock stands in for a memory controller: an event each nanosecond makes
 * 64 GB/s. The umask has only a bit that its format leaves out, so the event must stay 0. */
static void test_perf_counts(void)
{
    static const char *const files[][2] = {
        {"type", "1\n"},
        {"cpumask", "0\n"},
        {"format/event", "config:0-7\n"},
        {"format/umask", "config:8-15,32\n"},
        {"events/cas_count_read", "event=0x00,umask=0x200\n"},
        {"events/cas_count_read.scale", "6.103515625e-5\n"},
        {"events/cas_count_write_sch0", "event=0x00\n"},
        {"events/clockticks", "event=0x00\n"},
    };
    g_autoptr(TestRig) rig = test_rig_new(&rw_sensor_perf, "package:2 numa:1 core:2 pu:1");
    g_assert_true(test_rig_is_absent(rig, 1, "*no memory controller*"));
    for (size_t i = 0; i < G_N_ELEMENTS(files); i++)
        test_rig_put(rig, files[i][1], "sys/bus/event_source/devices/uncore_imc_0/%s", files[i][0]);
    test_rig_put(rig, "0-1\n", "sys/devices/system/cpu/cpu0/topology/core_siblings_list");
    if (!test_rig_is_absent(rig, 60, "*second reading") && geteuid() != 0) {
        g_test_skip("needs root");
        return;
    }
    g_usleep(50000);
    g_assert_true(test_rig_read(rig, 1));
    g_assert_cmpuint(rig->sample->readings->n_bandwidth, ==, 1);
    g_assert_cmpfloat_with_epsilon(rig->sample->readings->bandwidth[0]->others_gbs, 128, 20);
}

static void test_frequency_is_that_of_busy_cores(void)
{
    g_autoptr(TestRig) rig = test_rig_new(&rw_sensor_frequency, "core:3 pu:1");
    g_assert_true(test_rig_is_absent(rig, 1, "*no cpufreq*"));
    g_assert_false(rig->sample->readings->has_frequency_case);
    static const char *const khz[] = {"800000\n", "3000000\n", "3400000\n"};
    for (int cpu = 0; cpu < 3; cpu++)
        test_rig_put(rig, khz[cpu], "sys/devices/system/cpu/cpu%d/cpufreq/scaling_cur_freq", cpu);
    g_assert_true(test_rig_read(rig, 1));
    g_assert_cmpfloat(rig->sample->readings->frequency_mhz, ==, 2400);
    rig->sample->cores[1]->own = rig->sample->cores[2]->others = 1;
    g_assert_true(test_rig_read(rig, 1));
    g_assert_cmpfloat(rig->sample->readings->frequency_mhz, ==, 3200);
}

static void test_pressure(void)
{
    g_autoptr(TestRig) rig = test_rig_new(&rw_sensor_pressure, "core:1 pu:1");
    g_assert_true(test_rig_is_absent(rig, 1, "*/proc/pressure"));
    test_rig_put(rig, "some avg10=50.00 avg60=1.00 avg300=0.00 total=9\n", "proc/pressure/cpu");
    test_rig_put(rig, "some avg10=25.00 avg60=1.00\nfull avg10=3.00\n", "proc/pressure/memory");
    g_assert_true(test_rig_read(rig, 1));
    g_assert_cmpfloat(rig->sample->readings->cpu_pressure, ==, 0.5);
    g_assert_cmpfloat(rig->sample->readings->memory_pressure, ==, 0.25);
}

/* This is what keeps a calibration from showing as other people's load. */
static void test_threads_are_charged_where_they_run(void)
{
    static RwCpuUsage cpus[CPU_SETSIZE];
    RwUsage usage = {cpus, CPU_SETSIZE};
    int cpu = sched_getcpu();
    cpu_set_t here = {0};
    CPU_SET(cpu, &here);
    sched_setaffinity(0, sizeof here, &here);

    RwMeter *meter = rw_meter_new("");
    rw_meter_charge_threads(meter, getpid(), &usage);
    double before = cpus[cpu].cpu_seconds;
    for (clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 5;)
        continue;
    rw_meter_charge_threads(meter, getpid(), &usage);
    g_assert_cmpfloat_with_epsilon(cpus[cpu].cpu_seconds - before, 0.2, 0.05);
    rw_meter_free(meter);
}

static void check_nothing_is_lost(RwTopology *topology, GRand *dice)
{
    rw_auto Rw__Sample *sample = RW_NEW(sample);
    rw_auto Rw__Readings *readings = RW_NEW(readings);
    RW_EACH_CORE (core, topology) {
        RW_APPEND(sample, cores, RW_NEW(sample__core));
        sample->cores[core->logical_index]->own = (float)g_rand_boolean(dice);
        sample->cores[core->logical_index]->others = (float)g_rand_double(dice);
    }
    g_autoptr(RwBandwidth) bandwidth = rw_bandwidth_new(topology, sample);
    rw_bandwidth_add_total(bandwidth, hwloc_get_root_obj(topology)->cpuset, 100);
    rw_bandwidth_report(bandwidth, readings);
    double sum = 0;
    RW_EACH_FIELD (Rw__Readings__Bandwidth, used, readings, bandwidth)
        sum += used->own_gbs + used->others_gbs;
    g_assert_cmpfloat_with_epsilon(sum, 100, 0.01);
}

static void test_real_machines(void)
{
    static const char folder[] = "../shared/data/topologies";
    g_autoptr(GDir) files = g_dir_open(folder, 0, NULL);
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    g_autoptr(GHashTable) kinds = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (files == NULL)
        g_test_skip("../shared/data/topologies is not there");
    for (const char *name; files != NULL && (name = g_dir_read_name(files)) != NULL;) {
        if (!g_str_has_suffix(name, ".xml"))
            continue;
        g_test_message("%s", name);
        g_autofree char *xml = rw_sensor_text("%s/%s", folder, name);
        g_autoptr(RwTopology) topology = rw_topology_from_xml(xml, NULL);
        rw_auto Rw__Hardware *hardware = rw_hardware_describe(topology);
        int cores = 0;
        RW_EACH_FIELD (Rw__Hardware__CoreKind, kind, hardware, core_kinds)
            cores += (int)kind->cores;
        g_assert_cmpint(cores, ==,
                        hwloc_get_nbobjs_by_depth(topology, rw_topology_core_depth(topology)));
        g_assert_true(g_hash_table_add(kinds, g_strdup(hardware->kind)));
        if (g_str_has_prefix(name, "intel-hybrid")) {
            g_assert_cmpuint(hardware->core_kinds[0]->max_mhz, ==, 3900);
            g_assert_cmpuint(hardware->core_kinds[0]->cores, ==, 8);
            g_assert_cmpuint(hardware->threads_per_core, ==, 2);
        }
        check_nothing_is_lost(topology, dice);
    }
}

int main(int argc, char **argv)
{
    g_setenv("PATH", "/nowhere", TRUE); /* not the real pcm-memory */
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pcm/divides-a-socket-by-busy-time", test_pcm_divides_a_socket_by_busy_time);
    g_test_add_func("/pcm/is-started-again", test_pcm_is_started_again);
    g_test_add_func("/pcm/absences", test_pcm_absences);
    g_test_add_func("/pcm/leaves-another-alone", test_pcm_leaves_another_alone);
    g_test_add_func("/resctrl/adds-up", test_resctrl_adds_caches_and_control_groups);
    g_test_add_func("/resctrl/sub-numa", test_resctrl_tells_sub_numa_nodes_apart);
    g_test_add_func("/resctrl/follows-a-job", test_resctrl_follows_a_job);
    g_test_add_func("/resctrl/absences", test_resctrl_absences);
    g_test_add_func("/perf/counts", test_perf_counts);
    g_test_add_func("/frequency/is-that-of-busy-cores", test_frequency_is_that_of_busy_cores);
    g_test_add_func("/pressure/fractions", test_pressure);
    g_test_add_func("/usage/threads", test_threads_are_charged_where_they_run);
    g_test_add_func("/hardware/real-machines", test_real_machines);
    return g_test_run();
}
