#include "tools/offline/yaml_reader.h"

#include "common/error.h"
#include "common/yaml/load.h"

enum {
    MAX_MERGES = 64 /* into one mapping; an alias can lead back to where it stands */
};

bool rw_yaml_load(RwYaml *yaml, const char *path, GError **error)
{
    *yaml = (RwYaml){path};
    bool loaded = rw_yaml_load_document(path, &yaml->document, error);
    yaml->at = yaml_document_get_root_node(&yaml->document);
    return loaded;
}

void rw_yaml_clear(RwYaml *yaml)
{
    yaml_document_delete(&yaml->document);
}

size_t rw_yaml_line(const RwYaml *yaml)
{
    return yaml->at != NULL ? yaml->at->start_mark.line + 1 : 1;
}

static const yaml_node_t *visit(RwYaml *yaml, int index)
{
    return yaml->at = yaml_document_get_node(&yaml->document, index);
}

size_t rw_yaml_length(const yaml_node_t *list)
{
    if (list->type != YAML_SEQUENCE_NODE)
        return 1;
    return (size_t)(list->data.sequence.items.top - list->data.sequence.items.start);
}

const yaml_node_t *rw_yaml_item(RwYaml *yaml, const yaml_node_t *list, size_t index)
{
    if (list->type != YAML_SEQUENCE_NODE)
        return yaml->at = list;
    return visit(yaml, list->data.sequence.items.start[index]);
}

const char *rw_yaml_text(RwYaml *yaml, const yaml_node_t *value, GError **error)
{
    yaml->at = value;
    if (value->type == YAML_SCALAR_NODE)
        return (const char *)value->data.scalar.value;
    g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "expected one value");
    return NULL;
}

bool rw_yaml_number(RwYaml *yaml, const yaml_node_t *value, double least, double most,
                    double *number, GError **error)
{
    const char *text = rw_yaml_text(yaml, value, error);
    if (text == NULL)
        return false;
    char *end;
    *number = g_ascii_strtod(text, &end);
    return (end > text && *end == '\0' && *number >= least && *number <= most) ||
           rw_fail(error, RW_ERROR_INVALID, "'%s' is not a number from %g to %.0f", text, least,
                   most);
}

static bool is_null(const yaml_node_t *value)
{
    return value->type == YAML_SCALAR_NODE && value->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           g_strv_contains((const char *[]){"", "~", "null", NULL},
                           (const char *)value->data.scalar.value);
}

static bool refuse_key(const char *key, const char *const *keys, GError **error)
{
    g_autofree char *known = g_strjoinv(", ", (char **)keys);
    if (key == NULL)
        return rw_fail(error, RW_ERROR_INVALID, "expected the fields %s", known);
    return rw_fail(error, RW_ERROR_INVALID, "%s: no such field; there are %s", key, known);
}

/* Values that are set already stay. Adds the mappings to merge to `maps`. */
static bool read_map(RwYaml *yaml, const yaml_node_t *map, const char *const *keys,
                     const yaml_node_t **values, GPtrArray *maps, GError **error)
{
    yaml->at = map;
    if (map == NULL || map->type != YAML_MAPPING_NODE)
        return refuse_key(NULL, keys, error);
    uint64_t seen = 0;
    for (const yaml_node_pair_t *pair = map->data.mapping.pairs.start;
         pair < map->data.mapping.pairs.top; pair++) {
        const yaml_node_t *value = visit(yaml, pair->value);
        const char *key = rw_yaml_text(yaml, visit(yaml, pair->key), NULL) ?: "";
        if (g_str_equal(key, "<<")) {
            for (size_t i = 0; i < rw_yaml_length(value); i++)
                g_ptr_array_add(maps, (gpointer)rw_yaml_item(yaml, value, i));
            continue;
        }
        size_t field = 0;
        while (keys[field] != NULL && !g_str_equal(keys[field], key))
            field++;
        if (keys[field] == NULL)
            return refuse_key(key, keys, error);
        if (seen & 1UL << field)
            return rw_fail(error, RW_ERROR_INVALID, "%s: given twice", key);
        seen |= 1UL << field;
        values[field] = values[field] ?: value;
    }
    return true;
}

bool rw_yaml_fields(RwYaml *yaml, const yaml_node_t *map, const char *const *keys,
                    const yaml_node_t **values, GError **error)
{
    g_autoptr(GPtrArray) maps = g_ptr_array_new();
    g_ptr_array_add(maps, (gpointer)map);
    for (guint i = 0; i < maps->len; i++) {
        if (i > MAX_MERGES)
            return rw_fail(error, RW_ERROR_INVALID, "<<: over %d merges", MAX_MERGES);
        if (!read_map(yaml, maps->pdata[i], keys, values, maps, error))
            return false;
    }
    for (size_t field = 0; keys[field] != NULL; field++)
        if (values[field] != NULL && is_null(values[field]))
            values[field] = NULL;
    yaml->at = map;
    return true;
}
