#include "tools/offline/cluster_file.h"

#include <yaml.h>

#include "common/error.h"
#include "common/file.h"
#include "common/units.h"

enum {
    MAX_NODES = 100000
};

typedef struct {
    yaml_document_t document;
    char *folder;
    RwCluster *cluster;
    GHashTable *machines;  /* the text of a topology -> RwMachine */
    const yaml_node_t *at; /* what an error is about */
} Reader;

/* One entry under `nodes`. */
typedef struct {
    const char *name;
    uint32_t count; /* 0 for a single node that is not numbered */
    RwMachine *machine;
    RwCpuSet *busy;
} Entry;

static void entry_clear(Entry *entry)
{
    hwloc_bitmap_free(entry->busy);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Entry, entry_clear)

static const yaml_node_t *visit(Reader *reader, int index)
{
    return reader->at = yaml_document_get_node(&reader->document, index);
}

static const char *text_of(const yaml_node_t *node)
{
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : NULL;
}

static RwTopology *load_topology(const Reader *reader, const char *text, GError **error)
{
    g_autofree char *path = g_canonicalize_filename(text, reader->folder);
    if (!g_str_has_suffix(text, ".xml") && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return rw_topology_from_synthetic(text, error);
    g_autofree char *xml = rw_file_read(path, NULL, error);
    return xml != NULL ? rw_topology_from_xml(xml, error) : NULL;
}

static bool read_topology(Reader *reader, Entry *entry, const char *text, GError **error)
{
    entry->machine = g_hash_table_lookup(reader->machines, text);
    RwTopology *topology = entry->machine == NULL ? load_topology(reader, text, error) : NULL;
    if (topology != NULL)
        g_hash_table_insert(reader->machines, (gpointer)text,
                            entry->machine = rw_machine_new(topology));
    return entry->machine != NULL;
}

static bool read_field(Reader *reader, Entry *entry, const char *key, const char *text,
                       GError **error)
{
    /* Part of the format, but nothing that is decided depends on them. */
    static const char *const unused[] = {"zone", "speed", "bandwidth_gbs", "bandwidth_used_gbs",
                                         NULL};
    static const char *const used[] = {"name", "count", "topology", "busy", NULL};
    if (g_strv_contains(unused, key))
        return true;
    if (!g_strv_contains(used, key))
        return rw_fail(error, RW_ERROR_INVALID, "no such field");
    if (text == NULL)
        return rw_fail(error, RW_ERROR_INVALID, "expected one value");
    if (g_str_equal(key, "count"))
        return rw_parse_count(text, MAX_NODES, &entry->count, error);
    if (g_str_equal(key, "topology"))
        return read_topology(reader, entry, text, error);
    if (g_str_equal(key, "busy")) {
        hwloc_bitmap_free(entry->busy);
        return (entry->busy = rw_cpuset_parse(text, error)) != NULL;
    }
    entry->name = text;
    return true;
}

static bool add_nodes(Reader *reader, const Entry *entry, GError **error)
{
    if (entry->name == NULL || *entry->name == '\0' || entry->machine == NULL)
        return rw_fail(error, RW_ERROR_INVALID, "%s: missing",
                       entry->machine ? "name" : "topology");
    if (reader->cluster->nodes->len + entry->count > MAX_NODES)
        return rw_fail(error, RW_ERROR_INVALID, "count: over %d nodes in all", MAX_NODES);
    for (uint32_t i = 1; i <= MAX(entry->count, 1); i++) {
        g_autofree char *name =
            entry->count > 0 ? g_strdup_printf("%s%u", entry->name, i) : g_strdup(entry->name);
        if (rw_cluster_find(reader->cluster, name) != NULL)
            return rw_fail(error, RW_ERROR_INVALID, "name: there is already a node '%s'", name);
        rw_cluster_join(reader->cluster, name, entry->machine, entry->busy);
    }
    return true;
}

static bool read_entry(Reader *reader, const yaml_node_t *map, GError **error)
{
    g_auto(Entry) entry = {0};
    if (map->type != YAML_MAPPING_NODE)
        return rw_fail(error, RW_ERROR_INVALID, "nodes: expected a name and a topology");
    for (yaml_node_pair_t *pair = map->data.mapping.pairs.start; pair < map->data.mapping.pairs.top;
         pair++) {
        const char *text = text_of(visit(reader, pair->value));
        const char *key = text_of(visit(reader, pair->key)) ?: "";
        if (!read_field(reader, &entry, key, text, error))
            return rw_fail_within(error, "%s: ", key);
    }
    reader->at = map;
    return add_nodes(reader, &entry, error);
}

static bool read_nodes(Reader *reader, const yaml_node_t *list, GError **error)
{
    if (list->type != YAML_SEQUENCE_NODE)
        return rw_fail(error, RW_ERROR_INVALID, "nodes: expected a list");
    for (int *item = list->data.sequence.items.start; item < list->data.sequence.items.top; item++)
        if (!read_entry(reader, visit(reader, *item), error))
            return false;
    return true;
}

static bool read_root(Reader *reader, GError **error)
{
    const yaml_node_t *root = visit(reader, 1);
    if (root != NULL && root->type == YAML_MAPPING_NODE) {
        for (yaml_node_pair_t *pair = root->data.mapping.pairs.start;
             pair < root->data.mapping.pairs.top; pair++) {
            const char *key = text_of(visit(reader, pair->key)) ?: "";
            if (!g_str_equal(key, "nodes") && !g_str_equal(key, "latency_ms"))
                return rw_fail(error, RW_ERROR_INVALID, "%s: no such field", key);
            if (g_str_equal(key, "nodes") && !read_nodes(reader, visit(reader, pair->value), error))
                return false;
        }
    }
    return reader->cluster->nodes->len > 0 ||
           rw_fail(error, RW_ERROR_INVALID, "nodes: none listed");
}

static bool parse(const char *path, yaml_document_t *document, GError **error)
{
    size_t size;
    g_autofree char *text = rw_file_read(path, &size, error);
    if (text == NULL)
        return false;
    yaml_parser_t parser;
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    bool parsed = yaml_parser_load(&parser, document) ||
                  rw_fail(error, RW_ERROR_INVALID, "%s: line %zu: not YAML: %s", path,
                          parser.problem_mark.line + 1, parser.problem);
    yaml_parser_delete(&parser);
    return parsed;
}

bool rw_cluster_file_load(const char *path, RwCluster *cluster, GError **error)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    g_autoptr(GHashTable) machines =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)rw_machine_unref);
    Reader reader = {.folder = folder, .cluster = cluster, .machines = machines};
    if (!parse(path, &reader.document, error))
        return false;
    bool loaded = read_root(&reader, error) ||
                  rw_fail_within(error, "%s: line %zu: ", path,
                                 reader.at != NULL ? reader.at->start_mark.line + 1 : 1);
    yaml_document_delete(&reader.document);
    return loaded;
}
