#include "common/http/probes.h"

#include "common/error.h"
#include "common/kube/pod.h"

enum {
    PORT = 8081,
    MOST_CONNECTIONS = 64,
};

static enum MHD_Result on_request(void *ready, struct MHD_Connection *connection, const char *path,
                                  const char *verb G_GNUC_UNUSED, const char *version G_GNUC_UNUSED,
                                  const char *piece G_GNUC_UNUSED, size_t *size G_GNUC_UNUSED,
                                  void **state G_GNUC_UNUSED)
{
    bool well = *(const bool *)ready || g_str_equal(path, "/healthz");
    struct MHD_Response *empty = MHD_create_response_from_buffer(0, NULL, MHD_RESPMEM_PERSISTENT);
    enum MHD_Result result =
        MHD_queue_response(connection, well ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE, empty);
    MHD_destroy_response(empty);
    return result;
}

RwHttp *rw_probes_new(const bool *ready, GError **error)
{
    int listener = rw_pod_listen(PORT, error);
    if (listener < 0)
        return NULL;
    const struct MHD_OptionItem options[] = {{MHD_OPTION_LISTEN_SOCKET, listener},
                                             {MHD_OPTION_END}};
    RwHttp *http = rw_http_new(0, 0, MOST_CONNECTIONS, on_request, (void *)ready, options);
    if (http == NULL)
        rw_set_errno_error(error, "cannot answer probes");
    return http;
}
