/* Where the API server is, and who we are to it. */
#pragma once
#include "common/kube/object.h"

/* Any of them may be NULL. Certificates and keys are PEM. */
typedef struct {
    char *token, *certificate, *key;
} RwKubeCredentials;

typedef struct {
    json_t *cluster, *user; /* as in a kubeconfig, with absolute paths */
    char *space;
    char *authority; /* NULL for the system's */
    RwKubeCredentials credentials;
    double stale_time;
} RwKubeConfig;

/* `context` is NULL for the current one. */
RwKubeConfig *rw_kube_config_load(const char *context, GError **error);
void rw_kube_config_free(RwKubeConfig *config);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwKubeConfig, rw_kube_config_free)

/* Once `stale_time` has passed, reads the files or runs the credential plugin again. */
const RwKubeCredentials *rw_kube_config_credentials(RwKubeConfig *config, GError **error);
