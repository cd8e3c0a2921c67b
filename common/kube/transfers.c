#include "common/kube/transfers.h"

#include <glib-unix.h>

enum {
    KEPT_CONNECTIONS = 64
};

struct RwTransfers {
    CURLM *multi;
    RwTransferDone done;
    guint timer;
};

static void act(RwTransfers *transfers, curl_socket_t socket, int events)
{
    int count;
    curl_multi_socket_action(transfers->multi, socket, events, &count);
    for (const CURLMsg *message; (message = curl_multi_info_read(transfers->multi, &count));) {
        char *transfer;
        curl_easy_getinfo(message->easy_handle, CURLINFO_PRIVATE, &transfer);
        transfers->done(transfer, message->data.result);
    }
}

static gboolean on_ready(int socket, GIOCondition condition, gpointer transfers)
{
    act(transfers, socket,
        (condition & (G_IO_IN | G_IO_HUP) ? CURL_CSELECT_IN : 0) |
            (condition & G_IO_OUT ? CURL_CSELECT_OUT : 0) |
            (condition & G_IO_ERR ? CURL_CSELECT_ERR : 0));
    return G_SOURCE_CONTINUE;
}

static int watch_socket(CURL *handle G_GNUC_UNUSED, curl_socket_t socket, int wanted, void *data,
                        void *watch)
{
    RwTransfers *transfers = data;
    if (watch != NULL)
        g_source_remove(GPOINTER_TO_UINT(watch));
    if (wanted == CURL_POLL_REMOVE)
        return 0;
    GIOCondition condition =
        (wanted & CURL_POLL_IN ? G_IO_IN : 0) | (wanted & CURL_POLL_OUT ? G_IO_OUT : 0);
    guint source = g_unix_fd_add(socket, condition, on_ready, transfers);
    curl_multi_assign(transfers->multi, socket, GUINT_TO_POINTER(source));
    return 0;
}

static gboolean on_timer(gpointer data)
{
    RwTransfers *transfers = data;
    transfers->timer = 0;
    act(transfers, CURL_SOCKET_TIMEOUT, 0);
    return G_SOURCE_REMOVE;
}

static int set_timer(CURLM *multi G_GNUC_UNUSED, long milliseconds, void *data)
{
    RwTransfers *transfers = data;
    g_clear_handle_id(&transfers->timer, g_source_remove);
    if (milliseconds >= 0)
        transfers->timer = g_timeout_add((guint)milliseconds, on_timer, transfers);
    return 0;
}

RwTransfers *rw_transfers_new(RwTransferDone done)
{
    curl_global_init(CURL_GLOBAL_DEFAULT);
    RwTransfers *transfers = g_new(RwTransfers, 1);
    *transfers = (RwTransfers){curl_multi_init(), done};
    curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETFUNCTION, watch_socket);
    curl_multi_setopt(transfers->multi, CURLMOPT_SOCKETDATA, transfers);
    curl_multi_setopt(transfers->multi, CURLMOPT_TIMERFUNCTION, set_timer);
    curl_multi_setopt(transfers->multi, CURLMOPT_TIMERDATA, transfers);
    curl_multi_setopt(transfers->multi, CURLMOPT_MAXCONNECTS, (long)KEPT_CONNECTIONS);
    return transfers;
}

void rw_transfers_free(RwTransfers *transfers)
{
    curl_multi_cleanup(transfers->multi);
    g_clear_handle_id(&transfers->timer, g_source_remove);
    g_free(transfers);
    curl_global_cleanup();
}

void rw_transfers_add(RwTransfers *transfers, CURL *handle)
{
    curl_multi_add_handle(transfers->multi, handle);
}

void rw_transfers_remove(RwTransfers *transfers, CURL *handle)
{
    curl_multi_remove_handle(transfers->multi, handle);
    curl_easy_cleanup(handle);
}
