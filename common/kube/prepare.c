/* Tells libcurl what a request is, where to send it and as whom. */
#include "common/error.h"
#include "common/kube/request.h"

enum {
    CONNECT_SECONDS = 10,
    /* The server gives up on a request after 60 s. */
    GRACE_SECONDS = 70,
    KEEPALIVE_SECONDS = 15,
};

static const struct {
    const char *method, *type;
} verbs[] = {
    [RW_KUBE_GET] = {"GET", "json"},
    [RW_KUBE_CREATE] = {"POST", "json"},
    [RW_KUBE_REPLACE] = {"PUT", "json"},
    [RW_KUBE_MERGE_PATCH] = {"PATCH", "merge-patch+json"},
    [RW_KUBE_STRATEGIC_PATCH] = {"PATCH", "strategic-merge-patch+json"},
    [RW_KUBE_JSON_PATCH] = {"PATCH", "json-patch+json"},
    [RW_KUBE_DELETE] = {"DELETE", "json"},
};

static void add_header(RwKubeRequest *request, const char *start, const char *rest)
{
    g_autofree char *header = g_strconcat(start, rest, NULL);
    request->headers = curl_slist_append(request->headers, header);
}

static void set_pem(CURL *handle, CURLoption option, char *pem)
{
    if (pem != NULL)
        curl_easy_setopt(handle, option, (&(struct curl_blob){pem, strlen(pem), CURL_BLOB_COPY}));
}

/* libcurl checks the certificate against the URL's host, so another name goes there, and the real
 * host into a route. */
static bool set_address(RwKubeRequest *request, const json_t *cluster, GError **error)
{
    const char *server = RW_TEXT_AT(cluster, "server");
    const char *name = RW_TEXT_AT(cluster, "tls-server-name");
    g_autoptr(GUri) uri = g_uri_parse(server, G_URI_FLAGS_ENCODED, NULL);
    if (uri == NULL || g_uri_get_host(uri) == NULL)
        return rw_fail(error, RW_ERROR_INVALID, "the cluster's server '%s' is not a URL", server);
    const char *host = g_uri_get_host(uri), *prefix = g_uri_get_path(uri);
    g_autofree char *base =
        g_uri_join(G_URI_FLAGS_ENCODED, g_uri_get_scheme(uri), NULL, *name ? name : host,
                   g_uri_get_port(uri), prefix, NULL, NULL);
    g_autofree char *url = g_strconcat(base, request->path + g_str_has_suffix(base, "/"), NULL);
    g_autofree char *route = g_strdup_printf(strchr(host, ':') ? "::[%s]:" : "::%s:", host);
    request->route = *name ? curl_slist_append(NULL, route) : NULL;
    curl_easy_setopt(request->handle, CURLOPT_URL, url);
    curl_easy_setopt(request->handle, CURLOPT_CONNECT_TO, request->route);
    curl_easy_setopt(request->handle, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(request->handle, CURLOPT_PROXY,
                     json_string_value(RW_AT(cluster, "proxy-url")));
    return true;
}

static void set_trust(CURL *handle, const RwKubeConfig *config)
{
    bool verify = !g_str_equal(RW_TEXT_AT(config->cluster, "insecure-skip-tls-verify"), "true");
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYPEER, (long)verify);
    curl_easy_setopt(handle, CURLOPT_SSL_VERIFYHOST, verify ? 2L : 0L);
    set_pem(handle, CURLOPT_CAINFO_BLOB, config->authority);
    if (config->authority != NULL) {
        curl_easy_setopt(handle, CURLOPT_CAINFO, NULL);
        curl_easy_setopt(handle, CURLOPT_CAPATH, NULL);
    }
}

/* HTTP/1.1 gives each watch a connection of its own, which no burst of requests can hold up. */
static void set_connection(CURL *handle, bool stream)
{
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "rankwise/" RW_VERSION);
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, (long)CONNECT_SECONDS);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT,
                     (long)(GRACE_SECONDS + (stream ? RW_KUBE_STREAM_SECONDS : 0)));
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPIDLE, (long)KEEPALIVE_SECONDS);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPINTVL, (long)KEEPALIVE_SECONDS / 3);
}

bool rw_kube_prepare(RwKubeRequest *request, GError **error)
{
    RwKubeConfig *config = request->kube->config;
    CURL *handle = request->handle = curl_easy_init();
    const RwKubeCredentials *credentials = rw_kube_config_credentials(config, error);
    if (credentials == NULL || !set_address(request, config->cluster, error))
        return false;
    set_trust(handle, config);
    set_connection(handle, request->kind->line != NULL);
    set_pem(handle, CURLOPT_SSLCERT_BLOB, credentials->certificate);
    set_pem(handle, CURLOPT_SSLKEY_BLOB, credentials->key);
    if (credentials->token != NULL)
        add_header(request, "Authorization: Bearer ", credentials->token);
    if (request->body != NULL) {
        add_header(request, "Content-Type: application/", verbs[request->verb].type);
        add_header(request, "Expect:", "");
        curl_easy_setopt(handle, CURLOPT_POSTFIELDS, request->body);
    }
    if (request->header != NULL)
        add_header(request, request->header, "");
    add_header(request, "Accept: ", "application/json, */*");
    curl_easy_setopt(handle, CURLOPT_CUSTOMREQUEST, verbs[request->verb].method);
    curl_easy_setopt(handle, CURLOPT_HTTPHEADER, request->headers);
    return true;
}
