/* A Kubernetes node's cgroups, and an agent's executor on them. They are plain files, unless
 * RANKWISE_TEST_CGROUPS names the real /sys/fs/cgroup: then they are the kernel's, in a subtree of
 * the test's own, and each container holds a process. */
#pragma once
#include "agent/enforce/pods/executor.h"

typedef struct {
    char *host;
    bool v2, real, observe_only;
    RwTopology *topology;
    RwUsage usage;
    RwExecutor *executor;
    GPtrArray *made;       /* paths of cgroups */
    GHashTable *processes; /* path -> pid */
} TestNode;

/* Two packages of two cores, whose threads are N and N + 4; or the real machine. */
TestNode *test_node_new(bool v2);
void test_node_free(TestNode *node);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestNode, test_node_free)

/* Ends the executor, if there is one, and starts another. */
void test_node_start_agent(TestNode *node);
/* Takes the JSON of one task's pods, with ' for ". */
void test_node_assign(TestNode *node, double shared_threads, const char *pods, ...)
    G_GNUC_PRINTF(3, 4);
Rw__TaskStatus *test_node_status(TestNode *node);
/* Writes a file of the host, and its folders. */
void test_node_put(const TestNode *node, const char *path, const char *text);

/* Makes a cgroup and its parents, as a runtime would. `quota` is 0 for none. */
void test_cgroup_make(TestNode *node, const char *path, int64_t quota);
void test_cgroup_populate(TestNode *node, const char *path);
void test_cgroup_remove(TestNode *node, const char *path);
void test_cgroup_write(const TestNode *node, const char *path, const char *file, const char *text);

/* The set that applies to it, which lives for ever. That of its process, if it has one. */
const char *test_cgroup_cpus(const TestNode *node, const char *path);
const char *test_cgroup_mems(const TestNode *node, const char *path);
int64_t test_cgroup_quota(const TestNode *node, const char *path);

#define TEST_UID(digit) "0000000" #digit "-aaaa-4bbb-8ccc-dddddddddddd"
#define TEST_UID_(digit) "0000000" #digit "_aaaa_4bbb_8ccc_dddddddddddd"
#define TEST_ID(digit) #digit "123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef"

/* Runs the main context until the condition holds. */
#define TEST_AWAIT(condition)                                                                      \
    for (gint64 limit = g_get_monotonic_time() + 60 * G_USEC_PER_SEC; !(condition);) {             \
        g_assert_cmpint(g_get_monotonic_time(), <, limit);                                         \
        if (!g_main_context_iteration(NULL, FALSE))                                                \
            g_usleep(1000);                                                                        \
    }
