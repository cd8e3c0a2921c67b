/* `rankwise images`. */
#include "agent/launch/image/cache.h"
#include "common/units.h"
#include "tools/cli/print.h"
#include "tools/offline/commands.h"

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

int rw_offline_images(char **argv, GError **error)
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
