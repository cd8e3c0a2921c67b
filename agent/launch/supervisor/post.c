#include "agent/launch/supervisor/post.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <sys/stat.h>

#include "agent/launch/folder.h"
#include "common/error.h"
#include "common/file.h"

void rw_post_tell(RwPost *post)
{
    if (post->agent != NULL)
        rw_link_send(post->agent, post->status);
}

static void on_task(const void *message, void *data)
{
    RwPost *post = data;
    post->received(message, post->data);
}

static void on_agent_gone(void *data)
{
    g_clear_pointer(&((RwPost *)data)->agent, rw_link_free);
}

static gboolean on_agent(int listener, GIOCondition condition G_GNUC_UNUSED, gpointer data)
{
    static const RwLinkHandler handler = {on_task, on_agent_gone};
    RwPost *post = data;
    int socket = rw_socket_accept(listener);
    if (socket >= 0) {
        on_agent_gone(post);
        post->agent = rw_link_new(socket, &rw__task__descriptor, &handler, post);
        if (post->status->phase != RW__TASK_STATUS__PHASE__STARTING)
            rw_post_tell(post);
    }
    return G_SOURCE_CONTINUE;
}

void rw_post_init(RwPost *post, const Rw__Task *task,
                  void (*received)(const Rw__Task *wanted, void *data), void *data)
{
    *post = (RwPost){RW_NEW(task_status), -1, NULL, g_main_loop_new(NULL, FALSE), received, data};
    rw_set_string(&post->status->name, task->name);
    rw_set_string(&post->status->job, task->job);
    post->status->pid = getpid();
    on_agent(STDIN_FILENO, G_IO_IN, post);
}

/* In place, since its folder is not the user's to write. */
static bool save(const RwPost *post, GError **error)
{
    g_autoptr(GBytes) packed = rw_message_pack(post->status);
    size_t size;
    const void *data = g_bytes_get_data(packed, &size);
    return (lseek(post->file, 0, SEEK_SET) == 0 && rw_write_all(post->file, data, size) &&
            ftruncate(post->file, (off_t)size) == 0) ||
           rw_fail_errno(error, "cannot save its status");
}

bool rw_post_open(RwPost *post, const Rw__Task *task, GError **error)
{
    g_autofree char *path = rw_folder_record(task->name, RW_TASK_STATUS);
    post->file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    return post->file >= 0 ? save(post, error) : rw_fail_errno(error, "cannot create %s", path);
}

/* On a full disk we stay, as the only record, until the agent has removed the folder. */
static gboolean save_and_quit(gpointer data)
{
    RwPost *post = data;
    struct stat file;
    if (save(post, NULL) || fstat(post->file, &file) < 0 || file.st_nlink == 0)
        g_main_loop_quit(post->loop);
    else
        g_timeout_add_seconds(1, save_and_quit, post);
    return G_SOURCE_REMOVE;
}

void rw_post_end(RwPost *post, const Rw__Outcome *outcome)
{
    post->status->phase = RW__TASK_STATUS__PHASE__ENDED;
    post->status->end_time = rw_now();
    post->status->outcome = rw_message_copy(outcome);
    rw_post_tell(post);
    save_and_quit(post);
}

void rw_post_serve(RwPost *post)
{
    g_unix_fd_add(STDIN_FILENO, G_IO_IN, on_agent, post);
    g_main_loop_run(post->loop);
    close(STDIN_FILENO);
    on_agent_gone(post);
}
