#include "agent/uplink.h"

#include "common/rpc/rpc.h"

enum {
    /* Enough clock ticks to tell a busy core from an idle one before the first job is placed. */
    FIRST_SAMPLE_MS = 50,
    SHORTEST_RETRY_MS = 5,
    LONGEST_RETRY_MS = 1000,
};

struct RwUplink {
    RwUplinkSettings settings;
    RwStream *stream;
    Rw__Sample *sample;
    uint64_t epoch;
    guint retry_ms;
    bool complained, stopping;
    guint sample_timer, retry_timer, report_timer;
};

#define SEND(uplink, kind, field, value)                                                           \
    rw_stream_send((uplink)->stream,                                                               \
                   &(Rw__AgentMessage){PROTOBUF_C_MESSAGE_INIT(&rw__agent_message__descriptor),    \
                                       RW__AGENT_MESSAGE__KIND_##kind, .field = (value)})

static gboolean connect_now(gpointer data);

static void on_assignment(RwStream *stream, const void *message, void *data)
{
    const Rw__Assignment *assignment = message;
    RwUplink *uplink = data;
    if (assignment->epoch < uplink->epoch) {
        rw_stream_cancel(stream);
        return;
    }
    if (uplink->complained)
        g_message("connected to %s", uplink->settings.address);
    uplink->complained = false;
    uplink->epoch = assignment->epoch;
    uplink->retry_ms = SHORTEST_RETRY_MS;
    if (uplink->stopping)
        return;
    rw_sensors_assign(uplink->settings.sensors, assignment);
    uplink->settings.executor->assign(uplink->settings.executor, assignment);
}

static void on_closed(RwStream *stream G_GNUC_UNUSED, const GError *error, void *data)
{
    RwUplink *uplink = data;
    uplink->stream = NULL;
    if (uplink->stopping)
        return;
    if (uplink->retry_ms == LONGEST_RETRY_MS && !uplink->complained) {
        g_warning("cannot reach %s, and will keep trying: %s", uplink->settings.address,
                  error != NULL ? error->message : "it closed the stream");
        uplink->complained = true;
    }
    /* At random, so that a whole cluster does not come back at once. */
    guint delay = (guint)(uplink->retry_ms * g_random_double_range(0.5, 1));
    uplink->retry_timer = g_timeout_add(delay, connect_now, uplink);
    uplink->retry_ms = MIN(2 * uplink->retry_ms, LONGEST_RETRY_MS);
}

static gboolean connect_now(gpointer data)
{
    static const RwStreamHandler handler = {on_assignment, on_closed};
    RwUplink *uplink = data;
    const RwUplinkSettings *settings = &uplink->settings;
    g_autofree char *xml = rw_topology_to_xml(settings->topology, NULL);
    rw_auto Rw__Report *report = settings->executor->report(settings->executor);

    Rw__Hello hello = RW__HELLO__INIT;
    hello.node = (char *)settings->node;
    hello.topology = (ProtobufCBinaryData){strlen(xml), (uint8_t *)xml};
    hello.enforcement = settings->executor->enforcement;
    hello.report = report;
    hello.sample = uplink->sample;
    hello.survey = (Rw__Survey *)rw_sensors_survey(settings->sensors);
    hello.epoch = uplink->epoch;
    uplink->retry_timer = 0;
    uplink->stream = rw_stream_connect(settings->address, RW_AGENT_METHOD,
                                       &rw__assignment__descriptor, &handler, uplink);
    SEND(uplink, HELLO, hello, &hello);
    return G_SOURCE_REMOVE;
}

static void send_findings(RwUplink *uplink)
{
    const RwSensors *sensors = uplink->settings.sensors;
    if (rw_sensors_have_news(sensors))
        SEND(uplink, SURVEY, survey, (Rw__Survey *)rw_sensors_survey(sensors));
    SEND(uplink, SAMPLE, sample, uplink->sample);
}

static gboolean take_sample(gpointer data)
{
    RwUplink *uplink = data;
    const RwUplinkSettings *settings = &uplink->settings;
    bool first = uplink->sample == NULL;
    settings->executor->tick(settings->executor);
    rw_auto Rw__Report *report = settings->executor->report(settings->executor);
    RW_REPLACE(uplink->sample, rw_sensors_sample(settings->sensors, report));
    if (first)
        connect_now(uplink);
    else if (uplink->stream != NULL)
        send_findings(uplink);
    uplink->sample_timer =
        g_timeout_add((guint)(settings->sample_seconds * 1000), take_sample, uplink);
    return G_SOURCE_REMOVE;
}

static gboolean send_report(gpointer data)
{
    RwUplink *uplink = data;
    uplink->report_timer = 0;
    if (uplink->stream != NULL) {
        rw_auto Rw__Report *report = uplink->settings.executor->report(uplink->settings.executor);
        SEND(uplink, REPORT, report, report);
    }
    return G_SOURCE_REMOVE;
}

static void on_changed(void *data)
{
    RwUplink *uplink = data;
    if (uplink->report_timer == 0)
        uplink->report_timer = g_idle_add_full(G_PRIORITY_DEFAULT, send_report, uplink, NULL);
}

RwUplink *rw_uplink_new(const RwUplinkSettings *settings)
{
    RwUplink *uplink = g_new(RwUplink, 1);
    *uplink = (RwUplink){*settings, .retry_ms = SHORTEST_RETRY_MS,
                         .sample_timer = g_timeout_add(FIRST_SAMPLE_MS, take_sample, uplink)};
    settings->executor->changed = on_changed;
    settings->executor->changed_data = uplink;
    return uplink;
}

void rw_uplink_free(RwUplink *uplink)
{
    uplink->stopping = true;
    uplink->settings.executor->changed = NULL;
    g_clear_handle_id(&uplink->sample_timer, g_source_remove);
    g_clear_handle_id(&uplink->retry_timer, g_source_remove);
    g_clear_handle_id(&uplink->report_timer, g_source_remove);
    if (uplink->stream != NULL)
        rw_stream_cancel(uplink->stream);
    while (uplink->stream != NULL)
        g_main_context_iteration(NULL, TRUE);
    rw_message_free(uplink->sample);
    g_free(uplink);
}
