#include "agent/sensors/process.h"

#include "common/file.h"

/* Fields of /proc/PID/stat, numbered as in proc(5). */
enum {
    STATE = 3,
    PPID = 4,
    UTIME = 14,
    STIME = 15,
    CUTIME = 16,
    CSTIME = 17,
    THREADS = 20,
    RSS = 24,
    PROCESSOR = 39,
};

static char *read_entry(pid_t pid, const char *name, size_t *size)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
    return rw_file_read(path, size, NULL);
}

static void add_entry(GArray *processes, pid_t pid, const char *name)
{
    g_autofree char *text = read_entry(pid, name, NULL);
    char *at = text != NULL ? strrchr(text, ')') : NULL; /* the name may hold anything */
    if (at == NULL || strlen(at) < sizeof ") S")
        return;
    at += strlen(") S");
    gint64 field[PROCESSOR + 1];
    for (int i = STATE + 1; i <= PROCESSOR; i++)
        field[i] = g_ascii_strtoll(at, &at, 10);

    double tick = 1.0 / (double)sysconf(_SC_CLK_TCK);
    RwProcess process = {
        .pid = pid,
        .parent = (pid_t)field[PPID],
        .threads = (int)field[THREADS],
        .last_cpu = (int)field[PROCESSOR],
        .cpu_seconds = (double)(field[UTIME] + field[STIME]) * tick,
        .reaped_cpu_seconds = (double)(field[CUTIME] + field[CSTIME]) * tick,
        .resident_bytes = (uint64_t)field[RSS] * (uint64_t)getpagesize(),
    };
    g_array_append_val(processes, process);
}

static void add_process(GArray *processes, pid_t pid)
{
    add_entry(processes, pid, "stat");
}

static pid_t next_pid(GDir *proc)
{
    for (const char *name; proc != NULL && (name = g_dir_read_name(proc)) != NULL;)
        if (g_ascii_isdigit(*name))
            return (pid_t)g_ascii_strtoll(name, NULL, 10);
    return 0;
}

static void add_children(GArray *tree, pid_t parent)
{
    g_autofree char *path = g_strdup_printf("/proc/%d/task", parent);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (pid_t thread; (thread = next_pid(threads)) > 0;) {
        g_autofree char *name = g_strdup_printf("task/%d/children", thread);
        g_autofree char *list = read_entry(parent, name, NULL);
        char *at = list;
        for (pid_t child; at != NULL && (child = (pid_t)g_ascii_strtoll(at, &at, 10)) > 0;)
            add_process(tree, child);
    }
}

/* For kernels built without CONFIG_PROC_CHILDREN. It costs a read for each process on the machine.
 */
static void add_descendants_by_scan(GArray *tree)
{
    g_autoptr(GArray) all = g_array_new(FALSE, FALSE, sizeof(RwProcess));
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (pid_t pid; (pid = next_pid(proc)) > 0;)
        add_process(all, pid);
    for (guint i = 0; i < tree->len; i++) {
        for (guint j = all->len; j-- > 0;) {
            if (g_array_index(all, RwProcess, j).parent == g_array_index(tree, RwProcess, i).pid) {
                g_array_append_val(tree, g_array_index(all, RwProcess, j));
                g_array_remove_index_fast(all, j);
            }
        }
    }
}

GArray *rw_process_tree(pid_t root)
{
    GArray *tree = g_array_new(FALSE, FALSE, sizeof(RwProcess));
    add_process(tree, root);
    if (access("/proc/thread-self/children", R_OK) < 0)
        add_descendants_by_scan(tree);
    else
        for (guint i = 0; i < tree->len; i++)
            add_children(tree, g_array_index(tree, RwProcess, i).pid);
    return tree;
}

GArray *rw_process_threads(pid_t pid)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(RwProcess));
    g_autofree char *path = g_strdup_printf("/proc/%d/task", pid);
    g_autoptr(GDir) threads = g_dir_open(path, 0, NULL);
    for (pid_t thread; (thread = next_pid(threads)) > 0;) {
        g_autofree char *name = g_strdup_printf("task/%d/stat", thread);
        add_entry(found, thread, name);
    }
    return found;
}

GArray *rw_process_find_marked(const char *variable)
{
    GArray *found = g_array_new(FALSE, FALSE, sizeof(RwProcess));
    g_autoptr(GDir) proc = g_dir_open("/proc", 0, NULL);
    for (pid_t pid; (pid = next_pid(proc)) > 0;) {
        size_t size = 0;
        g_autofree char *environment = read_entry(pid, "environ", &size);
        for (size_t at = 0; environment != NULL && at < size; at += strlen(environment + at) + 1)
            if (g_str_equal(environment + at, variable))
                add_process(found, pid);
    }
    return found;
}
