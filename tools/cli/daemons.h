/* Starts and stops the two daemons of a state directory.
 *
 * A file there says that rankwise should be up, and with which settings. While it exists, any
 * command replaces a daemon that has died. */
#pragma once
#include "common/message.h"
#include "common/owners.h"

typedef struct {
    int rest_port, grpc_port;  /* 0 for any */
    int metrics_port;          /* the coordinator's, and the next is the agent's; 0 for none */
    char *cgroup;              /* or NULL */
    int demo_nodes, demo_jobs; /* with nodes, the coordinator simulates them, and has no agent */
    RwOwnerOptions owners;
    char *log_limit; /* or NULL */
} RwUpSettings;

/* These return once both daemons are ready. `settings` may be NULL, and counts only from cold. */
bool rw_daemons_start(const char *home, const RwUpSettings *settings, GError **error);
bool rw_daemons_revive(const char *home, GError **error);

/* Fails with RW_ERROR_NOT_FOUND if rankwise is down. */
bool rw_daemons_check_up(const char *home, GError **error);

bool rw_daemons_are_demo(const char *home);

Rw__StopReply *rw_daemons_stop(const char *home, bool force, GError **error);
