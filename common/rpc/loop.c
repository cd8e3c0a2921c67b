/* One thread waits on gRPC's completion queue, and hands what completes to the main context. */
#include "common/rpc/internal.h"

enum {
    /* After a burst, such as a whole cluster's hellos, others get their turn this often. */
    BATCH_MICROSECONDS = 5000
};

typedef struct {
    RwRpcDone done;
    void *data;
    bool ok;
} Tag;

/* gRPC itself is one per process. */
static struct {
    grpc_completion_queue *queue;
    GThread *waiter;
    GAsyncQueue *completed; /* of Tag */
    GSource *courier;       /* ready while that is not empty */
    unsigned pending;
} loop;

static gboolean deliver(GSource *source, GSourceFunc callback G_GNUC_UNUSED,
                        gpointer data G_GNUC_UNUSED)
{
    gint64 deadline = g_get_monotonic_time() + BATCH_MICROSECONDS;
    g_source_set_ready_time(source, -1);
    do {
        g_autofree Tag *tag = g_async_queue_try_pop(loop.completed);
        if (tag == NULL)
            return G_SOURCE_CONTINUE;
        tag->done(tag->data, tag->ok);
        loop.pending--;
    } while (g_get_monotonic_time() < deadline);
    g_source_set_ready_time(source, 0);
    return G_SOURCE_CONTINUE;
}

static gpointer wait_for_completions(gpointer queue)
{
    for (;;) {
        grpc_event event =
            grpc_completion_queue_next(queue, gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
        if (event.type == GRPC_QUEUE_SHUTDOWN)
            return NULL;
        Tag *tag = event.tag;
        tag->ok = event.success != 0;
        g_async_queue_push(loop.completed, tag);
        g_source_set_ready_time(loop.courier, 0);
    }
}

/* Debian builds Abseil with its debugging aid on: each lock of gRPC's is entered in one graph, to
 * look for cycles. With thousands of connections, that costs more than the calls do. */
void absl_detect_deadlocks(int mode) __asm__(
    RW_ABSL "29SetMutexDeadlockDetectionModeENS0_15OnDeadlockCycleE");

void rw_rpc_start(void)
{
    static GSourceFuncs calls = {.dispatch = deliver};
    loop.completed = g_async_queue_new();
    loop.courier = g_source_new(&calls, sizeof(GSource));
    g_source_attach(loop.courier, NULL);
    absl_detect_deadlocks(0);
    grpc_init();
    loop.queue = grpc_completion_queue_create_for_next(NULL);
    loop.waiter = g_thread_new("grpc-queue", wait_for_completions, loop.queue);
}

void rw_rpc_stop(void)
{
    while (loop.pending > 0)
        g_main_context_iteration(NULL, TRUE);
    grpc_completion_queue_shutdown(loop.queue);
    g_thread_join(loop.waiter);
    grpc_completion_queue_destroy(loop.queue);
    grpc_shutdown_blocking();
    g_source_destroy(loop.courier);
    g_source_unref(loop.courier);
    g_async_queue_unref(loop.completed);
}

grpc_completion_queue *rw_rpc_queue(void)
{
    return loop.queue;
}

void *rw_rpc_tag(RwRpcDone done, void *data)
{
    loop.pending++;
    return g_memdup2(&(Tag){done, data}, sizeof(Tag));
}

GArray *rw_rpc_settings(const grpc_arg *own, guint count)
{
    static const grpc_arg items[] = {
        /* Or a second coordinator would share the port in silence. */
        SETTING(GRPC_ARG_ALLOW_REUSEPORT, 0),
        SETTING(GRPC_ARG_ENABLE_HTTP_PROXY, 0),
        SETTING(GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, RW_MAX_MESSAGE_BYTES),
        /* A new connection must not inherit an earlier one's back-off: we keep our own. */
        SETTING(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1),
        /* Notice a peer that vanished, and allow it to do the same on a quiet stream. */
        SETTING(GRPC_ARG_KEEPALIVE_TIME_MS, 20000),
        SETTING(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0),
        SETTING(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 5000),
        {GRPC_ARG_STRING, GRPC_SSL_TARGET_NAME_OVERRIDE_ARG, .value.string = RW_RPC_SERVER_NAME},
    };
    GArray *all = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(grpc_arg)), own, count);
    return g_array_append_vals(all, items, G_N_ELEMENTS(items));
}
