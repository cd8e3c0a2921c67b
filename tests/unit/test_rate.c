/* The limits on a user's calls and an agent's messages, on a clock that moves only when it is told
 * to. */
#include "common/error.h"
#include "common/file.h"
#include "common/protocol.h"
#include "coordinator/api/admin.h"
#include "coordinator/engine/fleet.h"

static gint64 now = G_USEC_PER_SEC;
static bool refused;

gint64 g_get_monotonic_time(void)
{
    return now;
}

static void take_answer(RwCall *call G_GNUC_UNUSED, const void *reply, const GError *error)
{
    refused = reply == NULL;
    if (refused) {
        g_assert_error(error, RW_ERROR, RW_ERROR_UNAVAILABLE);
        g_assert_nonnull(strstr(error->message, "5000 calls a second"));
    }
}

static int calls_until_refused(RwAdmin *admin, const char *user)
{
    const RwMethod *method = rw_admin_find_method("GetStatus", NULL);
    for (int count = 0; count < 100000; count++) {
        rw_admin_begin(
            admin,
            &(RwCall){method, user, rw_message_new(rw_method_request_type(method)), take_answer});
        if (refused)
            return count;
    }
    return -1;
}

static void test_each_user_has_a_burst_and_then_a_rate(void)
{
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *database = g_build_filename(folder, "database", NULL);
    g_autoptr(RwEngine) engine = rw_engine_open(database, NULL);
    g_autoptr(RwRunner) runner = rw_local_runner_new(engine);
    g_autoptr(RwAdmin) admin = rw_admin_new(engine, runner, NULL);

    g_assert_cmpint(calls_until_refused(admin, "first"), ==, 50000);
    g_assert_cmpint(calls_until_refused(admin, "second"), ==, 50000);
    g_assert_cmpint(calls_until_refused(admin, "first"), ==, 0);
    now += G_USEC_PER_SEC;
    g_assert_cmpint(calls_until_refused(admin, "first"), ==, 5000);
    rw_remove_tree(folder);
}

static void ignore(RwStream *stream G_GNUC_UNUSED, const void *message G_GNUC_UNUSED,
                   void *data G_GNUC_UNUSED)
{
}

static void keep_reason(RwStream *stream G_GNUC_UNUSED, const GError *error, void *reason)
{
    *(char **)reason = g_strdup(error->message);
}

static void say_hello(RwStream *stream)
{
    g_autoptr(RwTopology) topology = rw_topology_from_synthetic("core:1 pu:1", NULL);
    g_autofree char *xml = rw_topology_to_xml(topology, NULL);
    rw_auto Rw__AgentMessage *message = RW_NEW(agent_message);
    message->kind_case = RW__AGENT_MESSAGE__KIND_HELLO;
    message->hello = RW_NEW(hello);
    message->hello->protocol = RW_PROTOCOL;
    message->hello->topology = rw_bytes_from_string(xml);
    rw_set_string(&message->hello->node, "n1");
    rw_stream_send(stream, message);
}

static double last_sample_time(RwEngine *engine)
{
    const RwNode *node = rw_engine_find_node(engine, "n1", NULL);
    return node != NULL && node->sample != NULL ? node->sample->time : 0;
}

static void test_an_agent_that_floods_is_cut_off(void)
{
    static const RwStreamHandler handler = {ignore, keep_reason};
    g_autofree char *folder = g_dir_make_tmp(NULL, NULL);
    g_autofree char *database = g_build_filename(folder, "database", NULL);
    g_autofree char *address = g_strconcat("unix:", folder, "/socket", NULL), *reason = NULL;
    g_autoptr(RwEngine) engine = rw_engine_open(database, NULL);
    g_autoptr(RwRunner) runner = rw_local_runner_new(engine);
    g_autoptr(RwFleet) fleet = rw_fleet_new(engine, runner);
    g_autoptr(RwRpcServer) server = rw_rpc_server_new(address, rw_fleet_serve, fleet, NULL);
    g_assert_nonnull(server);
    RwStream *stream = rw_stream_connect_tls(address, NULL, RW_AGENT_METHOD,
                                             &rw__assignment__descriptor, &handler, &reason);
    say_hello(stream);

    rw_auto Rw__AgentMessage *message = RW_NEW(agent_message);
    message->kind_case = RW__AGENT_MESSAGE__KIND_SAMPLE;
    message->sample = RW_NEW(sample);
    RW_APPEND(message->sample, cores, RW_NEW(sample__core));
    while (reason == NULL && ++message->sample->time <= 20000) {
        rw_stream_send(stream, message);
        while (reason == NULL && last_sample_time(engine) < message->sample->time)
            g_main_context_iteration(NULL, TRUE);
    }
    g_assert_cmpfloat(last_sample_time(engine), ==, 20000 - 1); /* the hello counts */
    g_assert_cmpstr(reason, ==, "an agent may send 2000 messages a second");
    rw_remove_tree(folder);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rate/calls", test_each_user_has_a_burst_and_then_a_rate);
    g_test_add_func("/rate/messages", test_an_agent_that_floods_is_cut_off);
    rw_rpc_start();
    int status = g_test_run();
    rw_rpc_stop();
    return status;
}
