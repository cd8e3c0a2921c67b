/* load-agents: thousands of agents in one process. Each enrols, connects and comes back as a real
 * one does, on a connection of its own. Their jobs only take time.
 *
 * It prints how many are connected, four times a second. */
#include <stdio.h>

#include "agent/dial/backoff.h"
#include "agent/dial/credential.h"
#include "common/daemon.h"
#include "common/file.h"
#include "tools/bench/load/agents/machines.h"

enum {
    SHUFFLING_PRIME = 1000003,
    TICK_MS = 10,
    TICKS_PER_LINE = 25,
    TICKS_PER_SAMPLE = 500,
    TICKS_PER_LOOK = 50, /* at whether a task has ended */
    /* Nodes first come up a few at a time. After a restart, nothing but back-off holds them. */
    MOST_JOINING = 32,
};

typedef struct Crowd Crowd;

typedef struct {
    Crowd *crowd;
    unsigned index;
    char *name;
    RwCredential *credential;
    RwStream *stream;
    bool connected;
    RwBackoff backoff;
    gint64 call_time; /* when to connect; G_MAXINT64 unless it waits to */
    Rw__Assignment *assignment;
    Rw__Report *report;
} Agent;

struct Crowd {
    int count;
    char *address, *authority_path, *authority;
    double pace;
    Agent *agents;
    int started, connected;
    gint64 start, ticks;
};

#define SEND(agent, kind, field, value)                                                            \
    rw_stream_send((agent)->stream,                                                                \
                   &(Rw__AgentMessage){PROTOBUF_C_MESSAGE_INIT(&rw__agent_message__descriptor),    \
                                       RW__AGENT_MESSAGE__KIND_##kind, .field = (value)})

/* A part of its time limit, on which all the nodes of a job agree. */
static double run_seconds(const Crowd *crowd, const Rw__Task *task)
{
    double part = 0.2 + 0.7 * (g_str_hash(task->job) * 2654435761U >> 16) / 65536;
    return task->stop ? 0 : part * task->time_limit / crowd->pace;
}

static Rw__TaskStatus *status_of(const Agent *agent, const Rw__Task *task)
{
    Rw__TaskStatus *status = RW_NEW(task_status);
    rw_set_string(&status->name, task->name);
    rw_set_string(&status->job, task->job);
    rw_set_string(&status->cpus, task->share->cpus);
    rw_set_string(&status->mems, task->share->mems);
    status->phase = RW__TASK_STATUS__PHASE__RUNNING;
    status->start_time = rw_now();
    RW_EACH_FIELD (Rw__TaskStatus, earlier, agent->report, tasks)
        if (g_str_equal(earlier->name, task->name))
            status->start_time = earlier->start_time;
    status->end_time = status->start_time + run_seconds(agent->crowd, task);
    return status;
}

static void on_assignment(RwStream *stream G_GNUC_UNUSED, const void *message, void *data)
{
    Agent *agent = data;
    Rw__Report *report = RW_NEW(report);
    agent->crowd->connected += !agent->connected;
    agent->connected = true;
    RW_REPLACE(agent->assignment, rw_message_copy(message));
    rw_backoff_reset(&agent->backoff, agent->assignment->reconnect_seconds);
    RW_EACH_FIELD (Rw__Task, task, agent->assignment, tasks)
        RW_APPEND(report, tasks, status_of(agent, task));
    RW_REPLACE(agent->report, report);
    SEND(agent, REPORT, report, report);
}

static void end_tasks(Agent *agent)
{
    bool any = false;
    RW_EACH_FIELD (Rw__TaskStatus, status, agent->report, tasks) {
        if (status->phase == RW__TASK_STATUS__PHASE__RUNNING && status->end_time <= rw_now()) {
            status->phase = RW__TASK_STATUS__PHASE__ENDED;
            any = true;
        }
    }
    if (any)
        SEND(agent, REPORT, report, agent->report);
}

static void retry_later(const GError *error G_GNUC_UNUSED, void *data)
{
    Agent *agent = data;
    agent->call_time = g_get_monotonic_time() + 1000L * rw_backoff_next(&agent->backoff);
}

static void on_closed(RwStream *stream G_GNUC_UNUSED, const GError *error, void *data)
{
    Agent *agent = data;
    agent->crowd->connected -= agent->connected;
    agent->connected = false;
    agent->stream = NULL;
    retry_later(error, agent);
}

/* The stand-in for the API server takes a node's name for its token. */
static char *read_token(void *agent, GError **error G_GNUC_UNUSED)
{
    return g_strdup(((Agent *)agent)->name);
}

static void open_stream(const char *address, const RwRpcTls *tls, void *data)
{
    static const RwStreamHandler handler = {on_assignment, on_closed};
    Agent *agent = data;
    g_autofree char *xml = load_machine_topology(agent->index, agent->name);
    Rw__Hello hello = RW__HELLO__INIT;
    hello.node = agent->name;
    hello.topology = (ProtobufCBinaryData){strlen(xml), (uint8_t *)xml};
    hello.report = agent->report;
    hello.sample = load_machine_sample(agent->index, agent->assignment);
    hello.survey = load_machine_survey(agent->index);
    hello.epoch = agent->assignment->epoch;
    agent->stream = rw_stream_connect_tls(address, tls, RW_AGENT_METHOD,
                                          &rw__assignment__descriptor, &handler, agent);
    SEND(agent, HELLO, hello, &hello);
}

static void tick_agent(Agent *agent, gint64 now)
{
    const Crowd *crowd = agent->crowd;
    gint64 own_ticks = crowd->ticks + agent->index;
    if (now >= agent->call_time) {
        agent->call_time = G_MAXINT64;
        rw_credential_obtain(agent->credential);
    }
    if (agent->connected && own_ticks % TICKS_PER_LOOK == 0)
        end_tasks(agent);
    if (agent->connected && own_ticks % TICKS_PER_SAMPLE == 0) {
        SEND(agent, SAMPLE, sample, load_machine_sample(agent->index, agent->assignment));
        rw_credential_maintain(agent->credential);
    }
}

/* It makes up for ticks that came late, so that the load does not ease when the machine is busy. */
static gboolean tick(gpointer data)
{
    Crowd *crowd = data;
    gint64 now = g_get_monotonic_time();
    crowd->started = CLAMP(crowd->connected + MOST_JOINING, crowd->started, crowd->count);
    for (; crowd->ticks < (now - crowd->start) / 1000 / TICK_MS; crowd->ticks++) {
        for (int i = 0; i < crowd->started; i++)
            tick_agent(&crowd->agents[i], now);
        if (crowd->ticks % TICKS_PER_LINE == 0)
            printf("%d\n", crowd->connected);
    }
    fflush(stdout);
    return G_SOURCE_CONTINUE;
}

static void gather(Crowd *crowd)
{
    static const RwCredentialHandler handler = {read_token, open_stream, retry_later};
    crowd->start = g_get_monotonic_time();
    crowd->agents = g_new(Agent, crowd->count);
    for (int i = 0; i < crowd->count; i++) {
        int index = (int)((uint64_t)i * SHUFFLING_PRIME % crowd->count);
        Agent *agent = &crowd->agents[i];
        *agent = (Agent){crowd,
                         index,
                         g_strdup_printf("node-%04d", index),
                         rw_credential_new(&handler, agent),
                         .assignment = RW_NEW(assignment),
                         .report = RW_NEW(report)};
        rw_credential_aim(agent->credential, crowd->address, crowd->authority);
    }
}

int main(int argc G_GNUC_UNUSED, char **argv)
{
    Crowd crowd = {.count = 1, .pace = 1};
    const GOptionEntry options[] = {
        {"count", 0, 0, G_OPTION_ARG_INT, &crowd.count, "Of agents", "N"},
        {"address", 0, 0, G_OPTION_ARG_STRING, &crowd.address, "The coordinator's", "HOST:PORT"},
        {"authority", 0, 0, G_OPTION_ARG_FILENAME, &crowd.authority_path, "Its ca.crt", "FILE"},
        {"pace", 0, 0, G_OPTION_ARG_DOUBLE, &crowd.pace, "Run jobs this much faster", "FACTOR"},
        {NULL},
    };
    g_autoptr(GError) error = NULL;
    if (!rw_daemon_init(&argv, "Plays the agents of a large cluster, until killed.", options,
                        &error) ||
        (crowd.authority = rw_file_read(crowd.authority_path ?: "ca.crt", NULL, &error)) == NULL)
        return rw_daemon_exit(error);
    rw_rpc_start();
    gather(&crowd);
    g_timeout_add(TICK_MS, tick, &crowd);
    for (;;)
        g_main_context_iteration(NULL, TRUE);
}
