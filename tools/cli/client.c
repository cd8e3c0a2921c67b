#include "tools/cli/client.h"

#include "common/error.h"
#include "common/file.h"
#include "common/home.h"
#include "tools/cli/call.h"
#include "tools/cli/daemons.h"
#include "tools/cli/print.h"

enum {
    ATTEMPTS = 4,
    RETRY_MICROSECONDS = 20000, /* for a killed daemon's lock to go */
    SERVICE_ATTEMPTS = 25,
    SERVICE_RETRY_MS = 200,
};

struct RwClient {
    char *home;
    int relay;     /* or -1 */
    bool answered; /* by the service, at some time */
};

RwClient *rw_client_open(RwClientMode mode, GError **error)
{
    g_autoptr(RwClient) client = g_new0(RwClient, 1);
    client->home = rw_home_is_service() ? NULL : rw_home_path();
    client->relay = (int)strtol(g_getenv(RW_RELAY_VARIABLE) ?: "-1", NULL, 10);
    if (client->relay >= 0 || client->home == NULL)
        return g_steal_pointer(&client);
    bool up = mode == RW_CLIENT_BRING_UP ? rw_daemons_start(client->home, NULL, error)
                                         : rw_daemons_check_up(client->home, error);
    if (up && rw_daemons_are_demo(client->home))
        rw_say("this is the demo: its nodes and jobs are simulated");
    return up ? g_steal_pointer(&client) : NULL;
}

void rw_client_free(RwClient *client)
{
    g_free(client->home);
    g_free(client);
}

const char *rw_client_home(const RwClient *client)
{
    return client->home;
}

static gboolean wake(gpointer awake)
{
    *(bool *)awake = true;
    return G_SOURCE_REMOVE;
}

static void pause_in_main_context(guint milliseconds)
{
    bool awake = false;
    g_timeout_add(milliseconds, wake, &awake);
    while (!awake)
        g_main_context_iteration(NULL, TRUE);
}

/* A command that follows a job outlasts any restart, since the job does. A call from a signal's
 * handler must return, for the next signal to be heard. */
static void *call_service(RwClient *client, const char *method, const void *request, GError **error)
{
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) cause = NULL;
        void *reply = rw_call_once(rw_home_of_service(), method, request, &cause);
        client->answered |= reply != NULL;
        if (reply != NULL)
            return reply;
        if (cause->code != RW_ERROR_UNAVAILABLE) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
        if (attempt == SERVICE_ATTEMPTS && (!client->answered || g_main_depth() > 0)) {
            g_set_error(
                error, RW_ERROR, RW_ERROR_UNAVAILABLE,
                "the system-wide service is not ready (%s); see `systemctl status rankwise`",
                cause->message);
            return NULL;
        }
        if (attempt == SERVICE_ATTEMPTS)
            rw_say("waiting for the system-wide service to come back");
        pause_in_main_context(SERVICE_RETRY_MS);
    }
}

/* Every method is safe to repeat: a submission carries a key. */
void *rw_client_call(RwClient *client, const char *method, const void *request, GError **error)
{
    if (client->relay >= 0)
        return rw_call_on(dup(client->relay), method, request, error);
    if (client->home == NULL)
        return call_service(client, method, request, error);
    for (int attempt = 1;; attempt++) {
        g_autoptr(GError) cause = NULL;
        if (!rw_daemons_revive(client->home, error))
            return NULL;
        void *reply = rw_call_once(client->home, method, request, &cause);
        if (reply != NULL)
            return reply;
        if (cause->code != RW_ERROR_UNAVAILABLE || attempt == ATTEMPTS) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return NULL;
        }
        g_usleep(RETRY_MICROSECONDS << 2 * (attempt - 1));
    }
}

char *rw_client_token(RwClient *client, bool for_dashboard, GError **error)
{
    Rw__TokenRequest request = RW__TOKEN_REQUEST__INIT;
    request.for_dashboard = for_dashboard;
    if (client->home == NULL) {
        rw_auto Rw__Token *reply = rw_client_call(client, "GetToken", &request, error);
        return reply != NULL ? g_strdup(reply->token) : NULL;
    }
    g_autofree char *path =
        g_build_filename(client->home, for_dashboard ? RW_HOME_PAGE_TOKEN : RW_HOME_TOKEN, NULL);
    return rw_daemons_revive(client->home, error) ? rw_file_read(path, NULL, error) : NULL;
}

Rw__Job *rw_client_call_on_job(RwClient *client, const char *method, const char *id, GError **error)
{
    Rw__JobRef job = RW__JOB_REF__INIT;
    job.id = (char *)id;
    return rw_client_call(client, method, &job, error);
}

GPtrArray *rw_client_list_jobs(RwClient *client, const Rw__ListJobsRequest *filters, GError **error)
{
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func(rw_message_free);
    rw_auto Rw__ListJobsRequest *request = rw_message_copy(filters);
    do {
        rw_auto Rw__JobList *page = rw_client_call(client, "ListJobs", request, error);
        if (page == NULL)
            return NULL;
        for (size_t i = 0; i < page->n_jobs; i++)
            g_ptr_array_add(jobs, g_steal_pointer(&page->jobs[i]));
        rw_set_string(&request->after, page->next);
    } while (*request->after != '\0');
    bool narrowed =
        filters->n_states + filters->n_owners > 0 || *filters->app || filters->since > 0;
    if (*filters->batch == '\0' || narrowed || jobs->len > 0)
        return g_steal_pointer(&jobs);
    g_set_error(error, RW_ERROR, RW_ERROR_NOT_FOUND, "there is no batch '%s'", filters->batch);
    return NULL;
}

Rw__NodeList *rw_client_list_nodes(RwClient *client, GError **error)
{
    rw_auto Rw__NodeList *list = RW_NEW(node_list);
    rw_auto Rw__ListNodesRequest *request = RW_NEW(list_nodes_request);
    do {
        rw_auto Rw__NodeList *page = rw_client_call(client, "ListNodes", request, error);
        if (page == NULL)
            return NULL;
        for (size_t i = 0; i < page->n_nodes; i++)
            RW_APPEND(list, nodes, g_steal_pointer(&page->nodes[i]));
        rw_set_string(&request->after, page->next);
    } while (*request->after != '\0');
    return g_steal_pointer(&list);
}

GPtrArray *rw_client_list_batch(RwClient *client, const char *batch, GError **error)
{
    rw_auto Rw__ListJobsRequest *filters = RW_NEW(list_jobs_request);
    rw_set_string(&filters->batch, batch);
    return rw_client_list_jobs(client, filters, error);
}

/* Short, so that a dead agent is noticed. */
Rw__Job *rw_client_await(RwClient *client, const char *id, bool until_started, GError **error)
{
    Rw__WaitJobRequest request = RW__WAIT_JOB_REQUEST__INIT;
    request.id = (char *)id;
    request.timeout_seconds = 1;
    request.until_started = until_started;
    return rw_client_call(client, "WaitJob", &request, error);
}
