#include "agent/metrics.h"

#include "common/calibration.h"
#include "common/units.h"

/* These two expect `metrics` and `node` in scope. */
#define ADD(...) rw_metrics_add(metrics, __VA_ARGS__, "node", node)
#define ADD_FOR_NUMA(item, ...) ADD(__VA_ARGS__, "numa_node", rw_text("%u", (item)->numa_node).text)

static const double GB = 1e9;

static void add_tasks(RwMetrics *metrics, const char *node, const Rw__Report *report)
{
    double held = 0, troubled = 0, repairs = 0;
    RW_EACH_FIELD (Rw__TaskStatus, task, report, tasks) {
        held += task->phase != RW__TASK_STATUS__PHASE__ENDED;
        troubled += *task->problem != '\0';
        repairs += task->repairs;
    }
    rw_metrics_gauge(metrics, "rankwise_node_jobs", "Jobs that have cores on the node.");
    ADD(held);
    rw_metrics_gauge(metrics, "rankwise_node_unpinned_jobs", "Jobs that could not be pinned.");
    ADD(troubled);
    rw_metrics_gauge(metrics, "rankwise_node_cpuset_repairs",
                     "How often the present jobs' cpusets were found changed, and put right.");
    ADD(repairs);
}

static void add_survey(RwMetrics *metrics, const char *node, const Rw__Survey *survey)
{
    rw_metrics_gauge(metrics, "rankwise_node_sensor_present", "1 if the sensor works here.");
    RW_EACH_FIELD (Rw__SensorStatus, sensor, survey, sensors)
        ADD(sensor->present != 0, "sensor", sensor->name);
    if (survey->calibration == NULL)
        return;
    rw_metrics_gauge(metrics, "rankwise_node_peak_bandwidth_bytes_per_second",
                     "The most that the memory delivered when it was calibrated.");
    RW_EACH_FIELD (Rw__Calibration__Curve, curve, survey->calibration, curves)
        ADD_FOR_NUMA(curve, rw_curve_peak_gbs(curve) * GB);
}

static void add_cores(RwMetrics *metrics, const char *node, const Rw__Sample *sample)
{
    double own = 0, others = 0;
    RW_EACH_FIELD (Rw__Sample__Core, core, sample, cores) {
        own += core->own;
        others += core->others;
    }
    rw_metrics_gauge(metrics, "rankwise_node_cores", "Cores that the agent may use.");
    ADD((double)sample->n_cores);
    rw_metrics_gauge(metrics, "rankwise_node_busy_cores", "Busy cores in the latest sample.");
    ADD(own, "user", "rankwise");
    ADD(others, "user", "others");
}

static void add_memory(RwMetrics *metrics, const char *node, const Rw__Sample *sample)
{
    rw_metrics_gauge(metrics, "rankwise_node_memory_bytes", "All of the memory.");
    RW_EACH_FIELD (Rw__Sample__Memory, memory, sample, memory)
        ADD_FOR_NUMA(memory, (double)memory->total);
    rw_metrics_gauge(metrics, "rankwise_node_used_memory_bytes", "Memory in use, without caches.");
    RW_EACH_FIELD (Rw__Sample__Memory, memory, sample, memory) {
        ADD_FOR_NUMA(memory, (double)memory->own, "user", "rankwise");
        ADD_FOR_NUMA(memory, (double)memory->others, "user", "others");
    }
}

static void add_readings(RwMetrics *metrics, const char *node, const Rw__Readings *readings)
{
    rw_metrics_gauge(metrics, "rankwise_node_bandwidth_bytes_per_second",
                     "Memory reads and writes together.");
    RW_EACH_FIELD (Rw__Readings__Bandwidth, used, readings, bandwidth) {
        ADD_FOR_NUMA(used, used->own_gbs * GB, "user", "rankwise");
        ADD_FOR_NUMA(used, used->others_gbs * GB, "user", "others");
    }
    rw_metrics_gauge(metrics, "rankwise_node_frequency_hertz", "The clock of the busy cores.");
    if (readings->has_frequency_case != 0)
        ADD(readings->frequency_mhz * 1e6);
    rw_metrics_gauge(metrics, "rankwise_node_pressure_ratio",
                     "The part of the last 10 s in which some task stalled for the resource.");
    if (readings->has_cpu_pressure_case != 0)
        ADD(readings->cpu_pressure, "resource", "cpu");
    if (readings->has_memory_pressure_case != 0)
        ADD(readings->memory_pressure, "resource", "memory");
}

static void add_power(RwMetrics *metrics, const char *node, const Rw__Power *power)
{
    rw_metrics_gauge(metrics, "rankwise_node_package_watts", "What a package or its memory draws.");
    RW_EACH_FIELD (Rw__Power__Package, package, power, packages) {
        ADD(package->watts, "cpus", package->cpus, "part", "processor");
        if (package->has_memory_watts_case != 0)
            ADD(package->memory_watts, "cpus", package->cpus, "part", "memory");
    }
    rw_metrics_gauge(metrics, "rankwise_node_package_cap_watts", "Our cap on a package.");
    RW_EACH_FIELD (Rw__Power__Package, package, power, packages)
        if (package->has_cap_watts_case != 0)
            ADD(package->cap_watts, "cpus", package->cpus);
    rw_metrics_gauge(metrics, "rankwise_node_predicted_watts", "The node's power, 10 s ahead.");
    ADD(power->predicted_watts);
    rw_metrics_counter(metrics, "rankwise_node_job_joules_total", "A running job's energy here.");
    RW_EACH_FIELD (Rw__Energy, energy, power, jobs)
        ADD(energy->joules, "job_id", energy->job);
    rw_metrics_gauge(metrics, "rankwise_node_job_predicted_pace_ratio",
                     "A job's rate of progress 10 s ahead, over its present one.");
    RW_EACH_FIELD (Rw__Energy, energy, power, jobs)
        if (energy->has_predicted_pace_case != 0)
            ADD(energy->predicted_pace, "job_id", energy->job);
}

void rw_agent_write_metrics(RwMetrics *metrics, const RwAgentState *state)
{
    const char *node = state->node;
    rw_metrics_gauge(metrics, "rankwise_node_connected", "1 while the agent has a coordinator.");
    ADD(state->connected);
    add_tasks(metrics, node, state->report);
    add_survey(metrics, node, state->survey);
    if (state->sample == NULL)
        return;
    add_cores(metrics, node, state->sample);
    add_memory(metrics, node, state->sample);
    if (state->sample->power != NULL)
        add_power(metrics, node, state->sample->power);
    if (state->sample->readings != NULL)
        add_readings(metrics, node, state->sample->readings);
}
