/* Chooses a context from kubeconfig files, as kubectl does. */
#pragma once
#include "common/kube/config.h"

/* Fills in the cluster, user and namespace. `paths` is a list as in KUBECONFIG, in which the first
 * file to define something wins. */
bool rw_kubeconfig_read(RwKubeConfig *config, const char *paths, const char *context,
                        GError **error);
