/* The agent against a stand-in for a container runtime. The stand-in writes and reads the wire by
 * hand, from the published protocol, and shares no definition with the agent. */
#include <sys/socket.h>

#include "common/file.h"
#include "common/link.h"
#include "tests/unit/support/cgroups.h"

#define JOB "kubepods/pod" TEST_UID(1)
#define RANKS JOB "/" TEST_ID(1)
#define NEIGHBOUR "kubepods/pod" TEST_UID(2) "/" TEST_ID(2)
#define PODS                                                                                       \
    "[{'uid': '" TEST_UID(                                                                         \
        1) "', 'cpus': '0,4', 'mems': '0', 'exclusive': true, 'container': 'mpi'}]"

/* ---- protobuf. Each function takes the strings that it is given. ---- */

static GString *varint(GString *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_append_c(out, (char)(value | 0x80));
    return g_string_append_c(out, (char)value);
}

static GString *join(GString *first, GString *second)
{
    g_string_append_len(first, second->str, (gssize)second->len);
    g_string_free(second, TRUE);
    return first;
}

static GString *empty(void)
{
    return g_string_new("");
}

static GString *number(unsigned field, int64_t value)
{
    return varint(varint(empty(), field << 3), (uint64_t)value);
}

static GString *nested(unsigned field, GString *body)
{
    return join(varint(varint(empty(), field << 3 | 2), body->len), body);
}

static GString *text(unsigned field, const char *value)
{
    return nested(field, g_string_new(value));
}

static GString *word(uint32_t value)
{
    return g_string_new_len((char *)&(uint32_t){g_htonl(value)}, 4);
}

static GString *resources(int64_t quota, const char *cpus, const char *mems)
{
    return nested(2, join(nested(2, number(1, quota)), join(text(6, cpus), text(7, mems))));
}

/* ---- the runtime ---- */

enum {
    TO_PLUGIN = 1,
    TO_RUNTIME = 2,
    REQUEST = 1,
    RESPONSE = 2,
};

typedef struct {
    TestNode *node;
    int listener, socket;
    uint32_t stream;
} Runtime;

static GString *frame(uint32_t stream, char type, GString *body)
{
    const char kind[] = {type, 0};
    return join(g_string_append_len(join(word(body->len), word(stream)), kind, 2), body);
}

static GString *piece(uint32_t connection, GString *bytes)
{
    return join(join(word(connection), word(bytes->len)), bytes);
}

/* In small pieces, as the multiplexer is free to. */
static void send_frame(Runtime *runtime, uint32_t connection, GString *taken)
{
    g_autoptr(GString) whole = taken;
    g_autoptr(GString) out = empty();
    for (size_t at = 0; at < whole->len; at += 7)
        join(out, piece(connection, g_string_new_len(whole->str + at, MIN(7, whole->len - at))));
    g_assert_true(rw_write_all(runtime->socket, out->str, out->len));
}

static void expect(Runtime *runtime, uint32_t connection, GString *taken)
{
    g_autoptr(GString) wanted = piece(connection, taken);
    char got[1024];
    ssize_t size = 0;
    TEST_AWAIT((size = recv(runtime->socket, got, wanted->len, MSG_PEEK | MSG_DONTWAIT)) > 0);
    g_assert_cmpmem(got, size, wanted->str, wanted->len);
    g_assert_cmpint(recv(runtime->socket, got, wanted->len, 0), ==, size);
}

static GString *request(const char *service, const char *method, GString *payload)
{
    g_autofree char *name = g_strconcat("nri.pkg.api.v1alpha1.", service, NULL);
    return join(join(text(1, name), text(2, method)), nested(3, payload));
}

static void send_call(Runtime *runtime, const char *method, GString *payload)
{
    GString *body = join(request("Plugin", method, payload), number(4, 2000000000));
    send_frame(runtime, TO_PLUGIN, frame(runtime->stream += 2, REQUEST, body));
}

/* `reply` is NULL for an empty one. */
static void call(Runtime *runtime, const char *method, GString *payload, GString *reply)
{
    send_call(runtime, method, payload);
    GString *body = join(nested(1, empty()), reply != NULL ? nested(2, reply) : empty());
    expect(runtime, TO_PLUGIN, frame(runtime->stream, RESPONSE, body));
}

static void answer(Runtime *runtime, uint32_t stream, const char *method, GString *payload)
{
    expect(runtime, TO_RUNTIME, frame(stream, REQUEST, request("Runtime", method, payload)));
    send_frame(runtime, TO_RUNTIME, frame(stream, RESPONSE, nested(1, empty())));
}

static bool has_connected(Runtime *runtime)
{
    runtime->node->executor->tick(runtime->node->executor);
    return (runtime->socket = rw_socket_accept(runtime->listener)) >= 0;
}

static void shake_hands(Runtime *runtime)
{
    TEST_AWAIT(has_connected(runtime));
    runtime->stream = -1U;
    answer(runtime, 1, "RegisterPlugin", join(text(1, "rankwise"), text(2, "50")));
    call(runtime, "Configure", text(2, "stand-in"), number(2, 1 << 3 | 1 << 5));
    call(runtime, "Synchronize", join(nested(1, text(3, "uid")), number(3, 1)), number(2, 1));
    call(runtime, "Synchronize", nested(2, text(1, "id")), NULL);
}

static GString *creation(const char *uid, const char *id, const char *name, const char *variable)
{
    GString *container = join(join(text(1, id), text(3, name)), text(8, variable));
    join(container, nested(11, nested(3, nested(2, nested(2, number(1, 200000))))));
    return join(nested(1, join(text(1, "sandbox"), text(3, uid))), nested(2, container));
}

static void set_up(Runtime *runtime, gconstpointer data G_GNUC_UNUSED)
{
    TestNode *node = runtime->node = test_node_new(true);
    g_autofree char *path = g_build_filename(node->host, "var/run/nri/nri.sock", NULL);
    test_node_put(node, "var/run/nri/nri.sock", "");
    runtime->listener = rw_socket_listen(path, NULL);
    test_node_start_agent(node);
    test_node_assign(node, 1, PODS);
    shake_hands(runtime);
}

static void tear_down(Runtime *runtime, gconstpointer data G_GNUC_UNUSED)
{
    test_node_free(runtime->node);
    rw_close(&runtime->socket);
    rw_close(&runtime->listener);
}

static void create_ranks(Runtime *runtime)
{
    call(runtime, "CreateContainer", creation(TEST_UID(1), TEST_ID(1), "mpi", "A=\xff"),
         nested(1, nested(6, nested(2, resources(-1, "0,4", "0")))));
    test_cgroup_make(runtime->node, RANKS, 0);
    test_cgroup_write(runtime->node, RANKS, "cpuset.cpus", "0,4");
    test_cgroup_write(runtime->node, RANKS, "cpuset.mems", "0");
    call(runtime, "StartContainer", empty(), NULL);
}

/* ---- tests ---- */

static void test_ranks_are_pinned_by_name(Runtime *runtime, gconstpointer data G_GNUC_UNUSED)
{
    call(runtime, "CreateContainer", creation(TEST_UID(1), TEST_ID(3), "sidecar", "A=1"), NULL);
    create_ranks(runtime);
    rw_auto Rw__TaskStatus *status = test_node_status(runtime->node);
    g_assert_cmpint(status->phase, ==, RW__TASK_STATUS__PHASE__RUNNING);
}

static void test_release_after_a_restart(Runtime *runtime, gconstpointer data G_GNUC_UNUSED)
{
    create_ranks(runtime);
    test_node_start_agent(runtime->node);
    rw_close(&runtime->socket);
    shake_hands(runtime);
    g_assert_cmpstr(test_cgroup_cpus(runtime->node, RANKS), ==, "0,4");

    rw_pod_executor_release(runtime->node->executor);
    GString *update =
        join(text(1, TEST_ID(1)), nested(2, nested(1, resources(200000, "0-7", "0-1"))));
    GString *updates = nested(1, join(update, number(3, 1)));
    expect(runtime, TO_RUNTIME, frame(3, REQUEST, request("Runtime", "UpdateContainers", updates)));
    /* A runtime may hold that answer back until an event of its own is served. */
    call(runtime, "StartContainer", empty(), NULL);
    send_frame(runtime, TO_RUNTIME, frame(3, RESPONSE, nested(1, empty())));
    g_assert_cmpstr(test_cgroup_cpus(runtime->node, RANKS), ==, "0-7");
    g_assert_cmpstr(test_cgroup_mems(runtime->node, RANKS), ==, "0-1");
    g_assert_cmpint(test_cgroup_quota(runtime->node, RANKS), ==, 200000);
}

/* Neither may be updated through the runtime later, so the runtime is never told their cpusets. */
static void test_direct_writes(Runtime *runtime, gconstpointer data G_GNUC_UNUSED)
{
    call(runtime, "CreateContainer", creation(TEST_UID(2), TEST_ID(2), "mpi", "A=1"), NULL);
    test_cgroup_make(runtime->node, NEIGHBOUR, 0);
    call(runtime, "StateChange", number(1, 6), NULL);
    g_assert_cmpstr(test_cgroup_cpus(runtime->node, NEIGHBOUR), ==, "1-3,5-7");

    call(runtime, "CreateContainer",
         creation(TEST_UID(1), TEST_ID(1), "mpi", "NVIDIA_VISIBLE_DEVICES=all"), NULL);
    test_cgroup_make(runtime->node, RANKS, 0);
    call(runtime, "StartContainer", empty(), NULL);
    g_assert_cmpstr(test_cgroup_cpus(runtime->node, RANKS), ==, "0,4");
}

static void test_bad_input(Runtime *runtime, gconstpointer data G_GNUC_UNUSED)
{
    send_call(runtime, "RunPodSandbox", empty());
    expect(runtime, TO_PLUGIN, frame(runtime->stream, RESPONSE, nested(1, number(1, 12))));
    call(runtime, "CreateContainer", g_string_new("\xff\xff"), NULL);
    call(runtime, "CreateContainer", empty(), NULL);

    /* The agent hangs up on a frame that is too long, and comes back. */
    send_frame(runtime, TO_PLUGIN, join(word(1 << 30), frame(1, REQUEST, empty())));
    rw_autofd int earlier = runtime->socket;
    shake_hands(runtime);
    create_ranks(runtime);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add("/nri/by-name", Runtime, NULL, set_up, test_ranks_are_pinned_by_name, tear_down);
    g_test_add("/nri/release", Runtime, NULL, set_up, test_release_after_a_restart, tear_down);
    g_test_add("/nri/direct", Runtime, NULL, set_up, test_direct_writes, tear_down);
    g_test_add("/nri/bad-input", Runtime, NULL, set_up, test_bad_input, tear_down);
    return g_test_run();
}
