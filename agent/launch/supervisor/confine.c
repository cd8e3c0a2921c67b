#include "agent/launch/supervisor/confine.h"

#include <hwloc/glibc-sched.h>

#include "agent/launch/folder.h"
#include "agent/sensors/process.h"

typedef struct {
    pid_t id;
    cpu_set_t cpus[8];
} Thread;

static GArray *list_threads(void)
{
    GArray *all = g_array_new(FALSE, FALSE, sizeof(Thread));
    g_autoptr(GArray) tree = rw_process_tree(getpid());
    for (guint i = 1; i < tree->len; i++) {
        g_autoptr(GArray) threads = rw_process_threads(g_array_index(tree, RwProcess, i).pid);
        for (guint j = 0; j < threads->len; j++) {
            Thread thread = {g_array_index(threads, RwProcess, j).pid};
            if (sched_getaffinity(thread.id, sizeof thread.cpus, thread.cpus) == 0)
                g_array_append_val(all, thread);
        }
    }
    return all;
}

/* To what it had of `cpus`, or if that is nothing, to all of them. */
static void bind_within(const Thread *thread, const RwCpuSet *cpus)
{
    cpu_set_t all[G_N_ELEMENTS(thread->cpus)], kept[G_N_ELEMENTS(all)];
    hwloc_cpuset_to_glibc_sched_affinity(NULL, cpus, all, sizeof all);
    CPU_AND_S(sizeof all, kept, all, thread->cpus);
    sched_setaffinity(thread->id, sizeof all, CPU_COUNT_S(sizeof all, kept) > 0 ? kept : all);
}

/* The bindings are read first, because older kernels forget them when a cpuset changes. */
bool rw_confine(const char *task, const Rw__Share *share, Rw__TaskStatus *status, GError **error)
{
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(share->cpus, error);
    if (cpus == NULL)
        return false;
    g_autoptr(GArray) threads = list_threads();
    rw_set_string(&status->cpus, share->cpus);
    bool applied = rw_folder_apply_cpuset(task, share, status, error);
    for (guint i = 0; i < threads->len; i++)
        bind_within(&g_array_index(threads, Thread, i), cpus);
    return applied;
}
