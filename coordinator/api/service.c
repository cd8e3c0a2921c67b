#include "coordinator/api/service.h"

#include "common/account.h"
#include "common/error.h"
#include "common/http/access.h"
#include "coordinator/api/privacy.h"
#include "coordinator/api/quota.h"

/* One who has asked for a token, and so may call over the network. */
typedef struct {
    Rw__Account *account; /* as it was then */
    char *tokens[2];      /* by whether it is for the dashboard; or NULL */
} Holder;

struct RwService {
    RwAdmin *admin;
    const char *operators;
    RwQuota *quota;
    GHashTable *holders;  /* interned name -> Holder */
    GHashTable *names[2]; /* as for tokens: the digest of one -> interned name */
};

static void holder_free(gpointer data)
{
    g_autofree Holder *holder = data;
    rw_message_free(holder->account);
    g_free(holder->tokens[0]);
    g_free(holder->tokens[1]);
}

static Holder *enrol(RwService *service, const Rw__Account *account)
{
    Holder *holder = g_hash_table_lookup(service->holders, account->name);
    if (holder == NULL) {
        holder = g_new0(Holder, 1);
        g_hash_table_insert(service->holders, (char *)g_intern_string(account->name), holder);
    }
    RW_REPLACE(holder->account, rw_message_copy(account));
    return holder;
}

RwService *rw_service_new(RwAdmin *admin, const RwServiceSettings *settings, GError **error)
{
    rw_auto Rw__Account *root = rw_account_of_self(error);
    if (root == NULL)
        return NULL;
    RwService *service = admin->service = g_new(RwService, 1);
    *service = (RwService){admin, settings->operators,
                           rw_quota_new(admin->engine, settings->most_jobs, settings->log_limit),
                           g_hash_table_new_full(g_str_hash, g_str_equal, NULL, holder_free)};
    for (size_t i = 0; i < G_N_ELEMENTS(service->names); i++)
        service->names[i] = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    enrol(service, root); /* for the tokens in the state directory */
    admin->status->shared = true;
    return service;
}

void rw_service_free(RwService *service)
{
    service->admin->service = NULL;
    rw_quota_free(service->quota);
    g_hash_table_unref(service->holders);
    for (size_t i = 0; i < G_N_ELEMENTS(service->names); i++)
        g_hash_table_unref(service->names[i]);
    g_free(service);
}

const char *rw_service_identify(const RwService *service, const char *header, bool for_dashboard)
{
    g_autofree char *digest = service != NULL ? rw_access_digest_header(header) : NULL;
    return digest != NULL ? g_hash_table_lookup(service->names[for_dashboard], digest) : NULL;
}

void *rw_method_get_token(RwAdmin *admin, RwCall *call, GError **error)
{
    bool kind = ((const Rw__TokenRequest *)call->request)->for_dashboard;
    if (admin->service == NULL || call->account == NULL) {
        g_set_error(error, RW_ERROR, RW_ERROR_REFUSED,
                    "only the system-wide service issues tokens, and only on its socket");
        return NULL;
    }
    Holder *holder = enrol(admin->service, call->account);
    if (holder->tokens[kind] == NULL &&
        (holder->tokens[kind] = rw_access_make_token(error)) == NULL)
        return NULL;
    g_hash_table_insert(admin->service->names[kind], rw_access_digest(holder->tokens[kind]),
                        (char *)g_intern_string(call->user));
    Rw__Token *reply = RW_NEW(token);
    rw_set_string(&reply->token, holder->tokens[kind]);
    return reply;
}

/* Groups are looked up at each call, so that rights end when they are taken away. */
bool rw_service_authorize(RwService *service, RwCall *call, GError **error)
{
    const Holder *holder = g_hash_table_lookup(service->holders, call->user);
    const Rw__Account *account = call->account ?: holder != NULL ? holder->account : NULL;
    if (account == NULL)
        return rw_fail(error, RW_ERROR_UNAUTHENTICATED, "the caller has no account");
    if (call->account == NULL && !rw_account_check(account, error))
        return false;
    call->is_operator = account->uid == 0 || rw_account_is_in_group(account, service->operators);
    return rw_privacy_confine(call, account, error);
}

bool rw_service_admit(RwService *service, const RwCall *call, GPtrArray *submissions,
                      GError **error)
{
    RW_EACH (Rw__JobEvent__Submitted, submission, submissions) {
        Rw__Request *request = submission->request;
        rw_privacy_qualify_app(call, &request->app);
        if (!call->is_operator) /* a rerun does not inherit an operator's favour */
            request->priority = MIN(request->priority, 0);
    }
    return rw_quota_charge(service->quota, call->user, submissions, error);
}
