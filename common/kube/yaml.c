#include "common/kube/yaml.h"

#include <yaml.h>

#include "common/error.h"
#include "common/file.h"

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_document_t, yaml_document_delete)

static json_t *convert_scalar(const yaml_node_t *node)
{
    const char *text = (const char *)node->data.scalar.value;
    bool is_null = node->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
                   g_strv_contains((const char *[]){"", "~", "null", NULL}, text);
    return is_null ? json_null() : json_string(text);
}

/* Each node is converted once and then shared, so aliases can neither loop nor multiply: one that
 * refers to a node around it is null. */
static json_t *convert(yaml_document_t *document, int index, json_t *converted)
{
    json_t *json = json_array_get(converted, index - 1);
    if (!json_is_false(json))
        return json;
    json_array_set_new(converted, index - 1, json_null());

    const yaml_node_t *node = yaml_document_get_node(document, index);
    if (node->type == YAML_SEQUENCE_NODE) {
        json = json_array();
        for (const int *at = node->data.sequence.items.start; at < node->data.sequence.items.top;)
            json_array_append(json, convert(document, *at++, converted));
    } else if (node->type == YAML_MAPPING_NODE) {
        json = json_object();
        for (const yaml_node_pair_t *at = node->data.mapping.pairs.start;
             at < node->data.mapping.pairs.top; at++)
            json_object_set(json, json_string_value(convert(document, at->key, converted)),
                            convert(document, at->value, converted));
    } else {
        json = convert_scalar(node);
    }
    json_array_set_new(converted, index - 1, json);
    return json;
}

json_t *rw_yaml_read(const char *path, GError **error)
{
    size_t size;
    g_autofree char *text = rw_file_read(path, &size, error);
    if (text == NULL)
        return NULL;
    g_auto(yaml_parser_t) parser = {0};
    g_auto(yaml_document_t) document = {0};
    yaml_parser_initialize(&parser);
    yaml_parser_set_input_string(&parser, (const unsigned char *)text, size);
    if (!yaml_parser_load(&parser, &document)) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "%s:%zu: %s", path,
                    parser.problem_mark.line + 1, parser.problem);
        return NULL;
    }
    g_autoptr(json_t) converted = json_array();
    for (const yaml_node_t *node = document.nodes.start; node < document.nodes.top; node++)
        json_array_append_new(converted, json_false());
    return json_array_size(converted) > 0 ? json_incref(convert(&document, 1, converted))
                                          : json_null();
}
