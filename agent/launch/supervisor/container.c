#include "agent/launch/supervisor/container.h"

#include "agent/launch/folder.h"
#include "common/file.h"
#include "common/image.h"

/* All that an invocation names keeps its path. The user's own mounts come after, and so win. */
static void add_our_mounts(Rw__Image *image, const Rw__Task *task, const char *folder)
{
    g_autofree char *shim = rw_sibling_program("rankwise-shim");
    g_autofree char *tmp = rw_folder_follow(task->name, RW_TASK_TMP);
    g_autofree char *shm = rw_folder_follow(task->name, RW_TASK_SHM);
    const char *const ours[][2] = {
        {tmp, "/tmp"}, {tmp, "/var/tmp"}, {tmp, ""}, {shm, ""}, {folder, ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(ours); i++)
        if (ours[i][0] != NULL)
            rw_image_add_mount(image, ours[i][0], ours[i][1], false);
    rw_image_add_mount(image, shim, "", true);
}

static bool write_command(const Rw__Task *task, const char *folder, const char *path,
                          GError **error)
{
    rw_auto Rw__Command *command = rw_message_copy(task->command);
    while (command->image->n_mounts > 0)
        rw_message_free(command->image->mounts[--command->image->n_mounts]);
    add_our_mounts(command->image, task, folder);
    RW_EACH_FIELD (Rw__Image__Mount, mount, task->command->image, mounts)
        RW_APPEND(command->image, mounts, rw_message_copy(mount));
    return rw_file_write_message(path, command, error);
}

bool rw_container_wrap(RwInvocation *invocation, const Rw__Task *task, GError **error)
{
    if (task->command->image == NULL)
        return true;
    g_autofree char *folder = rw_folder_path(task->name, NULL);
    g_autofree char *path = g_build_filename(folder, "container", NULL);
    g_autofree char *program = rw_sibling_program(RW_IMAGE_PROGRAM);

    g_autoptr(GStrvBuilder) argv = g_strv_builder_new();
    g_strv_builder_add_many(argv, program, "run", path, NULL);
    g_strv_builder_addv(argv, (const char **)invocation->argv);
    g_strfreev(invocation->argv);
    invocation->argv = g_strv_builder_end(argv);
    return write_command(task, folder, path, error);
}
