/* Has `rankwise-agent --calibrate` run once for each kind of hardware, on a node that is idle and
 * whose turn it is, and kills it as soon as anybody else wants the node. */
#include <signal.h>

#include "agent/sensors/child.h"
#include "agent/sensors/sensor.h"
#include "common/file.h"
#include "common/home.h"
#include "common/json.h"

static const double QUIET_SECONDS = 3;
/* The cores' worth of work that a node's own services do: this much, and some for each core. */
static const double BACKGROUND_CORES = 0.25, BACKGROUND_PER_CORE = 0.01;
/* Time is counted in ticks, so a little of each of our own threads' looks like other people's. */
static const double ROUNDING_PER_CORE = 0.04;
static const double FIRST_PAUSE_SECONDS = 30, LONGEST_PAUSE_SECONDS = 3600;

typedef struct {
    RwChild *child;
    RwMeter *meter;
    RwUsage *usage;
    bool recalled, has_turn;
    double quiet_seconds;
    double pause, pause_left; /* after an attempt that came to nothing */
    char *failure;
} Calibrator;

static char *path_of(const char *kind)
{
    g_autofree char *home = rw_home_path();
    return g_strdup_printf("%s/calibration-%s", home, kind);
}

static bool adopt(Rw__Survey *survey, const Rw__Calibration *calibration)
{
    if (survey->calibration != NULL || calibration == NULL ||
        !g_str_equal(calibration->kind, survey->hardware->kind))
        return false;
    survey->calibration = rw_message_copy(calibration);
    return true;
}

static void remember(const Rw__Calibration *calibration)
{
    g_autofree char *path = path_of(calibration->kind);
    g_autoptr(GError) error = NULL;
    if (!rw_file_write_message(path, calibration, &error))
        g_warning("%s", error->message);
}

static void recall(Rw__Survey *survey)
{
    g_autofree char *path = path_of(survey->hardware->kind);
    rw_auto Rw__Calibration *saved = rw_file_read_message(path, &rw__calibration__descriptor, NULL);
    adopt(survey, saved);
}

static void charge(void *state, RwUsage *usage)
{
    Calibrator *calibrator = state;
    calibrator->usage = usage;
    if (calibrator->child != NULL)
        rw_meter_charge_threads(calibrator->meter, calibrator->child->pid, usage);
}

static void stop(Calibrator *calibrator)
{
    if (calibrator->child == NULL)
        return;
    charge(calibrator, calibrator->usage);
    rw_child_stop(g_steal_pointer(&calibrator->child), SIGKILL);
    g_clear_pointer(&calibrator->meter, rw_meter_free);
}

static void clear(void *state)
{
    stop(state);
    g_free(((Calibrator *)state)->failure);
}

static void start(Calibrator *calibrator)
{
    g_autofree char *program = rw_sibling_program("rankwise-agent");
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&calibrator->failure, g_free);
    calibrator->pause_left = calibrator->pause =
        CLAMP(2 * calibrator->pause, FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS);
    calibrator->child =
        rw_child_start((const char *[]){program, "--calibrate", NULL}, NULL, &error);
    if (calibrator->child != NULL)
        calibrator->meter = rw_meter_new("");
    else
        calibrator->failure = g_strdup(error->message);
}

/* Until it is stopped, the child stays in /proc, where its threads' time can be read. */
static void collect(Calibrator *calibrator, Rw__Survey *survey)
{
    if (rw_child_collect(calibrator->child))
        return;
    g_autoptr(json_t) json = json_loads(calibrator->child->out->str, 0, NULL);
    rw_auto Rw__Calibration *result =
        json != NULL ? rw_json_to_message(&rw__calibration__descriptor, json, NULL) : NULL;
    const char *said = calibrator->child->err->str;
    if (adopt(survey, result))
        remember(result);
    else
        calibrator->failure = g_strdup(*said != '\0' ? said : "it ended without a result");
    stop(calibrator);
}

static bool is_quiet(const Calibrator *calibrator, const RwInterval *interval)
{
    double per_core = BACKGROUND_PER_CORE + (calibrator->child != NULL ? ROUNDING_PER_CORE : 0);
    double excess = -BACKGROUND_CORES;
    RW_EACH_FIELD (Rw__Sample__Core, core, interval->sample, cores)
        excess += core->others - per_core;
    return interval->tasks != NULL && interval->tasks->n_tasks == 0 && excess < 0;
}

static bool is_ready(const Calibrator *calibrator)
{
    return calibrator->quiet_seconds >= QUIET_SECONDS && calibrator->pause_left <= 0;
}

static bool read_calibration(void *state, const RwSensorHost *host, RwInterval *interval,
                             GError **error)
{
    Calibrator *calibrator = state;
    Rw__Survey *survey = host->survey;
    if (!calibrator->recalled)
        recall(survey);
    calibrator->recalled = true;
    calibrator->pause_left -= interval->seconds;
    calibrator->quiet_seconds =
        is_quiet(calibrator, interval) ? calibrator->quiet_seconds + interval->seconds : 0;
    if (calibrator->quiet_seconds == 0)
        stop(calibrator);
    if (calibrator->child != NULL)
        collect(calibrator, survey);
    else if (survey->calibration == NULL && calibrator->has_turn && is_ready(calibrator))
        start(calibrator);

    survey->wants_to_calibrate =
        survey->calibration == NULL && (is_ready(calibrator) || calibrator->child != NULL);
    if (survey->calibration != NULL)
        return true;
    if (calibrator->failure != NULL)
        return rw_fail(error, RW_ERROR_FAILED, "%s", calibrator->failure);
    return rw_fail(error, RW_ERROR_REFUSED, "it runs by itself once the node is idle");
}

static void assign(void *state, const RwSensorHost *host, const Rw__Assignment *assignment)
{
    Calibrator *calibrator = state;
    const Rw__Briefing *briefing = assignment->briefing;
    if (briefing != NULL && adopt(host->survey, briefing->calibration))
        remember(briefing->calibration);
    calibrator->has_turn = briefing != NULL && briefing->may_calibrate;

    if (assignment->n_tasks > 0 || host->survey->calibration != NULL) {
        stop(calibrator);
        calibrator->quiet_seconds = 0;
    }
}

const RwSensor rw_sensor_calibration = {
    .name = "calibration",
    .measures = "core speed and peak bandwidth",
    .remedy = "leave one node of this kind idle, and set no CPU or memory limit on its agent",
    .read = read_calibration,
    .state_size = sizeof(Calibrator),
    .clear = clear,
    .charge = charge,
    .assign = assign,
};
