#include "agent/uplink.h"

#include "agent/dial/backoff.h"
#include "agent/enroller.h"
#include "agent/metrics.h"
#include "common/http/probes.h"
#include "common/protocol.h"

enum {
    /* Enough clock ticks to tell a busy core from an idle one before the first job is placed. */
    FIRST_SAMPLE_MS = 50,
};

struct RwUplink {
    RwUplinkSettings settings;
    RwEnroller *enroller;
    RwHttp *probes;
    RwExporter *exporter;
    RwStream *stream;
    Rw__Sample *sample;
    uint64_t epoch;
    RwBackoff backoff;
    bool connected, complained, stopping;
    guint sample_timer, retry_timer, report_timer;
};

#define SEND(uplink, kind, field, value)                                                           \
    rw_stream_send((uplink)->stream,                                                               \
                   &(Rw__AgentMessage){PROTOBUF_C_MESSAGE_INIT(&rw__agent_message__descriptor),    \
                                       RW__AGENT_MESSAGE__KIND_##kind, .field = (value)})

static gboolean connect_now(gpointer data);

static Rw__Report *make_report(const RwUplinkSettings *settings)
{
    Rw__Report *report = settings->executor->report(settings->executor);
    rw_power_follow(settings->power, report);
    return report;
}

static void on_assignment(RwStream *stream, const void *message, void *data)
{
    const Rw__Assignment *assignment = message;
    RwUplink *uplink = data;
    if (assignment->epoch < uplink->epoch) {
        rw_stream_cancel(stream);
        return;
    }
    if (uplink->complained)
        g_message("connected to the coordinator");
    uplink->connected = true;
    uplink->complained = false;
    uplink->epoch = assignment->epoch;
    rw_backoff_reset(&uplink->backoff, assignment->reconnect_seconds);
    if (uplink->stopping)
        return;
    rw_sensors_assign(uplink->settings.sensors, assignment);
    rw_power_assign(uplink->settings.power, assignment);
    uplink->settings.executor->assign(uplink->settings.executor, assignment);
}

static void retry_later(const GError *error, void *data)
{
    RwUplink *uplink = data;
    if (uplink->stopping)
        return;
    if (rw_backoff_is_long(&uplink->backoff) && !uplink->complained) {
        g_warning("cannot reach the coordinator, and will keep trying: %s",
                  error != NULL ? error->message : "it closed the stream");
        uplink->complained = true;
    }
    uplink->retry_timer = g_timeout_add(rw_backoff_next(&uplink->backoff), connect_now, uplink);
}

static void on_closed(RwStream *stream G_GNUC_UNUSED, const GError *error, void *data)
{
    RwUplink *uplink = data;
    uplink->stream = NULL;
    uplink->connected = false;
    rw_power_disconnect(uplink->settings.power);
    retry_later(error, uplink);
}

static void open_stream(const char *address, const RwRpcTls *tls, void *data)
{
    static const RwStreamHandler handler = {on_assignment, on_closed};
    RwUplink *uplink = data;
    const RwUplinkSettings *settings = &uplink->settings;
    g_autofree char *xml = rw_topology_to_xml(settings->topology, NULL);
    rw_auto Rw__Report *report = make_report(settings);

    Rw__Hello hello = RW__HELLO__INIT;
    hello.node = (char *)settings->node;
    hello.topology = (ProtobufCBinaryData){strlen(xml), (uint8_t *)xml};
    hello.enforcement = settings->executor->enforcement;
    hello.report = report;
    hello.sample = uplink->sample;
    hello.survey = (Rw__Survey *)rw_sensors_survey(settings->sensors);
    hello.protocol = RW_PROTOCOL;
    hello.epoch = uplink->epoch;
    uplink->stream = rw_stream_connect_tls(address, tls, RW_AGENT_METHOD,
                                           &rw__assignment__descriptor, &handler, uplink);
    SEND(uplink, HELLO, hello, &hello);
}

static gboolean connect_now(gpointer data)
{
    RwUplink *uplink = data;
    uplink->retry_timer = 0;
    if (uplink->enroller != NULL)
        rw_enroller_begin(uplink->enroller);
    else
        open_stream(uplink->settings.address, NULL, uplink);
    return G_SOURCE_REMOVE;
}

/* A pod that is gone may never close its connections. */
static void on_moved(void *data)
{
    RwUplink *uplink = data;
    rw_backoff_reset(&uplink->backoff, uplink->backoff.spread_seconds);
    if (uplink->stream != NULL) {
        rw_stream_cancel(uplink->stream);
    } else if (uplink->retry_timer != 0) {
        g_source_remove(uplink->retry_timer);
        retry_later(NULL, uplink);
    }
}

static void send_findings(RwUplink *uplink)
{
    const RwSensors *sensors = uplink->settings.sensors;
    if (rw_sensors_have_news(sensors))
        SEND(uplink, SURVEY, survey, (Rw__Survey *)rw_sensors_survey(sensors));
    SEND(uplink, SAMPLE, sample, uplink->sample);
}

static void mind_power(const RwUplinkSettings *settings, Rw__Sample *sample,
                       const Rw__Report *report)
{
    RwExecutor *executor = settings->executor;
    rw_power_sample(settings->power, sample, report,
                    rw_sensors_survey(settings->sensors)->calibration);
    RW_EACH_FIELD (Rw__TaskStatus, task, report, tasks) {
        double grace = rw_power_grace(settings->power, task->name);
        if (grace > 0 && executor->extend != NULL)
            executor->extend(executor, task->name, grace);
    }
}

static gboolean take_sample(gpointer data)
{
    RwUplink *uplink = data;
    const RwUplinkSettings *settings = &uplink->settings;
    bool first = uplink->sample == NULL;
    settings->executor->tick(settings->executor);
    rw_auto Rw__Report *report = make_report(settings);
    RW_REPLACE(uplink->sample, rw_sensors_sample(settings->sensors, report));
    mind_power(settings, uplink->sample, report);
    if (first)
        connect_now(uplink);
    else if (uplink->stream != NULL)
        send_findings(uplink);
    if (uplink->connected && uplink->enroller != NULL)
        rw_enroller_maintain(uplink->enroller);
    uplink->sample_timer =
        g_timeout_add((guint)(settings->sample_seconds * 1000), take_sample, uplink);
    return G_SOURCE_REMOVE;
}

static gboolean send_report(gpointer data)
{
    RwUplink *uplink = data;
    uplink->report_timer = 0;
    if (uplink->stream != NULL) {
        rw_auto Rw__Report *report = make_report(&uplink->settings);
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

static void collect(RwMetrics *metrics, void *data)
{
    const RwUplink *uplink = data;
    const RwUplinkSettings *settings = &uplink->settings;
    rw_auto Rw__Report *report = make_report(settings);
    rw_agent_write_metrics(metrics,
                           &(RwAgentState){settings->node, uplink->connected, report,
                                           rw_sensors_survey(settings->sensors), uplink->sample});
}

RwUplink *rw_uplink_new(const RwUplinkSettings *settings, GError **error)
{
    static const RwEnrollerHandler handler = {open_stream, retry_later, on_moved};
    g_autoptr(RwUplink) uplink = g_new(RwUplink, 1);
    *uplink =
        (RwUplink){*settings, .sample_timer = g_timeout_add(FIRST_SAMPLE_MS, take_sample, uplink)};
    settings->executor->changed = on_changed;
    settings->executor->changed_data = uplink;
    uplink->exporter = rw_exporter_new(&settings->metrics, collect, uplink, error);
    if (uplink->exporter == NULL)
        return NULL;
    if (settings->kube == NULL)
        return g_steal_pointer(&uplink);
    uplink->enroller = rw_enroller_new(settings->kube, &handler, uplink);
    uplink->probes = rw_probes_new(&uplink->connected, error);
    return uplink->probes != NULL ? g_steal_pointer(&uplink) : NULL;
}

void rw_uplink_free(RwUplink *uplink)
{
    uplink->stopping = true;
    uplink->settings.executor->changed = NULL;
    g_clear_handle_id(&uplink->sample_timer, g_source_remove);
    g_clear_handle_id(&uplink->retry_timer, g_source_remove);
    g_clear_handle_id(&uplink->report_timer, g_source_remove);
    g_clear_pointer(&uplink->exporter, rw_exporter_free);
    g_clear_pointer(&uplink->probes, rw_http_free);
    g_clear_pointer(&uplink->enroller, rw_enroller_free);
    if (uplink->stream != NULL)
        rw_stream_cancel(uplink->stream);
    while (uplink->stream != NULL)
        g_main_context_iteration(NULL, TRUE);
    rw_message_free(uplink->sample);
    g_free(uplink);
}
