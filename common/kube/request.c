#include "common/kube/request.h"

#include "common/error.h"

enum {
    MOST_UNDER_WAY = 32, /* in each lane */
    MOST_ATTEMPTS = 10,
    LONGEST_PAUSE_SECONDS = 60,
};

static RwErrorCode error_code_of(long code)
{
    switch (code) {
    case 400:
    case 413:
    case 422:
        return RW_ERROR_INVALID;
    case 401:
        return RW_ERROR_UNAUTHENTICATED;
    case 403:
        return RW_ERROR_FORBIDDEN;
    case 404:
        return RW_ERROR_NOT_FOUND;
    case 409:
        return RW_ERROR_CONFLICT;
    case 410:
        return RW_ERROR_REFUSED;
    default:
        return code == 429 || code >= 500 ? RW_ERROR_UNAVAILABLE : RW_ERROR_FAILED;
    }
}

static void set_error(GError **error, long code, const json_t *status)
{
    const char *message = RW_TEXT_AT(status, "message");
    if (*message != '\0')
        g_set_error_literal(error, RW_ERROR, error_code_of(code), message);
    else
        g_set_error(error, RW_ERROR, error_code_of(code), "the API server answered %ld", code);
}

char *rw_kube_add_query(const char *path, const char *name, const char *value)
{
    g_autofree char *escaped = g_uri_escape_string(value, NULL, FALSE);
    return g_strdup_printf("%s%c%s=%s", path, strchr(path, '?') ? '&' : '?', name, escaped);
}

static bool is_stream(const RwKubeRequest *request)
{
    return request->kind->line != NULL;
}

static long status_of(const RwKubeRequest *request)
{
    long code = 0;
    curl_easy_getinfo(request->handle, CURLINFO_RESPONSE_CODE, &code);
    return code;
}

static void end_attempt(RwKubeRequest *request)
{
    if (request->handle == NULL)
        return;
    request->lane->under_way -= !is_stream(request);
    rw_transfers_remove(request->kube->transfers, g_steal_pointer(&request->handle));
    g_clear_pointer(&request->headers, curl_slist_free_all);
    g_clear_pointer(&request->route, curl_slist_free_all);
}

static void request_free(RwKubeRequest *request)
{
    end_attempt(request);
    g_clear_handle_id(&request->timer, g_source_remove);
    g_string_free(request->reply, TRUE);
    json_decref(request->items);
    g_free(request->collection);
    g_free(request->header);
    g_free(request->path);
    g_free(request->body);
    g_free(request);
}

static void finish(RwKubeRequest *request, json_t *status, const GError *error)
{
    end_attempt(request);
    g_queue_unlink(&request->kube->requests, &request->link);
    request->kind->finished(request, status, error);
    request_free(request);
}

/* Lines are handed on from the main loop, since libcurl must not be called from its callbacks. */
static bool deliver_lines(RwKubeRequest *request)
{
    const char *start = request->reply->str, *end = start + request->reply->len;
    for (const char *stop; (stop = memchr(start, '\n', end - start)) != NULL; start = stop + 1)
        if (!request->kind->line(start, stop - start, request->data))
            return false;
    g_string_erase(request->reply, 0, start - request->reply->str);
    return true;
}

static gboolean on_lines(gpointer data)
{
    RwKubeRequest *request = data;
    request->timer = 0;
    if (!deliver_lines(request))
        finish(request, NULL, NULL);
    return G_SOURCE_REMOVE;
}

static size_t on_data(char *piece, size_t unit G_GNUC_UNUSED, size_t size, void *data)
{
    RwKubeRequest *request = data;
    g_string_append_len(request->reply, piece, (gssize)size);
    if (is_stream(request) && request->timer == 0 && status_of(request) == 200)
        request->timer = g_timeout_add(0, on_lines, request);
    return size;
}

static gboolean fail_unprepared(gpointer data)
{
    RwKubeRequest *request = data;
    request->timer = 0;
    finish(request, NULL, &(GError){RW_ERROR, RW_ERROR_UNAUTHENTICATED, request->problem});
    return G_SOURCE_REMOVE;
}

static void begin_attempt(RwKubeRequest *request)
{
    g_autoptr(GError) error = NULL;
    request->lane->under_way += !is_stream(request);
    request->attempts++;
    g_string_truncate(request->reply, 0);
    if (!rw_kube_prepare(request, &error)) {
        end_attempt(request);
        g_strlcpy(request->problem, error->message, sizeof request->problem);
        request->timer = g_timeout_add(0, fail_unprepared, request);
        return;
    }
    curl_easy_setopt(request->handle, CURLOPT_PRIVATE, request);
    curl_easy_setopt(request->handle, CURLOPT_ERRORBUFFER, request->problem);
    curl_easy_setopt(request->handle, CURLOPT_WRITEFUNCTION, on_data);
    curl_easy_setopt(request->handle, CURLOPT_WRITEDATA, request);
    rw_transfers_add(request->kube->transfers, request->handle);
}

static void admit_waiting(RwKubeLane *lane)
{
    while (lane->under_way < MOST_UNDER_WAY && lane->waiting.length > 0)
        begin_attempt(g_queue_pop_head(&lane->waiting));
}

static gboolean enqueue(gpointer data)
{
    RwKubeRequest *request = data;
    request->timer = 0;
    if (is_stream(request))
        begin_attempt(request);
    else
        g_queue_push_tail(&request->lane->waiting, request);
    admit_waiting(request->lane);
    return G_SOURCE_REMOVE;
}

/* Seconds until the next attempt, or -1 for none. */
static double plan_retry(RwKubeRequest *request, long code)
{
    curl_off_t asked = 0;
    curl_easy_getinfo(request->handle, CURLINFO_RETRY_AFTER, &asked);
    if (code == 401 && !request->reauthenticated) {
        request->reauthenticated = true;
        request->kube->config->stale_time = 0;
        return 0;
    }
    if (request->attempts < MOST_ATTEMPTS && (code == 429 || (code >= 500 && asked > 0)))
        return (double)CLAMP(asked, 1, LONGEST_PAUSE_SECONDS);
    return -1;
}

static void conclude(RwKubeRequest *request, CURLcode result, long code)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) status = NULL;
    if (result != CURLE_OK) {
        g_set_error(&error, RW_ERROR, RW_ERROR_UNAVAILABLE, "cannot reach %s: %s",
                    RW_TEXT_AT(request->kube->config->cluster, "server"),
                    *request->problem ? request->problem : curl_easy_strerror(result));
    } else if (code / 100 != 2) {
        status = json_loadb(request->reply->str, request->reply->len, 0, NULL);
        set_error(&error, code, status);
    }
    finish(request, status, error);
}

static void on_done(void *transfer, CURLcode result)
{
    RwKubeRequest *request = transfer;
    RwKubeLane *lane = request->lane;
    long code = status_of(request);
    double pause = result == CURLE_OK ? plan_retry(request, code) : -1;
    if (is_stream(request) && code == 200)
        deliver_lines(request);
    if (pause >= 0) {
        end_attempt(request);
        request->timer = g_timeout_add((guint)(pause * 1000), enqueue, request);
    } else {
        conclude(request, result, code);
    }
    admit_waiting(lane);
}

static void lane_free(gpointer lane)
{
    g_queue_clear(&((RwKubeLane *)lane)->waiting);
    g_free(lane);
}

static RwKubeLane *lane_for(RwKube *kube, const char *path)
{
    const char *start = g_str_has_prefix(path, "/apis/") ? path + strlen("/apis/") : "";
    g_autofree char *group = g_strndup(start, strcspn(start, "/"));
    if (!g_hash_table_contains(kube->lanes, group))
        g_hash_table_insert(kube->lanes, g_strdup(group), g_new0(RwKubeLane, 1));
    return g_hash_table_lookup(kube->lanes, group);
}

void rw_kube_submit(RwKube *kube, const RwKubeRequest *given)
{
    RwKubeRequest *request = g_memdup2(given, sizeof *given);
    request->kube = kube;
    request->lane = lane_for(kube, request->path);
    request->reply = g_string_new(NULL);
    request->link.data = request;
    g_queue_push_tail_link(&kube->requests, &request->link);
    enqueue(request);
}

void rw_kube_cancel(RwKube *kube, const void *data)
{
    for (GList *link = kube->requests.head; link != NULL;) {
        RwKubeRequest *request = link->data;
        link = link->next;
        if (request->data != data)
            continue;
        g_queue_unlink(&kube->requests, &request->link);
        g_queue_remove(&request->lane->waiting, request);
        request_free(request);
    }
    g_autoptr(GList) lanes = g_hash_table_get_values(kube->lanes);
    for (const GList *lane = lanes; lane != NULL; lane = lane->next)
        admit_waiting(lane->data);
}

RwKube *rw_kube_new_in_context(const char *context, GError **error)
{
    RwKubeConfig *config = rw_kube_config_load(context, error);
    if (config == NULL)
        return NULL;
    RwKube *kube = g_new(RwKube, 1);
    *kube = (RwKube){config, rw_transfers_new(on_done),
                     .lanes = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, lane_free)};
    return kube;
}

void rw_kube_free(RwKube *kube)
{
    for (GList *link; (link = g_queue_pop_head_link(&kube->requests)) != NULL;)
        request_free(link->data);
    g_hash_table_unref(kube->lanes);
    rw_transfers_free(kube->transfers);
    rw_kube_config_free(kube->config);
    g_free(kube);
}
