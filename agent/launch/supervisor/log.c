#include "agent/launch/supervisor/log.h"

#include <fcntl.h>

#include "common/error.h"
#include "common/file.h"
#include "common/home.h"

enum {
    BLOCK_BYTES = 64 << 10 /* a multiple of any file system's, since holes are whole blocks */
};

bool rw_log_open(RwLog *log, const Rw__Task *task, GError **error)
{
    g_autofree char *path = rw_home_log_of(task->job);
    if (!rw_make_folder(RW_HOME_LOGS, error))
        return false;
    *log = (RwLog){open(path, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0600),
                   task->log_limit};
    return log->fd >= 0 || rw_fail_errno(error, "cannot create %s", path);
}

/* On a file system without holes this fails, and so the log ends at its limit. */
static bool make_room(const RwLog *log, size_t size)
{
    off_t end = lseek(log->fd, 0, SEEK_END) + (off_t)size;
    off_t half = (off_t)(log->limit / 2 / BLOCK_BYTES * BLOCK_BYTES);
    off_t dropped = (end - 2 * half) / BLOCK_BYTES * BLOCK_BYTES;
    return log->limit == 0 || dropped <= 0 ||
           fallocate(log->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, half, dropped) == 0;
}

bool rw_log_write(const RwLog *log, const void *data, size_t size)
{
    return make_room(log, size) && rw_write_all(log->fd, data, size);
}
