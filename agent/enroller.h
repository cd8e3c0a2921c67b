/* How an agent in a cluster finds the coordinator, and gets a certificate to call it with. */
#pragma once
#include "common/kube/kube.h"
#include "common/rpc/rpc.h"

typedef struct RwEnroller RwEnroller;

typedef struct {
    /* One of these two ends each attempt, perhaps before rw_enroller_begin returns. */
    void (*enrolled)(const char *address, const RwRpcTls *tls, void *data);
    void (*failed)(const GError *error, void *data);
    /* The coordinator has a new address or authority. */
    void (*moved)(void *data);
} RwEnrollerHandler;

RwEnroller *rw_enroller_new(RwKube *kube, const RwEnrollerHandler *handler, void *data);
/* Runs the main context until an attempt under way has failed. */
void rw_enroller_free(RwEnroller *enroller);

void rw_enroller_begin(RwEnroller *enroller);
/* Call it often while a connection is up. */
void rw_enroller_maintain(RwEnroller *enroller);
