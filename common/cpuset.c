#include "common/cpuset.h"

#include "common/error.h"

/* Above any kernel's NR_CPUS, and small enough that a typing slip cannot exhaust memory. */
enum {
    MAX_INDEX = 65535
};

RwCpuSet *rw_cpuset_new(void)
{
    return hwloc_bitmap_alloc();
}

static bool parse_index(char *text, guint64 *index)
{
    return g_ascii_string_to_unsigned(g_strstrip(text), 10, 0, MAX_INDEX, index, NULL);
}

static bool add_range(RwCpuSet *set, const char *text)
{
    g_auto(GStrv) ends = g_strsplit(text, "-", 2);
    guint64 first, last;
    return ends[0] != NULL && parse_index(ends[0], &first) &&
           parse_index(ends[ends[1] != NULL], &last) && first <= last &&
           hwloc_bitmap_set_range(set, first, (int)last) == 0;
}

/* hwloc's own parser takes "3-1" and "1-" without complaint, and reads "010" as octal. */
RwCpuSet *rw_cpuset_parse(const char *text, GError **error)
{
    g_autoptr(RwCpuSet) set = rw_cpuset_new();
    g_autofree char *list = g_strstrip(g_strdup(text));
    g_auto(GStrv) ranges = g_strsplit(list, ",", -1);
    for (char **range = ranges; *range != NULL; range++) {
        if (!add_range(set, *range)) {
            g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "'%s' is not a list such as 0-3,8",
                        text);
            return NULL;
        }
    }
    return g_steal_pointer(&set);
}

char *rw_cpuset_format(const RwCpuSet *set)
{
    char *text = NULL;
    hwloc_bitmap_list_asprintf(&text, set);
    return text;
}
