/* The kinds of request that callers make. */
#include "common/error.h"
#include "common/kube/reply.h"
#include "common/kube/request.h"

#define PAGE_ITEMS "500"

RwKube *rw_kube_new(GError **error)
{
    return rw_kube_new_in_context(NULL, error);
}

const char *rw_kube_namespace(const RwKube *kube)
{
    return kube->config->space;
}

const RwKubeCredentials *rw_kube_credentials(RwKube *kube, GError **error)
{
    return rw_kube_config_credentials(kube->config, error);
}

static json_t *parse_reply(const RwKubeRequest *request, GError **error)
{
    json_t *reply = rw_kube_parse_reply(request->reply->str, request->reply->len);
    if (reply == NULL)
        g_set_error(error, RW_ERROR, RW_ERROR_FAILED, "the reply to %s is not JSON", request->path);
    return reply;
}

static void finish_call(RwKubeRequest *request, json_t *status, const GError *error)
{
    g_autoptr(GError) malformed = NULL;
    if (request->done == NULL) {
        if (error != NULL && error->code != RW_ERROR_NOT_FOUND)
            g_warning("%s: %s", request->path, error->message);
    } else if (error != NULL) {
        request->done(status, error, request->data);
    } else {
        g_autoptr(json_t) reply = parse_reply(request, &malformed);
        request->done(reply, malformed, request->data);
    }
}

void rw_kube_call_with_header(RwKube *kube, RwKubeVerb verb, const char *path, const char *header,
                              const json_t *body, RwKubeDone done, void *data)
{
    static const RwKubeRequestKind kind = {finish_call};
    char *text = body != NULL ? json_dumps(body, JSON_COMPACT) : NULL;
    rw_kube_submit(kube, &(RwKubeRequest){&kind, verb, g_strdup(path), text, data, done,
                                          .header = g_strdup(header)});
}

void rw_kube_call(RwKube *kube, RwKubeVerb verb, const char *path, const json_t *body,
                  RwKubeDone done, void *data)
{
    rw_kube_call_with_header(kube, verb, path, NULL, body, done, data);
}

static void finish_read(RwKubeRequest *request, json_t *status G_GNUC_UNUSED, const GError *error)
{
    g_autoptr(GBytes) text =
        error == NULL ? g_bytes_new(request->reply->str, request->reply->len) : NULL;
    request->read(text, error, request->data);
}

void rw_kube_read(RwKube *kube, const char *path, RwKubeRead done, void *data)
{
    static const RwKubeRequestKind kind = {finish_read};
    rw_kube_submit(kube,
                   &(RwKubeRequest){&kind, RW_KUBE_GET, g_strdup(path), NULL, data, .read = done});
}

void rw_kube_trim(json_t *object, RwKubeTrim trim)
{
    json_object_del(RW_AT(object, "metadata"), "managedFields");
    if (trim != NULL)
        trim(object);
}

static void finish_page(RwKubeRequest *request, json_t *status, const GError *error);

/* Takes `path` and `items`. */
static void ask_for_page(RwKube *kube, char *path, const RwKubeRequest *list, json_t *items)
{
    static const RwKubeRequestKind kind = {finish_page};
    rw_kube_submit(kube,
                   &(RwKubeRequest){&kind, RW_KUBE_GET, path, NULL, list->data, list->done,
                                    .collection = g_strdup(list->collection), items, list->trim});
}

static void finish_page(RwKubeRequest *request, json_t *status, const GError *error)
{
    /* The snapshot was compacted away while we paged. One whole list cannot suffer that. */
    if (error != NULL && error->code == RW_ERROR_REFUSED &&
        !g_str_equal(request->path, request->collection)) {
        ask_for_page(request->kube, g_strdup(request->collection), request, json_array());
        return;
    }
    g_autoptr(GError) malformed = NULL;
    g_autoptr(json_t) page = error == NULL ? parse_reply(request, &malformed) : NULL;
    if (page == NULL) {
        request->done(status, error ?: malformed, request->data);
        return;
    }
    RW_EACH_JSON (item, RW_AT(page, "items")) {
        rw_kube_trim(item, request->trim);
        json_array_append(request->items, item);
    }
    const char *next = RW_TEXT_AT(page, "metadata", "continue");
    if (*next == '\0') {
        json_object_set(page, "items", request->items);
        request->done(page, NULL, request->data);
        return;
    }
    g_autofree char *first = rw_kube_add_query(request->collection, "limit", PAGE_ITEMS);
    ask_for_page(request->kube, rw_kube_add_query(first, "continue", next), request,
                 json_incref(request->items));
}

void rw_kube_list(RwKube *kube, const char *path, RwKubeTrim trim, RwKubeDone done, void *data)
{
    ask_for_page(kube, rw_kube_add_query(path, "limit", PAGE_ITEMS),
                 &(RwKubeRequest){.data = data, done, .collection = (char *)path, .trim = trim},
                 json_array());
}

void rw_kube_keep_outcome(json_t *reply, const GError *error, void *outcome)
{
    *(RwKubeOutcome *)outcome = error != NULL ? (RwKubeOutcome){NULL, g_error_copy(error)}
                                              : (RwKubeOutcome){json_incref(reply)};
}

json_t *rw_kube_await(RwKubeOutcome *outcome, GError **error)
{
    while (outcome->reply == NULL && outcome->error == NULL)
        g_main_context_iteration(NULL, TRUE);
    if (outcome->error != NULL)
        g_propagate_error(error, outcome->error);
    return outcome->reply;
}

json_t *rw_kube_call_sync(RwKube *kube, RwKubeVerb verb, const char *path, const json_t *body,
                          GError **error)
{
    RwKubeOutcome outcome = {0};
    rw_kube_call(kube, verb, path, body, rw_kube_keep_outcome, &outcome);
    return rw_kube_await(&outcome, error);
}
