/* rankwise-image: unpacks, examines and runs container images, with its caller's rights alone.
 *
 *   settle                 as in common/image.h
 *   run FILE PROGRAM...    FILE holds the settled command
 */
#include <stdio.h>
#include <sys/stat.h>

#include "agent/launch/image/commands.h"
#include "common/error.h"
#include "common/file.h"
#include "common/printable.h"

static void blame_image(const Rw__Command *command, GError **error)
{
    g_autofree char *path = command != NULL ? rw_bytes_to_string(command->image->path) : NULL;
    if (path != NULL)
        g_prefix_error(error, "image %s: ", path);
}

static int settle(void)
{
    g_autoptr(GError) error = NULL;
    rw_auto Rw__Command *command =
        rw_file_read_message("/dev/stdin", &rw__command__descriptor, &error);
    umask(022);
    if (command != NULL && rw_image_examine(command, &error)) {
        g_autoptr(GBytes) reply = rw_message_pack(command);
        return !rw_write_all(STDOUT_FILENO, g_bytes_get_data(reply, NULL), g_bytes_get_size(reply));
    }
    blame_image(command, &error);
    g_autofree char *message = g_utf8_make_valid(error->message, -1);
    rw_write_all(STDOUT_FILENO, message, strlen(message));
    return (int)rw_error_code(error);
}

static int run(const char *path, GStrv argv)
{
    g_autoptr(GError) error = NULL;
    rw_auto Rw__Command *command = rw_file_read_message(path, &rw__command__descriptor, &error);
    if (command != NULL)
        rw_image_run(command, argv, &error);
    blame_image(command, &error);
    g_autofree char *message = rw_printable(error->message);
    fprintf(stderr, "rankwise: %s\n", message);
    return 126;
}

int main(int argc, char **argv)
{
    if (argc == 2 && g_str_equal(argv[1], "settle"))
        return settle();
    if (argc > 3 && g_str_equal(argv[1], "run"))
        return run(argv[2], argv + 3);
    fputs("rankwise-image is started by rankwise's other programs\n", stderr);
    return 2;
}
