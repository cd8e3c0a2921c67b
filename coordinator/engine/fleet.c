#include "coordinator/engine/fleet.h"

#include <math.h>

#include "common/error.h"
#include "common/protocol.h"
#include "common/rate.h"
#include "coordinator/core/cluster/surveyor.h"
#include "coordinator/core/power/budget.h"
#include "coordinator/engine/catalogue.h"

/* An agent's return takes a handshake and a hello, and now and then a certificate. */
static const double RETURNS_PER_SECOND = 150;

enum {
    MESSAGES_PER_SECOND = 2000, /* of one agent */
    MOST_NEWS = 200             /* assignments in one turn, beside those whose jobs have changed */
};

struct RwFleet {
    RwEngine *engine;
    RwRunner *runner;
    GHashTable *agents;    /* RwNode -> Agent */
    GHashTable *newcomers; /* a set of RwNode that await their first assignment, or news */
    RwSurveyor *surveyor;
    RwCatalogue *catalogue;
    double reconnect_seconds;
    guint review_timer, routine_timer;
};

typedef struct {
    RwFleet *fleet;
    RwStream *stream;
    RwNode *node; /* NULL before the hello, and once a newer stream has taken over */
    gint64 due;
} Agent;

static uint64_t epoch_of(const RwFleet *fleet)
{
    return fleet->runner->epoch ?: rw_store_epoch(rw_engine_store(fleet->engine));
}

/* An autoscaler goes through any number of nodes. */
static void forget_departed(RwFleet *fleet)
{
    RwCore *core = rw_engine_core(fleet->engine);
    RwCluster *cluster = rw_core_cluster(core);
    for (guint i = cluster->nodes->len; fleet->runner->let_node_go != NULL && i-- > 0;) {
        RwNode *node = cluster->nodes->pdata[i];
        if (node->online || node->jobs->len > 0 ||
            g_hash_table_contains(rw_core_effects(core)->nodes, node) ||
            !fleet->runner->let_node_go(fleet->runner, node))
            continue;
        g_message("node %s has left", node->name);
        g_hash_table_remove(fleet->newcomers, node);
        rw_surveyor_forget(fleet->surveyor, node);
        rw_cluster_forget(cluster, node);
    }
}

/* Every agent is told again once the cluster has grown by a quarter, or halved. A small one needs
 * no pacing. */
static void pace_returns(RwFleet *fleet)
{
    const GPtrArray *nodes = rw_core_cluster(rw_engine_core(fleet->engine))->nodes;
    double seconds = floor(nodes->len / RETURNS_PER_SECOND);
    if (seconds <= fleet->reconnect_seconds * 1.25 && seconds >= fleet->reconnect_seconds / 2)
        return;
    fleet->reconnect_seconds = seconds;
    RW_EACH (RwNode, node, nodes)
        g_hash_table_add(fleet->newcomers, node);
}

static gboolean review(gpointer data)
{
    RwFleet *fleet = data;
    fleet->review_timer = 0;
    forget_departed(fleet);
    pace_returns(fleet);
    rw_surveyor_review(fleet->surveyor, fleet->newcomers);
    if (g_hash_table_size(fleet->newcomers) > 0)
        rw_engine_touch(fleet->engine);
    return G_SOURCE_REMOVE;
}

/* A review visits every node, so a larger cluster gathers more news for each. */
static void review_soon(RwFleet *fleet)
{
    if (fleet->review_timer == 0)
        fleet->review_timer = g_timeout_add(g_hash_table_size(fleet->agents), review, fleet);
}

/* Labels change without any agent's knowing. */
static gboolean review_routinely(gpointer fleet)
{
    review_soon(fleet);
    return G_SOURCE_CONTINUE;
}

static void take_survey(Agent *agent, const Rw__Survey *survey)
{
    RW_REPLACE(agent->node->survey, rw_message_copy(survey));
    review_soon(agent->fleet);
}

/* With the time of submission, because IDs start again if the database is lost. */
static char *task_name(const RwJob *job)
{
    return g_strdup_printf("%s-%u-%.0f", job->record->id, rw_job_allocation(job)->number,
                           job->record->submit_time * 1000);
}

static void take_report(Agent *agent, const Rw__Report *report)
{
    RwFleet *fleet = agent->fleet;
    for (size_t i = 0; report != NULL && i < report->n_tasks; i++) {
        const Rw__TaskStatus *status = report->tasks[i];
        RwJob *job = rw_core_find(rw_engine_core(fleet->engine), status->job);
        if (job == NULL || rw_node_share_of(agent->node, job) == NULL)
            continue;
        g_autofree char *name = task_name(job);
        if (g_str_equal(name, status->name))
            fleet->runner->task_reported(fleet->runner, job, agent->node, status);
    }
    rw_engine_touch(fleet->engine);
}

static void tell_nodes_of(RwFleet *fleet, const RwJob *job)
{
    const RwCluster *cluster = rw_core_cluster(rw_engine_core(fleet->engine));
    const Rw__Allocation *allocation = rw_record_allocation(job->record);
    RW_EACH_FIELD (Rw__Share, share, allocation, shares) {
        RwNode *node = rw_cluster_find(cluster, share->node);
        if (g_hash_table_contains(fleet->agents, node))
            g_hash_table_add(fleet->newcomers, node);
    }
    rw_engine_touch(fleet->engine);
}

static void take_sample(const Agent *agent, const Rw__Sample *sample)
{
    rw_node_observe(agent->node, sample);
    RW_EACH (RwJob, job, agent->node->jobs) {
        if (job->power.has_new_level)
            tell_nodes_of(agent->fleet, job);
        job->power.has_new_level = false;
    }
}

static bool take_hello(Agent *agent, const Rw__Hello *hello, GError **error)
{
    RwFleet *fleet = agent->fleet;
    g_autofree char *certified = rw_stream_peer(agent->stream);
    if (certified != NULL && !g_str_equal(certified, hello->node))
        return rw_fail(error, RW_ERROR_FORBIDDEN, "the certificate is for node %s", certified);
    if (!rw_protocol_check(hello->protocol, error))
        return false;
    if (hello->epoch > epoch_of(fleet))
        return rw_fail(error, RW_ERROR_REFUSED, "a newer coordinator has replaced this one");
    g_autofree char *xml = rw_bytes_to_string(hello->topology);
    g_autoptr(RwMachine) machine = rw_catalogue_find(fleet->catalogue, xml, error);
    if (machine == NULL)
        return rw_fail_within(error, "topology: ");

    RwCluster *cluster = rw_core_cluster(rw_engine_core(fleet->engine));
    agent->node = rw_cluster_join(cluster, hello->node, machine, NULL);
    RW_REPLACE(agent->node->enforcement, rw_message_copy(hello->enforcement));
    take_survey(agent, hello->survey);
    if (hello->sample != NULL)
        rw_node_observe(agent->node, hello->sample);
    if (fleet->runner->node_joined != NULL)
        fleet->runner->node_joined(fleet->runner, agent->node);

    Agent *earlier = g_hash_table_lookup(fleet->agents, agent->node);
    if (earlier != NULL) {
        earlier->node = NULL;
        rw_stream_cancel(earlier->stream);
    }
    g_hash_table_insert(fleet->agents, agent->node, agent);
    g_hash_table_add(fleet->newcomers, agent->node);
    g_message("node %s joined with %u core%s", hello->node, machine->n_cores,
              rw_plural(machine->n_cores));
    take_report(agent, hello->report);
    return true;
}

static void on_message(RwStream *stream, const void *received, void *data)
{
    const Rw__AgentMessage *message = received;
    Agent *agent = data;
    g_autoptr(GError) error = NULL;

    if (!rw_rate_allows(&agent->due, MESSAGES_PER_SECOND))
        g_set_error(&error, RW_ERROR, RW_ERROR_UNAVAILABLE,
                    "an agent may send %d messages a second", MESSAGES_PER_SECOND);
    else if ((agent->node == NULL) != (message->kind_case == RW__AGENT_MESSAGE__KIND_HELLO))
        g_set_error(&error, RW_ERROR, RW_ERROR_INVALID, "a stream opens with one hello");
    else if (message->kind_case == RW__AGENT_MESSAGE__KIND_HELLO)
        take_hello(agent, message->hello, &error);
    else if (message->kind_case == RW__AGENT_MESSAGE__KIND_REPORT)
        take_report(agent, message->report);
    else if (message->kind_case == RW__AGENT_MESSAGE__KIND_SAMPLE)
        take_sample(agent, message->sample);
    else if (message->kind_case == RW__AGENT_MESSAGE__KIND_SURVEY)
        take_survey(agent, message->survey);
    if (error != NULL)
        rw_stream_finish(stream, error);
}

/* A silent node is not an empty one: its jobs keep their cores until the agent says otherwise. */
static void on_closed(RwStream *stream G_GNUC_UNUSED, const GError *error G_GNUC_UNUSED, void *data)
{
    g_autofree Agent *agent = data;
    if (agent->node == NULL)
        return;
    g_message("node %s is offline", agent->node->name);
    agent->node->online = false;
    g_hash_table_remove(agent->fleet->agents, agent->node);
    review_soon(agent->fleet);
    rw_engine_touch(agent->fleet->engine);
}

void rw_fleet_serve(RwStream *stream, const char *method, void *fleet)
{
    static const RwStreamHandler handler = {on_message, on_closed};
    if (!g_str_equal(method, RW_AGENT_METHOD)) {
        rw_stream_finish(stream, &(GError){RW_ERROR, RW_ERROR_UNIMPLEMENTED, "no such method"});
        return;
    }
    rw_stream_accept(stream, &rw__agent_message__descriptor, &handler,
                     g_memdup2(&(Agent){fleet, stream}, sizeof(Agent)));
}

static void send_assignment(gpointer key, gpointer value G_GNUC_UNUSED, gpointer data)
{
    const RwNode *node = key;
    RwFleet *fleet = data;
    Agent *agent = g_hash_table_lookup(fleet->agents, node);
    if (agent == NULL)
        return;

    rw_auto Rw__Assignment *assignment = RW_NEW(assignment);
    assignment->epoch = epoch_of(fleet);
    assignment->cap_watts = node->power.cap_watts;
    assignment->reconnect_seconds = fleet->reconnect_seconds;
    assignment->briefing = rw_message_copy(rw_surveyor_briefing(fleet->surveyor, node));
    RW_EACH (RwJob, job, node->jobs) {
        g_autofree char *name = task_name(job);
        Rw__Task task = RW__TASK__INIT;
        task.name = name;
        task.job = job->record->id;
        task.share = (Rw__Share *)rw_node_share_of(node, job);
        task.ranks = job->record->ranks;
        task.time_limit = job->record->time_limit;
        task.stop = job->record->cancelling;
        task.allowed_slowdown = rw_budget_allowed_slowdown(
            rw_core_cluster(rw_engine_core(fleet->engine))->budget, rw_job_request(job));
        task.agreed_level = job->power.agreed_level;
        fleet->runner->fill_task(fleet->runner, job, &task);
        RW_APPEND(assignment, tasks, rw_message_copy(&task));
    }
    if (fleet->runner->fill_assignment != NULL)
        fleet->runner->fill_assignment(fleet->runner, node, assignment);
    rw_stream_send(agent->stream, assignment);
}

static void on_stored(const RwEffects *effects, void *data)
{
    RwFleet *fleet = data;
    g_hash_table_foreach(effects->nodes, send_assignment, fleet);
    GHashTableIter each;
    gpointer node;
    g_hash_table_iter_init(&each, fleet->newcomers);
    for (int sent = 0; sent < MOST_NEWS && g_hash_table_iter_next(&each, &node, NULL); sent++) {
        send_assignment(node, NULL, fleet);
        g_hash_table_iter_remove(&each);
    }
    if (g_hash_table_size(fleet->newcomers) > 0)
        rw_engine_touch(fleet->engine);
}

RwFleet *rw_fleet_new(RwEngine *engine, RwRunner *runner)
{
    static const RwObserver observer = {on_stored};
    RwFleet *fleet = g_new(RwFleet, 1);
    *fleet = (RwFleet){engine, runner, g_hash_table_new(NULL, NULL), g_hash_table_new(NULL, NULL)};
    fleet->surveyor = rw_surveyor_new(rw_core_cluster(rw_engine_core(engine)));
    fleet->catalogue = rw_catalogue_new();
    fleet->routine_timer = g_timeout_add_seconds(60, review_routinely, fleet);
    rw_engine_observe(engine, &observer, fleet);
    return fleet;
}

void rw_fleet_free(RwFleet *fleet)
{
    rw_engine_unobserve(fleet->engine, fleet);
    g_clear_handle_id(&fleet->review_timer, g_source_remove);
    g_source_remove(fleet->routine_timer);
    rw_surveyor_free(fleet->surveyor);
    rw_catalogue_free(fleet->catalogue);
    g_hash_table_unref(fleet->agents);
    g_hash_table_unref(fleet->newcomers);
    g_free(fleet);
}
