#include "agent/power/check.h"

#include <signal.h>
#include <stdio.h>

#include "agent/power/controls.h"
#include "agent/sensors/benchmark.h"
#include "agent/sensors/sampler.h"
#include "agent/sensors/sensor.h"
#include "common/daemon.h"

enum {
    /* pcm-memory is slow to start. */
    MOST_STEPS = 15
};
static const double STEP_SECONDS = 1, SETTLING_SECONDS = 2;
static const double BUSY_CORES = 0.5;
/* Counted traffic over the bytes that were moved. Caches keep some, and prefetchers add some. */
static const double LEAST_TRAFFIC = 0.7, MOST_TRAFFIC = 1.5;
static const double LEAST_RISE = 1.1, LEAST_NUMA_RATIO = 1.05;
static const double CAP_LEVEL = 0.8, CAP_TOLERANCE = 1.08;
static const double CLOCK_LEVEL = 0.6, MOST_SLOWED_RATE = 0.85;

typedef struct {
    RwSensorHost host;
    RwSampler *sampler;
    RwLoad *compute;
    const RwSensor *meter; /* the first that has measured power */
    int failures;
} Bench;

/* One sensor, with nothing else to stand in for it. */
typedef struct {
    Bench *bench;
    const RwSensor *sensor;
    const Rw__Report *tasks;
    void *state;
    double sampled_at;
    Rw__Sample *sample;
    double rate; /* of the load, in the last step */
} Probe;

static Probe make_probe(Bench *bench, const RwSensor *sensor, const Rw__Report *tasks)
{
    return (Probe){bench, sensor, tasks, g_malloc0(sensor->state_size), rw_sensor_clock()};
}

static void clear_probe(Probe *probe)
{
    probe->sensor->clear(probe->state);
    g_free(probe->state);
    rw_message_free(probe->sample);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Probe, clear_probe)

static bool read_probe(Probe *probe, GError **error)
{
    const RwSensorHost *host = &probe->bench->host;
    double before = probe->sampled_at;
    probe->sampled_at = rw_sensor_clock();
    RW_REPLACE(probe->sample, rw_sampler_take(probe->bench->sampler));
    probe->sample->readings = RW_NEW(readings);
    g_autoptr(RwBandwidth) bandwidth = rw_bandwidth_new(host->topology, probe->sample);
    RwInterval interval = {probe->sampled_at - before, probe->tasks, probe->sample, bandwidth};
    bool present = probe->sensor->read(probe->state, host, &interval, error);
    rw_bandwidth_report(bandwidth, probe->sample->readings);
    return present;
}

/* Takes a reading of a whole step under the load, which is NULL for none. */
static bool measure(Probe *probe, RwLoad *load, GError **error)
{
    g_autoptr(GError) cause = NULL;
    /* This only starts the interval. Right after another reading, counters may not have moved. */
    read_probe(probe, probe->sample == NULL ? &cause : NULL);
    for (int step = 0; step < MOST_STEPS && (cause == NULL || cause->code == RW_ERROR_UNAVAILABLE);
         step++) {
        g_clear_error(&cause);
        if (load != NULL)
            probe->rate = rw_load_run(load, STEP_SECONDS);
        else
            g_usleep((gulong)(STEP_SECONDS * G_USEC_PER_SEC));
        if (read_probe(probe, &cause))
            return true;
    }
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

static void print_line(const char *part, const char *verdict, const char *finding)
{
    printf("%-11s %-8s %s\n", part, verdict, finding);
    fflush(stdout);
}

static void leave_out(const char *part, const GError *error)
{
    print_line(part, "absent", error->message);
}

G_GNUC_PRINTF(4, 5)
static void judge(Bench *bench, const char *part, bool works, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *finding = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    print_line(part, works ? "works" : "FAILS", finding);
    bench->failures += !works;
}

static bool is_about(double counted, double moved)
{
    return counted > LEAST_TRAFFIC * moved && counted < MOST_TRAFFIC * moved;
}

static void check_bandwidth(Bench *bench, const RwSensor *sensor, RwLoad *stream)
{
    /* A job on every core, for a sensor that counts by job. */
    rw_auto Rw__Report *tasks = RW_NEW(report);
    RW_APPEND(tasks, tasks, RW_NEW(task_status));
    Rw__TaskStatus *task = tasks->tasks[0];
    task->phase = RW__TASK_STATUS__PHASE__RUNNING;
    rw_set_string(&task->name, "check");
    rw_take_string(&task->cpus,
                   rw_cpuset_format(hwloc_topology_get_topology_cpuset(bench->host.topology)));

    g_auto(Probe) probe = make_probe(bench, sensor, tasks);
    g_autoptr(GError) error = NULL;
    /* The first reading may be older than the load. */
    measure(&probe, stream, &error);
    if (error != NULL || !measure(&probe, stream, &error)) {
        leave_out(sensor->name, error);
        return;
    }
    const Rw__Readings *readings = probe.sample->readings;
    double total = 0, job = readings->n_jobs > 0 ? readings->jobs[0]->gbs : 0;
    RW_EACH_FIELD (Rw__Readings__Bandwidth, used, readings, bandwidth)
        total += used->own_gbs + used->others_gbs;
    judge(bench, sensor->name, is_about(total, probe.rate), "counts %.1f GB/s while %.1f are moved",
          total, probe.rate);
    if (sensor == &rw_sensor_resctrl)
        judge(bench, sensor->name, is_about(job, probe.rate), "counts %.1f GB/s for the job", job);
}

static void check_meter(Bench *bench, const RwSensor *sensor)
{
    g_auto(Probe) probe = make_probe(bench, sensor, NULL);
    g_autoptr(GError) error = NULL;
    double idle = measure(&probe, NULL, &error) ? probe.sample->power->watts : 0;
    if (error != NULL || !measure(&probe, bench->compute, &error)) {
        leave_out(sensor->name, error);
        return;
    }
    const Rw__Power *busy = probe.sample->power;
    judge(bench, sensor->name, busy->watts > LEAST_RISE * idle,
          "%.0f W idle and %.0f W busy, in %zu package%s", idle, busy->watts, busy->n_packages,
          rw_plural(busy->n_packages));
    bench->meter = bench->meter ?: sensor;
}

static bool cap_first_package(Probe *probe, RwControls *controls, double watts, GError **error)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(probe->sample->power->packages[0]->cpus, NULL);
    if (watts > 0)
        rw_controls_want_cap(controls, cpus, watts);
    if (!rw_controls_commit(controls, error))
        return false;
    rw_load_run(probe->bench->compute, SETTLING_SECONDS);
    return measure(probe, probe->bench->compute, error);
}

static void check_caps(Bench *bench, RwControls *controls)
{
    g_auto(Probe) probe = make_probe(bench, bench->meter ?: &rw_sensor_powercap, NULL);
    g_autoptr(GError) error = NULL;
    if (!rw_controls_can_cap(controls, &error) || !measure(&probe, bench->compute, &error)) {
        leave_out("caps", error);
        return;
    }
    double free = probe.sample->power->packages[0]->watts, cap = CAP_LEVEL * free;
    double capped = cap_first_package(&probe, controls, cap, &error)
                        ? probe.sample->power->packages[0]->watts
                        : 0;
    if (error != NULL || !cap_first_package(&probe, controls, 0, &error)) {
        judge(bench, "caps", false, "%s", error->message);
        return;
    }
    double after = probe.sample->power->packages[0]->watts;
    judge(bench, "caps", capped < CAP_TOLERANCE * cap && after > CAP_TOLERANCE * cap,
          "a package draws %.0f W, %.0f W under a cap of %.0f W, and then %.0f W", free, capped,
          cap, after);
}

/* With 0 there is no limit. Returns the load's rate. */
static double run_at(Bench *bench, RwControls *controls, double limit, double *khz, GError **error)
{
    const RwCpuSet *cpus = hwloc_topology_get_topology_cpuset(bench->host.topology);
    if (limit > 0)
        rw_controls_want_clock(controls, cpus, limit);
    rw_controls_commit(controls, *error == NULL ? error : NULL);
    double rate = rw_load_run(bench->compute, STEP_SECONDS);
    *khz = rw_controls_read_clock(controls, cpus).present;
    return rate;
}

static void check_clock(Bench *bench, RwControls *controls)
{
    g_autoptr(GError) error = NULL;
    if (!rw_controls_can_clock(controls, hwloc_topology_get_topology_cpuset(bench->host.topology),
                               &error)) {
        leave_out("cpufreq", error);
        return;
    }
    double khz[3];
    double free = run_at(bench, controls, 0, &khz[0], &error);
    double slowed = run_at(bench, controls, CLOCK_LEVEL * khz[0], &khz[1], &error) / free;
    double after = run_at(bench, controls, 0, &khz[2], &error) / free;
    if (error != NULL)
        judge(bench, "cpufreq", false, "%s", error->message);
    else
        judge(bench, "cpufreq", slowed < MOST_SLOWED_RATE && after > MOST_SLOWED_RATE,
              "%.1f GHz, %.1f under a limit, and then %.1f; work went at %.0f%%, and then %.0f%%",
              khz[0] / 1e6, khz[1] / 1e6, khz[2] / 1e6, 100 * slowed, 100 * after);
}

/* `local` streams from the first NUMA node's own memory. */
static void check_numa(Bench *bench, hwloc_obj_t first, RwLoad *local)
{
    hwloc_obj_t far = first;
    RW_EACH_NUMA_NODE (numa, bench->host.topology)
        if (!hwloc_bitmap_intersects(numa->cpuset, first->cpuset))
            far = numa;
    if (far == first) {
        print_line("numa", "absent", "all memory is equally near");
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(RwLoad) remote = rw_load_stream(bench->host.topology, first, far, &error);
    if (remote == NULL) {
        leave_out("numa", error);
        return;
    }
    double near_gbs = rw_load_run(local, STEP_SECONDS), far_gbs = rw_load_run(remote, STEP_SECONDS);
    judge(bench, "numa", near_gbs > LEAST_NUMA_RATIO * far_gbs,
          "node %u's cores get %.1f GB/s from its memory, and %.1f from node %u's", first->os_index,
          near_gbs, far_gbs, far->os_index);
}

static void check_memory(Bench *bench)
{
    static const RwSensor *const sensors[] = {&rw_sensor_pcm, &rw_sensor_resctrl, &rw_sensor_perf};
    hwloc_obj_t first = hwloc_get_obj_by_type(bench->host.topology, HWLOC_OBJ_NUMANODE, 0);
    g_autoptr(GError) error = NULL;
    g_autoptr(RwLoad) local = rw_load_stream(bench->host.topology, first, first, &error);
    if (local == NULL) {
        judge(bench, "memory", false, "%s", error->message);
        return;
    }
    RW_EACH_OF (const RwSensor, sensor, sensors, G_N_ELEMENTS(sensors))
        check_bandwidth(bench, sensor, local);
    check_numa(bench, first, local);
}

/* An interrupt waits until the controls are restored. The journal answers for a SIGKILL. */
static void check_controls(Bench *bench)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    RwControls *controls =
        rw_controls_new(bench->host.root, bench->host.topology, RW_POWER_JOURNAL);
    check_caps(bench, controls);
    check_clock(bench, controls);
    rw_controls_free(controls);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

static bool check_idle(RwSampler *sampler, GError **error)
{
    g_usleep(G_USEC_PER_SEC / 2);
    rw_auto Rw__Sample *sample = rw_sampler_take(sampler);
    double busy = 0;
    RW_EACH_FIELD (Rw__Sample__Core, core, sample, cores)
        busy += core->others;
    return busy < BUSY_CORES || rw_fail(error, RW_ERROR_REFUSED,
                                        "%.1f cores are busy; the check would slow that work, and "
                                        "be misled by it",
                                        busy);
}

bool rw_check_hardware(GError **error)
{
    static const RwSensor *const meters[] = {&rw_sensor_powercap, &rw_sensor_hwmon,
                                             &rw_sensor_pcm_server};
    if (!rw_daemon_enter_home("agent", error))
        return rw_fail_within(error, "the check takes the agent's place, so stop that first: ");
    g_autoptr(RwTopology) topology = rw_topology_discover(error);
    g_autoptr(RwSampler) sampler = topology != NULL ? rw_sampler_new(topology) : NULL;
    if (sampler == NULL || !check_idle(sampler, error))
        return false;
    g_autoptr(RwLoad) compute = rw_load_compute(topology);
    Bench bench = {{topology, rw_sensor_root()}, sampler, compute};
    RW_EACH_OF (const RwSensor, sensor, meters, G_N_ELEMENTS(meters))
        check_meter(&bench, sensor);
    check_controls(&bench);
    check_memory(&bench);
    print_line("nri", "by hand",
               "with an MPIJob running, `crictl inspect` of a worker should name the job's CPUs");
    return bench.failures == 0 || rw_fail(error, RW_ERROR_FAILED, "%d check%s failed",
                                          bench.failures, rw_plural((uint64_t)bench.failures));
}
