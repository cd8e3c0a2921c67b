#include "agent/launch/image/commands.h"

#include <linux/securebits.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include "agent/launch/image/cache.h"
#include "agent/launch/image/environment.h"
#include "agent/launch/image/platform.h"
#include "agent/launch/image/runtime.h"
#include "common/command.h"
#include "common/error.h"
#include "common/image.h"
#include "common/launcher.h"

/* The image's loader and mpirun are about to run, and get no privilege from us. */
static bool enter_view(GError **error)
{
    return (chroot(RW_VIEW_ROOT) == 0 && chdir("/") == 0 &&
            prctl(PR_SET_SECUREBITS, SECBIT_NOROOT | SECBIT_NOROOT_LOCKED) == 0) ||
           rw_fail_errno(error, "cannot enter it");
}

/* With the image as the root, its program and launcher are found as they are on a host. */
static bool settle_inside(Rw__Command *command, GStrv environment, GError **error)
{
    rw_auto Rw__Command *inside = rw_message_copy(command);
    RW_REPLACE(inside->image, NULL);
    while (inside->n_environment > 0)
        g_free(inside->environment[--inside->n_environment].data);
    for (; *environment != NULL; environment++)
        RW_APPEND(inside, environment, rw_bytes_from_string(*environment));

    if (!rw_platform_check_program("/bin/sh", error) || !rw_command_check(inside, error))
        return false;
    g_autofree char *program = rw_bytes_to_string(inside->program);
    if (!rw_platform_check_program(program, error) || !rw_launcher_choose(inside, error))
        return false;
    rw_image_adopt_choice(command, inside);
    return true;
}

bool rw_image_examine(Rw__Command *command, GError **error)
{
    g_auto(RwOpenImage) image = {0};
    RwView view;
    g_autofree char *crun = rw_runtime_find(command, error);
    if (crun == NULL || !rw_cache_open(command->image, &image, error) ||
        !rw_view_build(&view, command, image.root, error) || !enter_view(error))
        return false;
    g_auto(GStrv) caller = rw_bytes_to_strv(command->environment, command->n_environment);
    g_auto(GStrv) environment = rw_environment_merge(caller, image.environment);
    return settle_inside(command, environment, error);
}

void rw_image_run(Rw__Command *command, GStrv argv, GError **error)
{
    g_auto(RwOpenImage) image = {0};
    RwView view;
    mode_t jobs_mask = umask(022);
    if (!rw_cache_open(command->image, &image, error) ||
        !rw_view_build(&view, command, image.root, error))
        return;
    umask(jobs_mask);
    g_auto(GStrv) caller = rw_bytes_to_strv(command->environment, command->n_environment);
    g_auto(GStrv) environment = rw_environment_merge(caller, image.environment);
    rw_environment_carry_over(&environment, caller, environ);
    rw_runtime_exec(&view, command, argv, environment, error);
}
