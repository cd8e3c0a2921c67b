/* One HTTP request to the API server, from its turn in the queue to its last attempt. */
#pragma once
#include "common/kube/kube.h"
#include "common/kube/transfers.h"

enum {
    /* The longest that a stream may be asked to last. */
    RW_KUBE_STREAM_SECONDS = 600
};

/* Each API group has one, so that a burst of pods holds up no lease and no review. */
typedef struct {
    GQueue waiting;
    unsigned under_way; /* streams do not count */
} RwKubeLane;

struct RwKube {
    RwKubeConfig *config;
    RwTransfers *transfers;
    GQueue requests;
    GHashTable *lanes; /* by group */
};

typedef struct RwKubeRequest RwKubeRequest;

typedef struct {
    /* The last callback. With an error, `status` is what the server said, if anything. */
    void (*finished)(RwKubeRequest *request, json_t *status, const GError *error);
    /* Makes it a stream: gets each line as it comes, and must not cancel the request. Returns false
     * to end the stream there. */
    bool (*line)(const char *text, size_t size, void *data);
} RwKubeRequestKind;

/* The maker sets the first group of fields, and the request owns them. */
struct RwKubeRequest {
    const RwKubeRequestKind *kind;
    RwKubeVerb verb;
    char *path, *body;
    void *data;
    RwKubeDone done;
    RwKubeRead read;
    char *header;
    char *collection; /* of a list, with the items so far */
    json_t *items;
    RwKubeTrim trim;

    RwKube *kube;
    RwKubeLane *lane;
    GList link;
    CURL *handle;
    struct curl_slist *headers, *route;
    GString *reply;
    char problem[CURL_ERROR_SIZE];
    unsigned attempts;
    bool reauthenticated;
    guint timer;
};

/* Copies the struct. */
void rw_kube_submit(RwKube *kube, const RwKubeRequest *given);

/* Also removes its managedFields. */
void rw_kube_trim(json_t *object, RwKubeTrim trim);

/* Adds NAME=VALUE to the path's query. */
char *rw_kube_add_query(const char *path, const char *name, const char *value);

/* Makes the request's handle, with the server's address and our credentials. */
bool rw_kube_prepare(RwKubeRequest *request, GError **error);
