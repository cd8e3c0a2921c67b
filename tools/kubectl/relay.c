#include "tools/kubectl/relay.h"

#include "common/error.h"
#include "common/link.h"
#include "tools/kubectl/remote.h"

enum {
    RETRY_MICROSECONDS = 100000,
    /* For a coordinator that is being replaced under a command that waits. */
    OUTAGE_SECONDS = 120,
    /* For the coordinator to hear of an MPIJob that has just been made. */
    NEWS_SECONDS = 3,
};

typedef struct {
    RwKube *kube;
    const char *space;
    Rw__LocalCall *call;
    bool closed, reached;
} Relay;

static const char *namespace_of(const Relay *relay)
{
    return relay->space ?: rw_kube_namespace(relay->kube);
}

/* Spells a name out as NAMESPACE/NAME, with the UID if the MPIJob exists, so that no earlier job
 * of that name is taken for it. Returns whether it does exist. */
static bool qualify(const Relay *relay, char **id)
{
    if (strchr(*id, '/') == NULL)
        rw_set_printf(id, "%s/%s", namespace_of(relay), *id);
    g_auto(GStrv) parts = g_strsplit(*id, "/", 2);
    g_autofree char *path =
        rw_kube_path(&(RwKubeKind){"/apis/kubeflow.org/v2beta1", "mpijobs"}, parts[0], parts[1]);
    g_autoptr(json_t) mpijob = rw_kube_call_sync(relay->kube, RW_KUBE_GET, path, NULL, NULL);
    if (mpijob != NULL)
        rw_set_printf(id, "%s/%s", *id, RW_TEXT_AT(mpijob, "metadata", "uid"));
    return mpijob != NULL;
}

static GBytes *call_patiently(Relay *relay, const char *method, const void *request, bool expected,
                              GError **error)
{
    g_autoptr(GBytes) packed = rw_message_pack(request);
    for (double start = rw_now();; g_usleep(RETRY_MICROSECONDS)) {
        g_autoptr(GError) cause = NULL;
        GBytes *reply = rw_remote_call_packed(relay->kube, method, packed, &cause);
        relay->reached |= reply != NULL;
        if (reply != NULL)
            return reply;
        bool late = expected && cause->code == RW_ERROR_NOT_FOUND;
        bool away = relay->reached && cause->code == RW_ERROR_UNAVAILABLE;
        if (!relay->closed && rw_now() - start < (late ? NEWS_SECONDS : away ? OUTAGE_SECONDS : 0))
            continue;
        if (late)
            rw_set_string(&cause->message,
                          "rankwise has not queued that MPIJob; `kubectl describe` says why");
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
}

/* A batch's name means nothing outside its namespace. */
static void choose_owners(const Relay *relay, Rw__ListJobsRequest *filters)
{
    if (filters->n_owners == 0 && (relay->space != NULL || *filters->batch != '\0'))
        RW_APPEND(filters, owners, g_strdup(namespace_of(relay)));
}

static GBytes *keep_namespace(GBytes *reply, const char *space, GError **error)
{
    rw_auto Rw__UsageList *list =
        RW_UNPACK(usage_list, g_bytes_get_data(reply, NULL), g_bytes_get_size(reply), error);
    if (list == NULL)
        return NULL;
    rw_auto Rw__UsageList *kept = RW_NEW(usage_list);
    RW_EACH_FIELD (Rw__Usage, usage, list, owners)
        if (g_str_equal(usage->owner, space))
            RW_APPEND(kept, owners, rw_message_copy(usage));
    return rw_message_pack(kept);
}

static GBytes *pass_on(Relay *relay, const Rw__LocalCall *call, GError **error)
{
    const ProtobufCMethodDescriptor *method =
        protobuf_c_service_descriptor_get_method_by_name(&rw__admin__descriptor, call->method);
    if (method == NULL) {
        g_set_error(error, RW_ERROR, RW_ERROR_UNIMPLEMENTED, "there is no method '%s'",
                    call->method);
        return NULL;
    }
    rw_auto void *request =
        rw_message_unpack(method->input, call->request.data, call->request.len, error);
    if (request == NULL)
        return NULL;
    char **id = rw_string_field(request, "id"), **owner = rw_string_field(request, "owner");
    /* An MPIJob's name starts with a letter. */
    bool expected = id != NULL && g_ascii_isalpha(**id) && qualify(relay, id);
    if (owner != NULL && **owner == '\0')
        rw_set_string(owner, namespace_of(relay));
    if (method->input == &rw__list_jobs_request__descriptor)
        choose_owners(relay, request);
    g_autoptr(GBytes) reply = call_patiently(relay, call->method, request, expected, error);
    if (reply != NULL && relay->space != NULL && method->output == &rw__usage_list__descriptor)
        return keep_namespace(reply, relay->space, error);
    return g_steal_pointer(&reply);
}

static void answer(Relay *relay, RwLink *link)
{
    rw_auto Rw__LocalCall *call = g_steal_pointer(&relay->call);
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) reply = pass_on(relay, call, &error);
    Rw__LocalReply frame = RW__LOCAL_REPLY__INIT;
    if (reply != NULL) {
        frame.reply.data = (uint8_t *)g_bytes_get_data(reply, &frame.reply.len);
    } else {
        frame.code = rw_error_code(error);
        frame.message = error->message;
    }
    if (!relay->closed)
        rw_link_send(link, &frame);
}

static void on_call(const void *message, void *data)
{
    RW_REPLACE(((Relay *)data)->call, rw_message_copy(message));
}

static void on_closed(void *data)
{
    ((Relay *)data)->closed = true;
}

void rw_relay_serve(RwKube *kube, const char *space, int socket)
{
    static const RwLinkHandler handler = {on_call, on_closed};
    Relay relay = {kube, space};
    g_autoptr(RwLink) link = rw_link_new(socket, &rw__local_call__descriptor, &handler, &relay);
    while (!relay.closed) {
        if (relay.call != NULL)
            answer(&relay, link);
        else
            g_main_context_iteration(NULL, TRUE);
    }
    rw_message_free(relay.call);
}
