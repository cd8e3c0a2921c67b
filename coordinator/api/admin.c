/* The life of a call: begun, perhaps parked until the engine has taken a turn, and answered. */
#include "coordinator/api/admin.h"

#include "common/error.h"
#include "common/rate.h"
#include "coordinator/api/privacy.h"
#include "coordinator/api/service.h"

enum {
    MAX_ERROR_BYTES = 2000,
    CALLS_PER_SECOND = 5000, /* of one user */
    MOST_DUES = 4096,
};

const RwMethod *rw_admin_find_method(const char *name, GError **error)
{
    for (const RwMethod *method = rw_admin_methods; method->name != NULL; method++)
        if (g_str_equal(method->name, name))
            return method;
    g_set_error(error, RW_ERROR, RW_ERROR_UNIMPLEMENTED, "there is no method '%s'", name);
    return NULL;
}

const ProtobufCMessageDescriptor *rw_method_request_type(const RwMethod *method)
{
    return protobuf_c_service_descriptor_get_method_by_name(&rw__admin__descriptor, method->name)
        ->input;
}

void rw_call_clear(RwCall *call)
{
    if (call->admin != NULL)
        g_hash_table_remove(call->admin->parked, call);
    g_clear_handle_id(&call->timer, g_source_remove);
    g_clear_pointer(&call->jobs, g_ptr_array_unref);
    rw_message_clear(&call->request);
    if (call->ticket != NULL)
        call->ticket_free(g_steal_pointer(&call->ticket));
    call->admin = NULL;
}

static RwResult result_of(const GError *error)
{
    if (error == NULL)
        return RW_RESULT_OK;
    RwErrorCode code = rw_error_code(error);
    bool ours = code == RW_ERROR_FAILED || code == RW_ERROR_UNAVAILABLE ||
                code == RW_ERROR_EXHAUSTED || code == RW_ERROR_DAMAGED;
    return ours ? RW_RESULT_ERROR : RW_RESULT_REFUSED;
}

static void answer(RwCall *call, const void *reply, const GError *error)
{
    call->admin->answers[call->method - rw_admin_methods][result_of(error)]++;
    rw_call_clear(call);
    call->answer(call, reply, error);
}

/* The cause tends to be at the end. */
static char *shorten(const char *message)
{
    size_t length = strlen(message), half = MAX_ERROR_BYTES / 2;
    if (length <= MAX_ERROR_BYTES)
        return g_strdup(message);
    return g_strdup_printf("%.*s...%s", (int)half, message, message + length - half);
}

static void run(RwCall *call, RwHandler handler)
{
    g_autoptr(GError) error = NULL;
    call->resume = NULL;
    call->awaits_commit = false;
    rw_auto void *reply = handler(call->admin, call, &error);
    if (error != NULL) /* it may quote any bytes, and any number of them */
        rw_take_string(&error->message, shorten(error->message));
    if (reply != NULL && call->admin->service != NULL)
        rw_privacy_narrow(call, reply);
    if (call->resume == NULL)
        answer(call, reply, error);
}

static bool check_rate(RwAdmin *admin, const char *user, GError **error)
{
    gint64 *due = g_hash_table_lookup(admin->dues, user);
    if (due == NULL) {
        if (g_hash_table_size(admin->dues) == MOST_DUES) /* service accounts come and go */
            g_hash_table_remove_all(admin->dues);
        g_hash_table_insert(admin->dues, g_strdup(user), due = g_new0(gint64, 1));
    }
    return rw_rate_allows(due, CALLS_PER_SECOND) ||
           rw_fail(error, RW_ERROR_UNAVAILABLE, "a user may make %d calls a second; try again",
                   CALLS_PER_SECOND);
}

static void *handle_if_allowed(RwAdmin *admin, RwCall *call, GError **error)
{
    bool allowed = check_rate(admin, call->user, error) &&
                   (admin->service == NULL || rw_service_authorize(admin->service, call, error));
    return allowed ? call->method->handle(admin, call, error) : NULL;
}

void rw_admin_begin(RwAdmin *admin, RwCall *call)
{
    call->admin = admin;
    call->timed_out = false;
    call->jobs = g_ptr_array_new_with_free_func(g_free);
    run(call, handle_if_allowed);
}

static gboolean on_timeout(gpointer data)
{
    RwCall *call = data;
    call->timer = 0;
    call->timed_out = true;
    run(call, call->resume);
    return G_SOURCE_REMOVE;
}

void *rw_call_park(RwCall *call, RwHandler resume, double seconds)
{
    call->resume = resume;
    if (seconds > 0 && call->timer == 0)
        call->timer = g_timeout_add((guint)(seconds * 1000), on_timeout, call);
    g_hash_table_add(call->admin->parked, call);
    return NULL;
}

void *rw_call_commit(RwCall *call, RwHandler resume)
{
    call->awaits_commit = true;
    rw_engine_touch(call->admin->engine);
    return rw_call_park(call, resume, 0);
}

static void resume_parked(RwAdmin *admin, const GError *error)
{
    g_autoptr(GList) calls = g_hash_table_get_keys(admin->parked);
    for (const GList *item = calls; item != NULL; item = item->next) {
        RwCall *call = item->data;
        if (error == NULL)
            run(call, call->resume);
        else if (call->awaits_commit)
            answer(call, NULL, error);
    }
}

static void on_stored(const RwEffects *effects G_GNUC_UNUSED, void *admin)
{
    resume_parked(admin, NULL);
}

static void on_failed(const GError *error, void *admin)
{
    resume_parked(admin, error);
}

RwAdmin *rw_admin_new(RwEngine *engine, RwRunner *runner, GMainLoop *loop)
{
    static const RwObserver observer = {on_stored, on_failed};
    RwAdmin *admin = g_new(RwAdmin, 1);
    *admin = (RwAdmin){engine, runner, loop, RW_NEW(status), g_hash_table_new(NULL, NULL)};
    admin->dues = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    admin->answers = g_malloc0_n(rw__admin__descriptor.n_methods, sizeof *admin->answers);
    rw_set_string(&admin->status->version, RW_VERSION);
    rw_engine_observe(engine, &observer, admin);
    return admin;
}

void rw_admin_free(RwAdmin *admin)
{
    rw_engine_unobserve(admin->engine, admin);
    g_clear_pointer(&admin->view, rw_view_free);
    g_hash_table_unref(admin->parked);
    g_hash_table_unref(admin->dues);
    rw_message_free(admin->status);
    g_free(admin->answers);
    g_free(admin);
}
