/* Messages over a Unix socket, each after its length, on the default main context. It joins the
 * CLI to the coordinator, and the agent to its supervisors. */
#pragma once
#include "common/message.h"

/* Paths may be of any length, and "@NAME" is an abstract address. Both return -1 on error;
 * listening replaces a stale socket. */
int rw_socket_listen(const char *path, GError **error);
int rw_socket_connect(const char *path, GError **error);
/* Returns -1 if nobody is waiting, or if it was another user, apart from root. */
int rw_socket_accept(int listener);
/* The user at the other end, or -1. */
uid_t rw_socket_peer(int socket);

/* The standard streams of one process, lent to another. Both block. */
bool rw_socket_send_streams(int socket, const int fds[3]);
bool rw_socket_receive_streams(int socket, int fds[3]);

typedef struct RwLink RwLink;

/* Either may free the link. */
typedef struct {
    void (*received)(const void *message, void *data);
    void (*closed)(void *data);
} RwLinkHandler;

/* Takes the socket. */
RwLink *rw_link_new(int socket, const ProtobufCMessageDescriptor *incoming,
                    const RwLinkHandler *handler, void *data);
void rw_link_free(RwLink *link);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwLink, rw_link_free)

/* Never blocks: what the socket does not take now goes later. Once all links together hold 256 MiB,
 * the one that has been behind for longest is closed. */
void rw_link_send(RwLink *link, const void *message);
