#include "coordinator/engine/catalogue.h"

#define MEMORY " local_memory=\""

enum {
    MOST_KINDS = 256,
    MEMORY_SHIFT = 26,
};

struct RwCatalogue {
    GHashTable *machines; /* by the essence of their export */
};

RwCatalogue *rw_catalogue_new(void)
{
    RwCatalogue *catalogue = g_new(RwCatalogue, 1);
    catalogue->machines =
        g_hash_table_new_full((GHashFunc)g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref,
                              (GDestroyNotify)rw_machine_unref);
    return catalogue;
}

void rw_catalogue_free(RwCatalogue *catalogue)
{
    g_hash_table_unref(catalogue->machines);
    g_free(catalogue);
}

/* g_str_has_prefix would measure all the rest of the export. */
static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* Firmware keeps back a slightly different amount on every machine. Returns whether the element
 * states memory. */
static bool add_with_memory_rounded(GString *text, const char *element, const char *end)
{
    const char *memory = memmem(element, end - element, MEMORY, strlen(MEMORY));
    if (memory != NULL) {
        g_string_append_len(text, element, memory - element);
        guint64 bytes = g_ascii_strtoull(memory + strlen(MEMORY), (char **)&element, 10);
        g_string_append_printf(text, MEMORY "%" G_GUINT64_FORMAT, bytes >> MEMORY_SHIFT ?: bytes);
    }
    g_string_append_len(text, element, end - element);
    return memory != NULL;
}

/* Leaves out the remarks on objects, though not those on kinds of core, which come last; and the
 * count of ordinary pages, which is the first after a NUMA node. */
static GBytes *essence_of(const char *xml)
{
    GString *text = g_string_sized_new(strlen(xml));
    bool among_kinds = false, awaits_pages = false;
    for (const char *element = xml, *end; *element != '\0'; element = end) {
        end = strchrnul(element + 1, '<');
        among_kinds = among_kinds || starts_with(element, "<cpukind ");
        if (awaits_pages && starts_with(element, "<page_type "))
            awaits_pages = false;
        else if (among_kinds || !starts_with(element, "<info "))
            awaits_pages = add_with_memory_rounded(text, element, end);
    }
    return g_string_free_to_bytes(text);
}

RwMachine *rw_catalogue_find(RwCatalogue *catalogue, const char *xml, GError **error)
{
    g_autoptr(GBytes) essence = essence_of(xml);
    RwMachine *machine = g_hash_table_lookup(catalogue->machines, essence);
    if (machine != NULL)
        return rw_machine_ref(machine);
    RwTopology *topology = rw_topology_from_xml(xml, error);
    if (topology == NULL)
        return NULL;
    if (g_hash_table_size(catalogue->machines) == MOST_KINDS)
        g_hash_table_remove_all(catalogue->machines);
    machine = rw_machine_new(topology);
    g_hash_table_insert(catalogue->machines, g_steal_pointer(&essence), machine);
    return rw_machine_ref(machine);
}
