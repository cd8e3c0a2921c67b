/* Stands in for gRPC. As there, a stream keeps its order and loses messages only by breaking. But
 * one that the agent has left can still deliver, after its successor has. */
#include "tests/faults/world.h"

struct RwStream {
    World *world;
    Node *node;
    GQueue up;   /* of Rw__AgentMessage */
    GQueue down; /* of Order */
    Rw__Report *earlier_report;
    const RwStreamHandler *handler;
    void *data;
    bool ended;
};

static void order_free(gpointer data)
{
    g_autofree Order *order = data;
    rw_message_free(order->assignment);
    g_ptr_array_unref(order->jobs);
}

void rw_stream_accept(RwStream *stream, const ProtobufCMessageDescriptor *incoming G_GNUC_UNUSED,
                      const RwStreamHandler *handler, void *data)
{
    stream->handler = handler;
    stream->data = data;
}

void rw_stream_cancel(RwStream *stream)
{
    stream->ended = true;
}

/* There is one coordinator at a time, and the agents do no wrong. */
void rw_stream_finish(RwStream *stream, const GError *error)
{
    REQUIRE(stream->ended, "an agent was refused: %s", error->message);
}

char *rw_stream_peer(const RwStream *stream G_GNUC_UNUSED)
{
    return NULL;
}

void rw_stream_send(RwStream *stream, const void *message)
{
    if (stream->ended || disk_is_dead())
        return;
    Order order = {rw_message_copy(message), g_ptr_array_new_with_free_func(rw_message_free)};
    RW_EACH_FIELD (Rw__Task, task, order.assignment, tasks) {
        const Rw__Job *record =
            rw_core_find(rw_engine_core(stream->world->engine), task->job)->record;
        Rw__Job part = RW__JOB__INIT;
        part.allocations = record->allocations;
        part.n_allocations = 1;
        part.offer = record->offer;
        g_ptr_array_add(order.jobs, rw_message_copy(&part));
    }
    g_queue_push_tail(&stream->down, g_memdup2(&order, sizeof order));
}

RwStream *network_connect(World *world, Node *node)
{
    RwStream *stream = g_memdup2(&(RwStream){world, node}, sizeof(RwStream));
    g_ptr_array_add(world->streams, stream);
    rw_fleet_serve(stream, RW_AGENT_METHOD, world->fleet);
    return stream;
}

void network_send(RwStream *stream, const Rw__AgentMessage *message)
{
    g_queue_push_tail(&stream->up, rw_message_copy(message));
}

void network_leave(Node *node)
{
    node->stream = NULL;
}

static bool is_left(const RwStream *stream)
{
    return stream->node->stream != stream;
}

static void close_stream(RwStream *stream)
{
    if (!is_left(stream))
        network_leave(stream->node);
    stream->handler->closed(stream, NULL, stream->data);
    g_queue_clear_full(&stream->up, rw_message_free);
    g_queue_clear_full(&stream->down, order_free);
    rw_message_free(stream->earlier_report);
    g_free(stream);
}

static void deliver_up(World *world, RwStream *stream)
{
    rw_auto Rw__AgentMessage *message = g_queue_pop_head(&stream->up);
    stream->handler->received(stream, message, stream->data);
    if (stream->earlier_report != NULL && mishap(world, 10)) {
        world->tally.repeated++;
        stream->handler->received(stream, MESSAGE(REPORT, report, stream->earlier_report),
                                  stream->data);
    }
    if (message->kind_case == RW__AGENT_MESSAGE__KIND_HELLO)
        stream->earlier_report = g_steal_pointer(&message->hello->report);
    else if (mishap(world, 8))
        RW_REPLACE(stream->earlier_report, g_steal_pointer(&message->report));
}

static void deliver_down(World *world, RwStream *stream)
{
    agent_take(world, stream->node, stream->down.head->data);
    if (mishap(world, 20))
        world->tally.repeated++;
    else
        order_free(g_queue_pop_head(&stream->down));
}

static void pump(World *world, RwStream *stream)
{
    int lateness = is_left(stream) ? 1 + below(world, 2) : 5;
    while (stream->up.length > 0 && !stream->ended && !mishap(world, lateness))
        deliver_up(world, stream);
    while (stream->down.length > 0 && !is_left(stream) && !mishap(world, lateness))
        deliver_down(world, stream);
}

void network_step(World *world)
{
    for (guint i = world->streams->len; i-- > 0;) {
        RwStream *stream = world->streams->pdata[i];
        if (stream->node->steps_away == 0)
            pump(world, stream);
        if (!is_left(stream) && mishap(world, 100)) {
            world->tally.broken++;
            network_leave(stream->node);
        }
        bool is_silent = is_left(stream) || stream->node->steps_away > 0;
        if (stream->ended || (is_silent && below(world, 8) == 0))
            close_stream(g_ptr_array_steal_index(world->streams, i));
    }
}

void network_close_all(World *world)
{
    while (world->streams->len > 0)
        close_stream(g_ptr_array_steal_index(world->streams, 0));
}
