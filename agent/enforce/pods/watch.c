#include "agent/enforce/pods/watch.h"

#include <errno.h>
#include <glib-unix.h>
#include <sys/inotify.h>

struct RwCgroupWatch {
    int fd;
    int newest; /* the kernel numbers watches in rising order */
    bool ran_out;
    guint source;
    void (*changed)(void *data);
    void *data;
};

/* The kernel also reports its own counters, some of them very often. */
static bool matters(const struct inotify_event *event)
{
    static const char *const files[] = {"cpuset.cpus", "cpuset.mems", "cpu.max", "cpu.cfs_quota_us",
                                        NULL};
    return event->mask & (IN_ISDIR | IN_Q_OVERFLOW) ||
           (event->len > 0 && g_strv_contains(files, event->name));
}

static gboolean on_events(int fd, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    RwCgroupWatch *watch = data;
    _Alignas(struct inotify_event) char buffer[16384];
    ssize_t size = read(fd, buffer, sizeof buffer);
    bool changed = false;
    for (ssize_t at = 0; at < size;) {
        const struct inotify_event *event = (void *)(buffer + at);
        changed |= matters(event);
        at += (ssize_t)(sizeof *event + event->len);
    }
    if (changed)
        watch->changed(watch->data);
    return G_SOURCE_CONTINUE;
}

RwCgroupWatch *rw_cgroup_watch_new(void (*changed)(void *data), void *data)
{
    RwCgroupWatch *watch = g_new(RwCgroupWatch, 1);
    *watch =
        (RwCgroupWatch){inotify_init1(IN_NONBLOCK | IN_CLOEXEC), .changed = changed, .data = data};
    if (watch->fd >= 0)
        watch->source = g_unix_fd_add(watch->fd, G_IO_IN, on_events, watch);
    return watch;
}

void rw_cgroup_watch_free(RwCgroupWatch *watch)
{
    g_clear_handle_id(&watch->source, g_source_remove);
    rw_close(&watch->fd);
    g_free(watch);
}

bool rw_cgroup_watch_add(RwCgroupWatch *watch, const char *root, const char *path)
{
    g_autofree char *folder = g_build_filename(root, path, NULL);
    int number = inotify_add_watch(watch->fd, folder, IN_CREATE | IN_DELETE | IN_MODIFY);
    if (number < 0 && errno != ENOENT && !watch->ran_out) {
        g_warning("inotify has run out, so pods may be pinned up to a second late");
        watch->ran_out = true;
    }
    bool fresh = number > watch->newest;
    watch->newest = MAX(watch->newest, number);
    return fresh;
}

bool rw_cgroup_watch_is_whole(const RwCgroupWatch *watch)
{
    return !watch->ran_out;
}
