/* The admin service, apart from any transport. A transport checks who is calling, decodes the
 * request into an RwCall, and encodes what comes back. */
#pragma once
#include "coordinator/engine/runner.h"
#include "coordinator/engine/view.h"

typedef struct RwAdmin RwAdmin;
typedef struct RwCall RwCall;
typedef struct RwService RwService;

/* Returns the reply, or sets the error, or parks the call and does neither. */
typedef void *(*RwHandler)(RwAdmin *admin, RwCall *call, GError **error);

typedef struct {
    const char *name; /* as in admin.proto */
    const char *verb;
    const char *route; /* "{id}" stands for that field of the request */
    RwHandler handle;
} RwMethod;

/* Ends with a NULL name. */
extern const RwMethod rw_admin_methods[];

const RwMethod *rw_admin_find_method(const char *name, GError **error);
const ProtobufCMessageDescriptor *rw_method_request_type(const RwMethod *method);

/* The transport owns this, zeroed at first, and sets the first four fields. */
struct RwCall {
    const RwMethod *method;
    const char *user;
    void *request; /* the call takes it */
    /* Called once, perhaps before rw_admin_begin returns, with a reply or an error. */
    void (*answer)(RwCall *call, const void *reply, const GError *error);
    const Rw__Account *account; /* set too by the socket of the system-wide service */

    RwAdmin *admin;
    bool is_operator; /* of that service */
    RwHandler resume; /* set while parked */
    bool awaits_commit;
    bool timed_out;
    guint timer;
    GPtrArray *jobs; /* of the IDs that it acted on */
    void *ticket;    /* a guard's state, freed with the call */
    GDestroyNotify ticket_free;
};

typedef enum {
    RW_RESULT_OK,
    RW_RESULT_REFUSED, /* for what the caller asked */
    RW_RESULT_ERROR,   /* of the coordinator's own */
    RW_N_RESULTS,
} RwResult;

struct RwAdmin {
    RwEngine *engine;
    RwRunner *runner;
    GMainLoop *loop; /* quit by the Stop method */
    Rw__Status *status;
    GHashTable *parked; /* a set of RwCall */
    GHashTable *dues;   /* a user -> gint64, for the limit on their rate */
    bool stopping;
    RwView *view;                      /* NULL until somebody watches */
    uint64_t (*answers)[RW_N_RESULTS]; /* counts, for each of rw_admin_methods */
    RwService *service;                /* NULL where every caller may do everything */
};

RwAdmin *rw_admin_new(RwEngine *engine, RwRunner *runner, GMainLoop *loop);
void rw_admin_free(RwAdmin *admin);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwAdmin, rw_admin_free)

void rw_admin_begin(RwAdmin *admin, RwCall *call);
/* Forgets the call, answered or not. The transport must do this before it frees or reuses one. */
void rw_call_clear(RwCall *call);

/* For handlers. Each goes on in `resume` after the engine's next turn, and returns NULL. The first
 * also resumes after `seconds`, if above 0; the second fails if the turn could not be stored. */
void *rw_call_park(RwCall *call, RwHandler resume, double seconds);
void *rw_call_commit(RwCall *call, RwHandler resume);
