#include "coordinator/api/monitor.h"

#include "common/home.h"
#include "common/http/access.h"
#include "coordinator/api/power.h"

enum {
    N_STATES = RW__JOB__STATE__CANCELLED + 1
};

typedef enum {
    HELD,
    CONDITION,
    OWNER_LIMIT,
    OBSTACLE,
    POWER,
    ROOM,
    N_REASONS,
} Reason;

static const char *const REASONS[] = {"held",     "condition", "owner_limit",
                                      "obstacle", "power",     "room"};
static const char *const RESULTS[] = {"ok", "refused", "error"};

struct RwMonitor {
    RwAdmin *admin;
    RwExporter *exporter;
    double submitted, requeued, ended[N_STATES], store_failures;
    RwHistogram waits, turns;
};

static const char *name_of(int state)
{
    return rw_enum_name(&rw__job__state__descriptor, state);
}

static RwCore *core_of(const RwMonitor *monitor)
{
    return rw_engine_core(monitor->admin->engine);
}

static void count_event(RwMonitor *monitor, const Rw__JobEvent *event)
{
    monitor->submitted += event->kind_case == RW__JOB_EVENT__KIND_SUBMITTED;
    monitor->requeued += event->kind_case == RW__JOB_EVENT__KIND_REQUEUED;
    if (event->kind_case == RW__JOB_EVENT__KIND_ENDED)
        monitor->ended[rw_outcome_state(event->ended)]++;
    if (event->kind_case == RW__JOB_EVENT__KIND_STARTED) {
        const Rw__Job *record = rw_core_find(core_of(monitor), event->job)->record;
        rw_histogram_observe(&monitor->waits, MAX(event->time - record->submit_time, 0));
    }
}

static void on_stored(const RwEffects *effects, void *data)
{
    RwMonitor *monitor = data;
    RW_EACH (Rw__JobEvent, event, effects->events)
        count_event(monitor, event);
    rw_histogram_observe(&monitor->turns, rw_engine_turn_seconds(monitor->admin->engine));
}

static void on_failed(const GError *error G_GNUC_UNUSED, void *monitor)
{
    ((RwMonitor *)monitor)->store_failures++;
}

static Reason reason_of(const RwJob *job)
{
    if (job->record->held)
        return HELD;
    if (job->obstacle != NULL)
        return OBSTACLE;
    if (!rw_job_is_in_line(job))
        return CONDITION;
    if (job->power.ready_time > 0)
        return POWER;
    return rw_job_cores(job, job->sizes.min) > rw_owner_allowance(job->owner) ? OWNER_LIMIT : ROOM;
}

static void add_jobs(RwMetrics *metrics, const RwCore *core, double now)
{
    g_autoptr(GPtrArray) jobs = rw_core_list(core);
    double states[N_STATES] = {0}, reasons[N_REASONS] = {0}, longest = 0;
    RW_EACH (RwJob, job, jobs) {
        states[job->record->state]++;
        if (job->record->state != RW__JOB__STATE__QUEUED)
            continue;
        Reason reason = reason_of(job);
        reasons[reason]++;
        if (reason == ROOM)
            longest = MAX(longest, now - job->waiting_since);
    }
    rw_metrics_gauge(metrics, "rankwise_jobs", "Unfinished jobs.");
    for (int state = 0; state < RW__JOB__STATE__SUCCEEDED; state++)
        rw_metrics_add(metrics, states[state], "state", name_of(state));
    rw_metrics_gauge(metrics, "rankwise_waiting_jobs", "Queued jobs, by what they wait for.");
    for (Reason reason = 0; reason < N_REASONS; reason++)
        rw_metrics_add(metrics, reasons[reason], "reason", REASONS[reason]);
    rw_metrics_gauge(metrics, "rankwise_longest_wait_seconds", "Of the jobs that wait for room.");
    rw_metrics_add(metrics, longest);
}

static void add_nodes(RwMetrics *metrics, const RwCluster *cluster)
{
    double open = 0, offline = 0, held = 0, free = 0, closed = 0;
    RW_EACH (RwNode, node, cluster->nodes) {
        open += rw_node_is_open(node);
        offline += !node->online;
        held += (double)(node->capacity.cores - node->free.cores);
        *(rw_node_is_open(node) ? &free : &closed) += (double)node->free.cores;
    }
    rw_metrics_gauge(metrics, "rankwise_nodes", "Nodes that the coordinator knows.");
    rw_metrics_add(metrics, open, "state", "online");
    rw_metrics_add(metrics, cluster->nodes->len - open - offline, "state", "drained");
    rw_metrics_add(metrics, offline, "state", "offline");
    rw_metrics_gauge(metrics, "rankwise_cores",
                     "Cores for jobs. The closed ones are unused, on drained or offline nodes.");
    rw_metrics_add(metrics, held, "state", "held");
    rw_metrics_add(metrics, free, "state", "free");
    rw_metrics_add(metrics, closed, "state", "closed");
}

static void add_events(RwMetrics *metrics, const RwMonitor *monitor)
{
    rw_metrics_counter(metrics, "rankwise_jobs_submitted_total", "Jobs that were accepted.");
    rw_metrics_add(metrics, monitor->submitted);
    rw_metrics_counter(metrics, "rankwise_jobs_requeued_total", "Starts that were given up.");
    rw_metrics_add(metrics, monitor->requeued);
    rw_metrics_counter(metrics, "rankwise_jobs_ended_total", "Jobs that have ended.");
    for (int state = RW__JOB__STATE__SUCCEEDED; state < N_STATES; state++)
        rw_metrics_add(metrics, monitor->ended[state], "state", name_of(state));
    rw_metrics_histogram(metrics, "rankwise_job_wait_seconds", "From submission to start.",
                         &monitor->waits);
    rw_metrics_histogram(metrics, "rankwise_turn_seconds",
                         "A scheduling pass, and the commit that follows it.", &monitor->turns);
    rw_metrics_counter(metrics, "rankwise_store_failures_total", "Commits that failed.");
    rw_metrics_add(metrics, monitor->store_failures);
}

static void add_calls(RwMetrics *metrics, const RwAdmin *admin)
{
    rw_metrics_counter(metrics, "rankwise_api_calls_total", "Answers to authorised callers.");
    for (size_t i = 0; rw_admin_methods[i].name != NULL; i++)
        for (RwResult result = 0; result < RW_N_RESULTS; result++)
            rw_metrics_add(metrics, (double)admin->answers[i][result], "method",
                           rw_admin_methods[i].name, "result", RESULTS[result]);
}

static void collect(RwMetrics *metrics, void *data)
{
    const RwMonitor *monitor = data;
    rw_metrics_gauge(metrics, "rankwise_simulated", "1 in the demo, where nothing is real.");
    rw_metrics_add(metrics, monitor->admin->status->simulated != 0);
    add_jobs(metrics, core_of(monitor), rw_now());
    add_nodes(metrics, rw_core_cluster(core_of(monitor)));
    add_events(metrics, monitor);
    rw_power_add_metrics(metrics, rw_core_cluster(core_of(monitor)));
    add_calls(metrics, monitor->admin);
}

/* Unlike the API's token it outlives a restart, so that a scraper can be given a copy. */
static bool provide_token(const RwExporterOptions *options, GError **error)
{
    return options->port == 0 || options->token != NULL ||
           g_file_test(RW_HOME_METRICS_TOKEN, G_FILE_TEST_EXISTS) ||
           rw_access_write_token(RW_HOME_METRICS_TOKEN, error);
}

RwMonitor *rw_monitor_new(RwAdmin *admin, const RwExporterOptions *options, GError **error)
{
    static const RwObserver observer = {on_stored, on_failed};
    g_autoptr(RwMonitor) monitor = g_new(RwMonitor, 1);
    *monitor = (RwMonitor){admin, .waits = {1}, .turns = {1e-4}};
    rw_engine_observe(admin->engine, &observer, monitor);
    if (provide_token(options, error))
        monitor->exporter = rw_exporter_new(options, collect, monitor, error);
    return monitor->exporter != NULL ? g_steal_pointer(&monitor) : NULL;
}

void rw_monitor_free(RwMonitor *monitor)
{
    rw_engine_unobserve(monitor->admin->engine, monitor);
    g_clear_pointer(&monitor->exporter, rw_exporter_free);
    g_free(monitor);
}
