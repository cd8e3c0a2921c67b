/* Answers the CLI's calls by passing them to the cluster's coordinator. */
#pragma once
#include "common/kube/kube.h"

/* Serves one connection, which it takes, until that closes. Jobs may be called by the names of
 * their MPIJobs. `space` is where those are, and limits lists to it; NULL means the context's
 * namespace, and lists from all, but for those of a batch. */
void rw_relay_serve(RwKube *kube, const char *space, int socket);
