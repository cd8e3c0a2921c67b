#include "agent/launch/supervisor/progress.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "agent/launch/folder.h"
#include "common/handshake.h"

char *rw_progress_file(const Rw__Task *task)
{
    return rw_folder_path(task->name, task->resizable != RW__REQUEST__RESIZABLE__NO
                                          ? RW_TASK_HANDSHAKE "/" RW_HANDSHAKE_PROGRESS
                                          : RW_HANDSHAKE_PROGRESS);
}

bool rw_progress_relay(const Rw__Task *task, Rw__TaskStatus *status)
{
    g_autofree char *path = rw_progress_file(task);
    rw_autofd int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    char text[64] = "";
    struct stat file;
    if (fd < 0 || read(fd, text, sizeof text - 1) <= 0 || fstat(fd, &file) < 0)
        return false;
    double progress = g_ascii_strtod(text, NULL);
    if (!(progress > 0 && progress <= 1) || progress == status->progress)
        return false;
    status->progress = progress;
    status->progress_time = (double)file.st_mtim.tv_sec + (double)file.st_mtim.tv_nsec / 1e9;
    return true;
}
