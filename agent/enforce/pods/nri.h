/* A plugin of the container runtime's Node Resource Interface. Through it a container has its
 * cpuset before its first instruction, and the runtime and systemd know a job's cpuset and so do
 * not undo it. */
#pragma once
#include "common/message.h"

typedef struct RwNri RwNri;

typedef struct {
    const char *pod, *id, *name;
    int64_t quota; /* 0 for none */
    /* False if an update through the runtime would cost it the GPUs that a hook gave it. */
    bool adjustable;
} RwNriContainer;

/* The runtime holds the container back until each returns. */
typedef struct {
    /* Returns the pod whose cores the runtime is to give it, or NULL. */
    const Rw__Task__Pod *(*creating)(const RwNriContainer *container, void *data);
    /* A container's cgroup has been made. */
    void (*starting)(void *data);
} RwNriHandler;

RwNri *rw_nri_new(const char *socket_path, const RwNriHandler *handler, void *data);
/* Runs the main context for a moment if an update is under way. */
void rw_nri_free(RwNri *nri);

/* Unless it is connected already. A node whose runtime has no NRI is no error. */
void rw_nri_connect(RwNri *nri);

/* Changes what the runtime remembers of a container, if it is connected. */
void rw_nri_update(RwNri *nri, const char *id, const char *cpus, const char *mems, int64_t quota);
