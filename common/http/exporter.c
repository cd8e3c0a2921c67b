#include "common/http/exporter.h"

#include <time.h>

#include "common/error.h"
#include "common/file.h"
#include "common/home.h"
#include "common/http/access.h"
#include "common/http/server.h"
#include "common/kube/pod.h"

enum {
    /* Callers without the token must not use up the daemon's descriptors. */
    MOST_CONNECTIONS = 64
};

struct RwExporter {
    const char *token_path;
    RwCollect collect;
    void *data;
    double start_time;
    RwHttp *http;
};

static void add_process(RwMetrics *metrics, const RwExporter *exporter)
{
    g_autofree char *pages = rw_file_read("/proc/self/statm", NULL, NULL);
    const char *resident = pages != NULL ? strchr(pages, ' ') : NULL;
    rw_metrics_gauge(metrics, "rankwise_build_info", "Always 1, with the version as a label.");
    rw_metrics_add(metrics, 1, "version", RW_VERSION);
    rw_metrics_gauge(metrics, "process_start_time_seconds", "When the daemon started.");
    rw_metrics_add(metrics, exporter->start_time);
    rw_metrics_counter(metrics, "process_cpu_seconds_total", "Processor time of the daemon.");
    rw_metrics_add(metrics, (double)clock() / CLOCKS_PER_SEC);
    rw_metrics_gauge(metrics, "process_resident_memory_bytes", "Memory that the daemon holds.");
    if (resident != NULL)
        rw_metrics_add(metrics, g_ascii_strtod(resident, NULL) * getpagesize());
}

static bool is_allowed(const RwExporter *exporter, struct MHD_Connection *connection)
{
    const char *header = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Authorization");
    g_autoptr(RwAccess) access = rw_access_open(exporter->token_path);
    return rw_access_identify(access, header, NULL) != NULL;
}

static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *text)
{
    struct MHD_Response *response =
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_MUST_COPY);
    MHD_add_response_header(response, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer");
    enum MHD_Result result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* It answers at the headers, so no body is ever read. */
static enum MHD_Result on_request(void *data, struct MHD_Connection *connection, const char *path,
                                  const char *verb, const char *version G_GNUC_UNUSED,
                                  const char *piece G_GNUC_UNUSED, size_t *size G_GNUC_UNUSED,
                                  void **state G_GNUC_UNUSED)
{
    const RwExporter *exporter = data;
    if (!is_allowed(exporter, connection))
        return respond(connection, MHD_HTTP_UNAUTHORIZED,
                       "send 'Authorization: Bearer TOKEN' with the metrics token\n");
    if (!g_str_equal(verb, "GET") || !g_str_equal(path, "/metrics"))
        return respond(connection, MHD_HTTP_NOT_FOUND, "there is only GET /metrics\n");
    g_autoptr(GString) text = g_string_new(NULL);
    RwMetrics metrics = {text};
    exporter->collect(&metrics, exporter->data);
    add_process(&metrics, exporter);
    return respond(connection, MHD_HTTP_OK, text->str);
}

static bool start(RwExporter *exporter, int port, GError **error)
{
    if (port < 0 || port > UINT16_MAX)
        return rw_fail(error, RW_ERROR_INVALID, "%d is not a port", port);
    int listener = rw_pod_listen(port, error);
    if (listener < 0)
        return false;
    const struct MHD_OptionItem options[] = {{MHD_OPTION_LISTEN_SOCKET, listener},
                                             {MHD_OPTION_END}};
    exporter->http = rw_http_new(0, 0, MOST_CONNECTIONS, on_request, exporter, options);
    return exporter->http != NULL || rw_fail_errno(error, "cannot serve metrics");
}

RwExporter *rw_exporter_new(const RwExporterOptions *options, RwCollect collect, void *data,
                            GError **error)
{
    g_autoptr(RwExporter) exporter = g_new(RwExporter, 1);
    *exporter = (RwExporter){options->token ?: RW_HOME_METRICS_TOKEN, collect, data, rw_now()};
    if (options->port != 0 && !start(exporter, options->port, error))
        return NULL;
    return g_steal_pointer(&exporter);
}

void rw_exporter_free(RwExporter *exporter)
{
    g_clear_pointer(&exporter->http, rw_http_free);
    g_free(exporter);
}
