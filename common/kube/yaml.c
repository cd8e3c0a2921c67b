#include "common/kube/yaml.h"

#include "common/yaml/load.h"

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
    g_auto(yaml_document_t) document = {0};
    if (!rw_yaml_load_document(path, &document, error))
        return NULL;
    g_autoptr(json_t) converted = json_array();
    for (const yaml_node_t *node = document.nodes.start; node < document.nodes.top; node++)
        json_array_append_new(converted, json_false());
    return json_array_size(converted) > 0 ? json_incref(convert(&document, 1, converted))
                                          : json_null();
}
