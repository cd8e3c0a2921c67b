#include "coordinator/kube/access/rbac.h"

#include "common/error.h"
#include "common/tls/proof.h"
#include "coordinator/kube/access/callers.h"
#include "coordinator/kube/access/ports.h"
#include "coordinator/kube/access/rules.h"
#include "coordinator/kube/identity/review.h"

#define BEARER "Bearer "

enum {
    /* Anybody can send a token, and each costs a call on the controller's own connections. */
    MOST_STRANGERS = 256
};

struct RwClusterApi {
    RwGuard guard;
    RwAdmin *admin;
    RwKube *kube;
    RwKubeWatch *authority;
    RwPorts *ports;
    unsigned strangers; /* whose tokens are being reviewed */
};

/* A guarded call: identified, authorised, made, and then its reply narrowed. */
typedef struct Ticket Ticket;
struct Ticket {
    RwCall call;
    RwCall *outer;
    RwClusterApi *api;
    bool is_stranger;
    json_t *user;
    void *reply;
    json_t *spaces;
    void (*sifted)(Ticket *ticket);

    /* The questions that are out with the API server, and what follows the last answer. */
    size_t awaited;
    json_t *denied; /* of ResourceAttributes */
    void (*then)(Ticket *ticket);
};

static void ticket_free(void *data)
{
    g_autofree Ticket *ticket = data;
    rw_kube_cancel(ticket->api->kube, ticket);
    ticket->api->strangers -= ticket->is_stranger;
    rw_call_clear(&ticket->call);
    rw_message_free(ticket->reply);
    json_decref(ticket->user);
    json_decref(ticket->spaces);
    json_decref(ticket->denied);
}

/* The ticket stays until the transport clears its call. */
static void conclude(Ticket *ticket, const void *reply, const GError *error)
{
    rw_kube_cancel(ticket->api->kube, ticket);
    ticket->outer->answer(ticket->outer, reply, error);
}

static void on_verdict(json_t *review, const GError *cause, void *data)
{
    Ticket *ticket = data;
    if (cause != NULL) {
        g_autoptr(GError) error = g_error_new(RW_ERROR, RW_ERROR_UNAVAILABLE,
                                              "cannot check your rights: %s", cause->message);
        conclude(ticket, NULL, error);
        return;
    }
    json_t *need = RW_AT(review, "spec", "resourceAttributes");
    if (!json_is_true(RW_AT(review, "status", "allowed")))
        json_array_append_new(ticket->denied, json_incref(need) ?: json_object());
    else if (ticket->spaces != NULL)
        json_object_set_new(ticket->spaces, RW_TEXT_AT(need, "namespace"), json_true());
    if (--ticket->awaited == 0)
        ticket->then(ticket);
}

/* Takes the needs. */
static void ask(Ticket *ticket, json_t *needs, void (*then)(Ticket *ticket))
{
    const json_t *user = ticket->user;
    ticket->then = then;
    ticket->awaited = json_array_size(needs);
    RW_EACH_JSON (need, needs) {
        g_autoptr(json_t) review =
            json_pack("{s{sO* sO* sO* sO* sO}}", "spec", "user", RW_AT(user, "username"), "uid",
                      RW_AT(user, "uid"), "groups", RW_AT(user, "groups"), "extra",
                      RW_AT(user, "extra"), "resourceAttributes", need);
        rw_kube_call(ticket->api->kube, RW_KUBE_CREATE,
                     "/apis/authorization.k8s.io/v1/subjectaccessreviews", review, on_verdict,
                     ticket);
    }
    json_decref(needs);
    if (ticket->awaited == 0)
        then(ticket);
}

static void ask_for_each_space(Ticket *ticket)
{
    if (json_array_size(ticket->denied) == 0) {
        g_clear_pointer(&ticket->spaces, json_decref);
        ticket->sifted(ticket);
        return;
    }
    json_t *needs = json_array(), *unused;
    const char *space;
    json_object_foreach (ticket->spaces, space, unused)
        json_array_append_new(needs, rw_rules_need_to_list(space));
    ask(ticket, needs, ticket->sifted);
}

/* Marks the spaces in which the caller may list jobs. For one who may everywhere, a single question
 * settles it, and the spaces become NULL. */
static void sift(Ticket *ticket, void (*then)(Ticket *ticket))
{
    ticket->sifted = then;
    ask(ticket, json_pack("[o]", rw_rules_need_to_list("")), ask_for_each_space);
}

static void answer_narrowed(Ticket *ticket)
{
    if (ticket->spaces != NULL)
        rw_rules_narrow(ticket->api->admin->engine, ticket->reply, ticket->spaces);
    conclude(ticket, ticket->reply, NULL);
}

static void on_answer(RwCall *call, const void *reply, const GError *error)
{
    Ticket *ticket = (Ticket *)call;
    ticket->spaces = reply != NULL ? rw_rules_spaces_in(ticket->api->admin->engine, reply) : NULL;
    if (json_object_size(ticket->spaces) == 0) {
        conclude(ticket, reply, error);
        return;
    }
    ticket->reply = rw_message_copy(reply);
    sift(ticket, answer_narrowed);
}

static void call_confined(Ticket *ticket)
{
    g_autoptr(json_t) spaces = g_steal_pointer(&ticket->spaces);
    if (spaces != NULL)
        rw_rules_confine(ticket->call.request, spaces);
    rw_admin_begin(ticket->api->admin, &ticket->call);
}

static void call_if_allowed(Ticket *ticket)
{
    if (json_array_size(ticket->denied) == 0) {
        ticket->spaces = rw_rules_spaces_asked(ticket->api->admin->engine, ticket->call.request);
        if (ticket->spaces != NULL)
            sift(ticket, call_confined);
        else
            call_confined(ticket);
        return;
    }
    g_autofree char *what = rw_rules_describe(json_array_get(ticket->denied, 0));
    g_autoptr(GError) error =
        g_error_new(RW_ERROR, RW_ERROR_FORBIDDEN, "%s may not %s", ticket->call.user, what);
    conclude(ticket, NULL, error);
}

/* `user` is NULL with an error. */
static void authorise(Ticket *ticket, json_t *user, GError **error)
{
    ticket->user = json_incref(user);
    ticket->call.user = RW_TEXT_AT(user, "username");
    json_t *needs =
        user != NULL ? rw_rules_needs(ticket->api->admin->engine, &ticket->call, error) : NULL;
    if (needs != NULL)
        ask(ticket, needs, call_if_allowed);
    else
        conclude(ticket, NULL, *error);
}

static void on_token_reviewed(json_t *review, const GError *cause, void *data)
{
    Ticket *ticket = data;
    g_autoptr(GError) error = NULL;
    ticket->is_stranger = false;
    ticket->api->strangers--;
    authorise(ticket, rw_token_review_user(review, cause, &error), &error);
}

static void review_token(Ticket *ticket, const char *token)
{
    RwClusterApi *api = ticket->api;
    if (api->strangers == MOST_STRANGERS) {
        conclude(ticket, NULL,
                 &(GError){RW_ERROR, RW_ERROR_UNAVAILABLE, "too many callers at once; ask again"});
        return;
    }
    ticket->is_stranger = true;
    api->strangers++;
    rw_token_review(api->kube, token, NULL, on_token_reviewed, ticket);
}

static void begin(RwGuard *guard, RwCall *outer, const char *credential)
{
    RwClusterApi *api = (RwClusterApi *)guard;
    Ticket *ticket = g_new(Ticket, 1);
    *ticket = (Ticket){{outer->method, NULL, g_steal_pointer(&outer->request), on_answer},
                       outer,
                       api,
                       .denied = json_array()};
    outer->ticket = ticket;
    outer->ticket_free = ticket_free;

    if (g_ascii_strncasecmp(credential, BEARER, strlen(BEARER)) == 0) {
        review_token(ticket, credential + strlen(BEARER));
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(json_t) user = NULL;
    if (g_str_has_prefix(credential, RW_PROOF_SCHEME))
        user = rw_caller_of_proof(api->authority, credential + strlen(RW_PROOF_SCHEME), &error);
    else
        g_set_error(&error, RW_ERROR, RW_ERROR_UNAUTHENTICATED,
                    "send 'Authorization: Bearer TOKEN' with a token of this cluster");
    authorise(ticket, user, &error);
}

RwClusterApi *rw_cluster_api_new(RwAdmin *admin, RwKube *kube, RwGate *gate, GError **error)
{
    g_autoptr(RwClusterApi) api = g_new(RwClusterApi, 1);
    *api = (RwClusterApi){{begin}, admin, kube, rw_callers_watch_authority(kube)};
    api->ports = rw_ports_open(&api->guard, gate, rw_kube_namespace(kube), error);
    return api->ports != NULL ? g_steal_pointer(&api) : NULL;
}

void rw_cluster_api_free(RwClusterApi *api)
{
    g_clear_pointer(&api->ports, rw_ports_close);
    rw_kube_watch_free(api->authority);
    g_free(api);
}
