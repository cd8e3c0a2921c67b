#include "common/yaml/load.h"

#include "common/error.h"
#include "common/file.h"

enum {
    MOST_BYTES = 64 << 20,
    /* libyaml's time grows with the square of each. */
    MOST_DEPTH = 64,
    MOST_ANCHORS = 10000,
};

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_parser_t, yaml_parser_delete)
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(yaml_token_t, yaml_token_delete)

static void begin(yaml_parser_t *parser, const char *text, size_t size)
{
    yaml_parser_initialize(parser);
    yaml_parser_set_input_string(parser, (const unsigned char *)text, size);
}

static int change_of_depth(yaml_token_type_t type)
{
    bool opens = type == YAML_BLOCK_SEQUENCE_START_TOKEN ||
                 type == YAML_BLOCK_MAPPING_START_TOKEN || type == YAML_FLOW_SEQUENCE_START_TOKEN ||
                 type == YAML_FLOW_MAPPING_START_TOKEN;
    return opens - (type == YAML_BLOCK_END_TOKEN || type == YAML_FLOW_SEQUENCE_END_TOKEN ||
                    type == YAML_FLOW_MAPPING_END_TOKEN);
}

/* Any other fault is left for the parser to name. */
static bool check_limits(const char *text, size_t size, GError **error)
{
    g_auto(yaml_parser_t) parser;
    begin(&parser, text, size);
    for (int depth = 0, anchors = 0;;) {
        g_auto(yaml_token_t) token;
        if (!yaml_parser_scan(&parser, &token) || token.type == YAML_STREAM_END_TOKEN)
            return true;
        depth = MAX(depth + change_of_depth(token.type), 0);
        if (depth > MOST_DEPTH)
            return rw_fail(error, RW_ERROR_INVALID, "line %zu: nested over %d deep",
                           token.start_mark.line + 1, MOST_DEPTH);
        if (token.type == YAML_ANCHOR_TOKEN && ++anchors > MOST_ANCHORS)
            return rw_fail(error, RW_ERROR_INVALID, "line %zu: over %d anchors",
                           token.start_mark.line + 1, MOST_ANCHORS);
    }
}

/* The reader, unlike the parser, gives only the offset of a fault. */
static size_t line_of_problem(const yaml_parser_t *parser, const char *text)
{
    size_t line = parser->problem_mark.line + 1;
    for (size_t i = 0; parser->error == YAML_READER_ERROR && i < parser->problem_offset; i++)
        line += text[i] == '\n';
    return line;
}

static bool parse(const char *text, size_t size, yaml_document_t *document, GError **error)
{
    g_auto(yaml_parser_t) parser;
    g_auto(yaml_document_t) next = {0};
    begin(&parser, text, size);
    if (!yaml_parser_load(&parser, document) || !yaml_parser_load(&parser, &next))
        return rw_fail(error, RW_ERROR_INVALID, "line %zu: not YAML: %s",
                       line_of_problem(&parser, text), parser.problem);
    const yaml_node_t *root = yaml_document_get_root_node(&next);
    return root == NULL || root->type == YAML_SCALAR_NODE ||
           rw_fail(error, RW_ERROR_INVALID, "line %zu: a second document; join the two",
                   root->start_mark.line + 1);
}

bool rw_yaml_load_document(const char *path, yaml_document_t *document, GError **error)
{
    size_t size;
    g_autofree char *text = rw_file_read_at_most(path, MOST_BYTES, &size, error);
    if (text == NULL)
        return false;
    return (check_limits(text, size, error) && parse(text, size, document, error)) ||
           rw_fail_within(error, "%s: ", path);
}
