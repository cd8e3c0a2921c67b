/* A stand-in for the Kubernetes API server, which a test drives request by request. */
#pragma once
#include "common/kube/kube.h"

typedef struct {
    int listener;
    char *folder; /* holds the kubeconfig, to which KUBECONFIG points */
    char *url;
} ApiServer;

typedef struct {
    int socket;
    GString *text; /* the request line, headers and body */
} ApiRequest;

void api_server_start(ApiServer *server);
void api_server_stop(ApiServer *server);

/* Writes a file in the folder. */
void api_server_write(const ApiServer *server, const char *name, const char *text);
/* A client whose kubeconfig has this user, in YAML's flow style. */
RwKube *api_server_connect(const ApiServer *server, const char *user);

/* Runs the main context until a request has come, which must match the pattern of * and ?. */
ApiRequest api_server_expect(const ApiServer *server, const char *pattern);

/* Text is JSON with ' for ". To begin and write leaves the reply open, as a watch does. */
void api_begin(const ApiRequest *request, int status, const char *headers);
void api_write(const ApiRequest *request, const char *text);
void api_end(ApiRequest request);
void api_reply(ApiRequest request, int status, const char *text);
