/* rankwise-image: unpacks, examines and runs container images, with its caller's rights alone.
 *
 *   settle                 as in common/image.h
 *   run FILE PROGRAM...    FILE holds the settled command
 *   images ...             `rankwise images`
 */
#include <stdio.h>
#include <sys/stat.h>

#include "agent/launch/image/cache.h"
#include "agent/launch/image/commands.h"
#include "common/error.h"
#include "common/file.h"
#include "common/units.h"
#include "tools/cli/commands.h"
#include "tools/cli/print.h"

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
    rw_say("%s", error->message);
    return 126;
}

static void print_table(json_t *images)
{
    RwTable *table = rw_table_new("DIGEST\tSIZE\tUNUSED FOR\tFROM");
    for (size_t i = 0; i < json_array_size(images); i++) {
        const char *digest, *source;
        json_int_t bytes, used;
        json_unpack(json_array_get(images, i), "{ss ss sI sI}", "digest", &digest, "source",
                    &source, "bytes", &bytes, "last_used", &used);
        rw_table_add(table, "%.12s", digest + strlen("sha256:"));
        rw_table_add(table, "%s", rw_bytes_text((uint64_t)bytes).text);
        rw_table_add(table, "%s", rw_duration_text(MAX(rw_now() - (double)used, 0)).text);
        rw_table_add(table, "%s", source);
    }
    rw_table_print(table);
}

static int list_or_prune(char **argv, GError **error)
{
    gboolean json = FALSE;
    const GOptionEntry options[] = {RW_JSON_OPTION(&json), {NULL}};
    char **words = rw_cli_parse(&rw_command_images, argv, options, error);
    if (words != NULL && *words != NULL && !g_str_equal(*words, "prune"))
        return rw_fail_usage(error, "unexpected argument '%s'", *words);
    g_autofree char *cache = words != NULL ? rw_cache_path(error) : NULL;
    if (cache == NULL || (*words != NULL && !rw_cache_prune(cache, error)))
        return RW_EXIT_FAILED;
    g_autoptr(json_t) images = rw_cache_list(cache);
    if (json)
        rw_print_json(g_steal_pointer(&images));
    else
        print_table(images);
    return 0;
}

int main(int argc, char **argv)
{
    if (argc == 2 && g_str_equal(argv[1], "settle"))
        return settle();
    if (argc > 3 && g_str_equal(argv[1], "run"))
        return run(argv[2], argv + 3);
    RwCliCommand images = rw_command_images;
    images.run = list_or_prune;
    return rw_cli_main((const RwCliCommand *[]){&images, NULL}, argv);
}
