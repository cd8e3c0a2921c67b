#include "agent/power/power.h"

#include "agent/power/consumer.h"
#include "agent/power/journal.h"
#include "common/daemon.h"
#include "common/error.h"
#include "common/file.h"
#include "common/home.h"

#define ACCOUNTS "energy"

static const double SAVE_SECONDS = 10;
/* A longer interval is more likely a clock that was set. */
static const double LONGEST_SAMPLE_SECONDS = 60;
/* These scale the forecaster's inputs to about 1. */
static const float USUAL_MHZ = 4000, USUAL_GBS_PER_CORE = 5;

struct RwPower {
    RwPowerScene scene;
    RwForecaster *forecaster; /* NULL until power is measured */
    char *accounts;
    double cap_watts;
    double sampled_at;        /* Unix seconds */
    double elapsed, saved_at; /* on a clock that never goes back */
    bool has_saved, is_capped, is_failing;
};

static void load_accounts(RwPower *power)
{
    rw_auto Rw__EnergyAccounts *saved =
        rw_file_read_message(power->accounts, &rw__energy_accounts__descriptor, NULL);
    power->has_saved = saved != NULL;
    for (size_t i = 0; saved != NULL && i < saved->n_tasks; i++) {
        RwConsumer *consumer = rw_consumer_new(saved->tasks[i]->job, saved->tasks[i]);
        consumer->is_assigned = true; /* until we hear otherwise */
        g_ptr_array_add(power->scene.consumers, consumer);
    }
}

static void save_accounts(RwPower *power)
{
    rw_auto Rw__EnergyAccounts *accounts = RW_NEW(energy_accounts);
    RW_EACH (RwConsumer, consumer, power->scene.consumers) {
        if (!consumer->is_counted)
            continue;
        RW_APPEND(accounts, tasks, rw_message_copy(consumer->energy));
        rw_set_string(&accounts->tasks[accounts->n_tasks - 1]->job, consumer->name);
    }
    if (accounts->n_tasks > 0 || power->has_saved)
        rw_file_write_message(power->accounts, accounts, NULL);
    power->has_saved = accounts->n_tasks > 0;
    power->saved_at = power->elapsed;
}

RwPower *rw_power_new(const char *root, RwTopology *topology, const char *state)
{
    g_autofree char *journal = g_build_filename(state, RW_POWER_JOURNAL, NULL);
    RwPower *power = g_new(RwPower, 1);
    *power = (RwPower){
        {rw_controls_new(root, topology, journal), rw_packages_make(topology),
         g_ptr_array_new_with_free_func((GDestroyNotify)rw_consumer_free)},
        .accounts = g_build_filename(state, ACCOUNTS, NULL),
    };
    load_accounts(power);
    return power;
}

void rw_power_free(RwPower *power)
{
    rw_controls_free(power->scene.controls);
    save_accounts(power);
    rw_packages_clear(&power->scene.packages);
    g_ptr_array_unref(power->scene.consumers);
    g_clear_pointer(&power->forecaster, rw_forecaster_free);
    g_free(power->accounts);
    g_free(power);
}

static void slow(RwPowerScene *scene, const RwConsumer *consumer)
{
    double level = consumer->verdict.level;
    if (consumer->means == RW_MEANS_CLOCK) {
        rw_controls_want_clock(scene->controls, consumer->cpus, level * consumer->free_khz);
        return;
    }
    RW_EACH (RwPackage, package, scene->packages.all) {
        double watts = MAX(level * package->free_watts, rw_package_least_watts(package));
        if (!hwloc_bitmap_intersects(package->cpus, consumer->cpus) ||
            (package->cap > 0 && package->cap <= watts))
            continue;
        package->cap = watts;
        package->is_saving = true;
    }
}

static void lift_caps(RwPowerScene *scene)
{
    RW_EACH (RwPackage, package, scene->packages.all) {
        package->cap = 0;
        package->is_saving = false;
    }
}

/* Brings the controls into line with the budget and every job's level. */
static void act(RwPower *power)
{
    RwPowerScene *scene = &power->scene;
    power->is_capped = power->cap_watts > 0 && rw_controls_can_cap(scene->controls, NULL);
    rw_packages_divide(&scene->packages, power->is_capped ? power->cap_watts : 0);
    lift_caps(scene);
    RW_EACH (RwPackage, package, scene->packages.all)
        package->cap = package->budget < package->limit ? package->budget : 0;
    RW_EACH (RwConsumer, consumer, power->scene.consumers)
        if (consumer->verdict.level < 1)
            slow(scene, consumer);
    RW_EACH (RwPackage, package, scene->packages.all)
        if (package->cap > 0)
            rw_controls_want_cap(scene->controls, package->cpus, package->cap);

    g_autoptr(GError) error = NULL;
    if (!rw_controls_commit(scene->controls, &error)) {
        if (!power->is_failing)
            g_warning("power control has failed: %s", error->message);
        power->is_capped = false;
        lift_caps(scene);
    }
    power->is_failing = error != NULL;
}

static RwConsumer *find(const RwPower *power, const char *name)
{
    RW_EACH (RwConsumer, consumer, power->scene.consumers)
        if (g_str_equal(consumer->name, name))
            return consumer;
    return NULL;
}

static RwConsumer *consumer_of(RwPower *power, const char *name, const char *job)
{
    RwConsumer *consumer = find(power, name);
    if (consumer == NULL)
        g_ptr_array_add(power->scene.consumers, consumer = rw_consumer_new(name, NULL));
    if (*consumer->energy->job == '\0')
        rw_set_string(&consumer->energy->job, job);
    return consumer;
}

static void add_cpus(RwCpuSet *cpus, const char *list)
{
    g_autoptr(RwCpuSet) more = rw_cpuset_parse(list, NULL);
    if (more != NULL)
        hwloc_bitmap_or(cpus, cpus, more);
}

static void assign_task(RwConsumer *consumer, const Rw__Task *task)
{
    consumer->is_assigned = true;
    consumer->allowed = task->allowed_slowdown;
    consumer->agreed = task->share->ranks < task->ranks ? task->agreed_level ?: 1 : 0;
    add_cpus(consumer->claimed, task->share->cpus);
    if (task->offer != NULL && task->offer->share != NULL)
        add_cpus(consumer->claimed, task->offer->share->cpus);
}

void rw_power_assign(RwPower *power, const Rw__Assignment *assignment)
{
    power->cap_watts = assignment->cap_watts;
    RW_EACH (RwConsumer, old, power->scene.consumers) {
        old->is_assigned = false;
        old->allowed = 0;
        hwloc_bitmap_zero(old->claimed);
    }
    RW_EACH_FIELD (Rw__Task, task, assignment, tasks)
        if (task->share != NULL)
            assign_task(consumer_of(power, task->name, task->job), task);
    RW_EACH (RwConsumer, consumer, power->scene.consumers) {
        bool crowded =
            consumer->means == RW_MEANS_CAP && !rw_consumer_is_alone(consumer, &power->scene);
        if (consumer->allowed == 0)
            rw_set_string(&consumer->energy->state, "");
        if (consumer->means != RW_MEANS_NONE && (consumer->allowed == 0 || crowded))
            rw_consumer_release(consumer);
    }
    act(power);
}

void rw_power_disconnect(RwPower *power)
{
    RW_EACH (RwConsumer, consumer, power->scene.consumers)
        consumer->agreed = consumer->agreed > 0 ? 1 : 0;
}

static Rw__Energy *final_energy(const RwConsumer *consumer, double end_time)
{
    Rw__Energy *energy = RW_NEW(energy);
    double uncounted = consumer->counted_to > 0 ? MAX(end_time - consumer->counted_to, 0) : 0;
    energy->joules = consumer->energy->joules + consumer->energy->watts * uncounted;
    energy->lost_seconds = consumer->energy->lost_seconds;
    energy->grace_seconds = consumer->energy->grace_seconds;
    return energy;
}

/* Returns whether a job that was slowed has ended or moved. */
static bool follow_task(RwConsumer *consumer, Rw__TaskStatus *status)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_new();
    if (status->phase == RW__TASK_STATUS__PHASE__RUNNING)
        add_cpus(cpus, status->cpus);
    bool moved = consumer->means != RW_MEANS_NONE && !hwloc_bitmap_isequal(cpus, consumer->cpus);
    if (moved)
        rw_consumer_release(consumer);
    hwloc_bitmap_copy(consumer->cpus, cpus);
    consumer->is_reported = true;
    if (status->outcome != NULL)
        RW_REPLACE(status->outcome->energy,
                   consumer->is_counted ? final_energy(consumer, status->end_time) : NULL);
    return moved;
}

void rw_power_follow(RwPower *power, Rw__Report *report)
{
    bool changed = false;
    RW_EACH_FIELD (Rw__TaskStatus, status, report, tasks)
        changed |= follow_task(consumer_of(power, status->name, status->job), status);
    for (guint i = power->scene.consumers->len; i-- > 0;) {
        RwConsumer *consumer = power->scene.consumers->pdata[i];
        if (!consumer->is_reported && !consumer->is_assigned)
            g_ptr_array_remove_index_fast(power->scene.consumers, i);
        else
            consumer->is_reported = false;
    }
    if (changed)
        act(power);
}

static RwCircumstances circumstances_of(const Rw__Sample *sample)
{
    RwCircumstances now = {.frequency = sample->readings->frequency_mhz / USUAL_MHZ,
                           .power = sample->power->watts / sample->power->peak_watts};
    float cores = (float)sample->n_cores;
    RW_EACH_FIELD (Rw__Sample__Core, core, sample, cores)
        now.load += (core->own + core->others) / cores;
    RW_EACH_FIELD (Rw__Readings__Bandwidth, used, sample->readings, bandwidth)
        now.bandwidth += (used->own_gbs + used->others_gbs) / cores / USUAL_GBS_PER_CORE;
    return now;
}

/* As the node was during the sample. */
static void describe_node(RwPower *power, Rw__Sample *sample)
{
    RwPowerScene *scene = &power->scene;
    Rw__Power *node = sample->power;
    node->can_cap = rw_controls_can_cap(scene->controls, NULL);
    node->can_set_frequency = rw_controls_can_clock(
        scene->controls, hwloc_topology_get_topology_cpuset(scene->packages.topology), NULL);
    rw_packages_describe(&scene->packages, node);
    if (power->is_capped) {
        node->has_cap_watts_case = RW__POWER__HAS_CAP_WATTS_CAP_WATTS;
        node->cap_watts = (float)power->cap_watts;
    }
    scene->circumstances = circumstances_of(sample);
    power->forecaster = power->forecaster ?: rw_forecaster_new(RW_FORECAST_SECONDS);
    RwForecast forecast =
        rw_forecaster_step(power->forecaster, power->elapsed, node->watts, scene->circumstances);
    node->predicted_watts = (float)forecast.value;
    node->prediction_error = (float)forecast.error;
}

static void observe(RwPower *power, Rw__Sample *sample, const Rw__Report *report, double seconds)
{
    RwPowerScene *scene = &power->scene;
    RW_EACH_FIELD (Rw__Power__Package, measured, sample->power, packages) {
        RwPackage *package = rw_packages_get(&scene->packages, measured->cpus);
        package->limit = rw_controls_package_watts(scene->controls, package->cpus);
    }
    rw_packages_observe(&scene->packages, sample);
    describe_node(power, sample);
    RW_EACH_FIELD (Rw__TaskStatus, status, report, tasks) {
        RwConsumer *consumer = consumer_of(power, status->name, status->job);
        if (hwloc_bitmap_iszero(consumer->cpus) || seconds == 0)
            continue;
        rw_consumer_step(consumer, scene, status, seconds);
        RW_APPEND(sample->power, jobs, rw_message_copy(consumer->energy));
    }
}

void rw_power_sample(RwPower *power, Rw__Sample *sample, const Rw__Report *report,
                     const Rw__Calibration *calibration)
{
    double seconds = sample->time - (power->sampled_at ?: sample->time);
    seconds = CLAMP(seconds, 0, LONGEST_SAMPLE_SECONDS);
    power->sampled_at = sample->time;
    power->elapsed += seconds;
    power->scene.calibration = calibration;
    if (sample->power != NULL)
        observe(power, sample, report, seconds);
    /* Energy mode goes neither blind nor by a clock that was set back. */
    if (sample->power == NULL || seconds == 0) {
        RW_EACH (RwConsumer, consumer, power->scene.consumers)
            rw_consumer_release(consumer);
    }
    act(power);
    if (power->elapsed > power->saved_at + SAVE_SECONDS)
        save_accounts(power);
}

double rw_power_grace(const RwPower *power, const char *task)
{
    const RwConsumer *consumer = find(power, task);
    return consumer != NULL ? consumer->energy->grace_seconds : 0;
}

bool rw_power_restore(GError **error)
{
    g_autofree char *home = rw_home_path();
    g_autofree char *file = g_build_filename(home, RW_POWER_JOURNAL, NULL);
    if (access(file, F_OK) < 0 || rw_daemon_find(home, "agent") != 0)
        return true;
    /* As the agent, so that none starts meanwhile. */
    if (!rw_daemon_enter_home("agent", error))
        return false;
    rw_power_journal_close(rw_power_journal_open(RW_POWER_JOURNAL));
    return access(RW_POWER_JOURNAL, F_OK) < 0 ||
           rw_fail(error, RW_ERROR_FAILED, "some power controls are still changed");
}
