#include "common/image.h"

#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "common/error.h"
#include "common/file.h"

static void replace(ProtobufCBinaryData *field, ProtobufCBinaryData value)
{
    g_free(field->data);
    *field = (ProtobufCBinaryData){value.len, g_memdup2(value.data, value.len)};
}

void rw_image_adopt_choice(Rw__Command *command, const Rw__Command *settled)
{
    command->launcher = settled->launcher;
    replace(&command->program, settled->program);
    replace(&command->mpirun, settled->mpirun);
    if (settled->image != NULL) {
        rw_set_string(&command->image->digest, settled->image->digest);
        replace(&command->image->cache, settled->image->cache);
    }
}

void rw_image_add_mount(Rw__Image *image, const char *source, const char *target, bool read_only)
{
    Rw__Image__Mount *mount = RW_NEW(image__mount);
    mount->source = rw_bytes_from_string(source);
    mount->target = rw_bytes_from_string(target);
    mount->read_only = read_only;
    RW_APPEND(image, mounts, mount);
}

static void end_with_parent(gpointer data G_GNUC_UNUSED)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
}

/* In the job's environment, which says where its user's images are kept. */
static bool ask(const Rw__Command *command, int reply, int *status, GError **error)
{
    g_autofree char *program = rw_sibling_program(RW_IMAGE_PROGRAM);
    g_auto(GStrv) environment = rw_bytes_to_strv(command->environment, command->n_environment);
    g_autoptr(GBytes) packed = rw_message_pack(command);
    rw_autofd int request = memfd_create("command", MFD_CLOEXEC);
    GPid pid;
    if (!rw_write_all(request, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed)))
        return rw_fail_errno(error, "cannot pass on the command");
    return g_spawn_async_with_fds(NULL, (char *[]){program, "settle", NULL}, environment,
                                  G_SPAWN_DO_NOT_REAP_CHILD, end_with_parent, NULL, &pid, request,
                                  reply, -1, error) &&
           (waitpid(pid, status, 0) == pid || rw_fail_errno(error, "cannot wait for %s", program));
}

bool rw_image_settle(Rw__Command *command, GError **error)
{
    if (command->image->cache.len > 0 && command->program.len > 0)
        return true;
    rw_autofd int file = memfd_create("reply", MFD_CLOEXEC);
    int status;
    if (!ask(command, file, &status, error))
        return false;
    if (!WIFEXITED(status))
        return rw_fail(error, RW_ERROR_FAILED, RW_IMAGE_PROGRAM " was killed");
    g_autoptr(GMappedFile) reply = g_mapped_file_new_from_fd(file, FALSE, error);
    if (reply == NULL)
        return false;
    const char *data = g_mapped_file_get_contents(reply) ?: "";
    size_t size = g_mapped_file_get_length(reply);
    if (status != 0)
        return rw_fail(error, WEXITSTATUS(status), "%.*s", (int)size, data);
    rw_auto Rw__Command *settled = RW_UNPACK(command, data, size, error);
    if (settled != NULL)
        rw_image_adopt_choice(command, settled);
    return settled != NULL;
}
