#include "coordinator/api/definitions.h"

#include "common/embed.h"
#include "google/protobuf/descriptor.pb-c.h"

RW_EMBED(descriptors, RW_DESCRIPTORS);

typedef Google__Protobuf__FileDescriptorProto File;
typedef Google__Protobuf__SourceCodeInfo__Location Location;

typedef struct {
    const char *file;
    char *comment;
} Symbol;

typedef struct {
    GHashTable *files;   /* of File, by name */
    GHashTable *symbols; /* of Symbol, by full name */
} Index;

/* A path goes down from the file by pairs: a repeated field's number, and an index in it. Returns
 * NULL unless it ends at something that has a name. */
static char *name_at(const File *file, const Location *location)
{
    if (location->n_path == 0 || location->n_path % 2 != 0)
        return NULL;
    g_autoptr(GString) name = g_string_new(file->package);
    const ProtobufCMessage *at = &file->base;
    for (size_t i = 0; i < location->n_path; i += 2) {
        const ProtobufCFieldDescriptor *field =
            protobuf_c_message_descriptor_get_field(at->descriptor, (unsigned)location->path[i]);
        if (field == NULL || field->label != PROTOBUF_C_LABEL_REPEATED ||
            field->type != PROTOBUF_C_TYPE_MESSAGE)
            return NULL;
        at = *(ProtobufCMessage *const *)rw_field_value(at, field, (size_t)location->path[i + 1]);
        char **part = rw_string_field((void *)at, "name");
        if (part == NULL)
            return NULL;
        g_string_append_printf(name, ".%s", *part);
    }
    return g_strdup(name->str);
}

static char *in_one_line(const char *comment)
{
    g_autoptr(GRegex) breaks = g_regex_new("\\s+", 0, 0, NULL);
    return g_strstrip(g_regex_replace_literal(breaks, comment, -1, 0, " ", 0, NULL));
}

static void add_file(Index *index, File *file)
{
    g_hash_table_insert(index->files, file->name, file);
    RW_EACH_FIELD (Location, location, file->source_code_info, location) {
        char *name = name_at(file, location);
        if (name == NULL)
            continue;
        const char *comment = location->leading_comments;
        Symbol symbol = {file->name, comment != NULL ? in_one_line(comment) : NULL};
        g_hash_table_insert(index->symbols, name, g_memdup2(&symbol, sizeof symbol));
    }
}

/* Made for the first who asks. */
static const Index *get_index(void)
{
    static Index index;
    static Google__Protobuf__FileDescriptorSet *set;
    if (set != NULL)
        return &index;
    set = google__protobuf__file_descriptor_set__unpack(
        NULL, (size_t)(descriptors_end - descriptors_start), (const uint8_t *)descriptors_start);
    index.files = g_hash_table_new(g_str_hash, g_str_equal);
    index.symbols = g_hash_table_new(g_str_hash, g_str_equal);
    RW_EACH_FIELD (File, file, set, file)
        add_file(&index, file);
    return &index;
}

const char *rw_definitions_comment(const char *symbol)
{
    const Symbol *found = g_hash_table_lookup(get_index()->symbols, symbol);
    return found != NULL ? found->comment : NULL;
}

const char *rw_definitions_file_of(const char *symbol)
{
    const Symbol *found = g_hash_table_lookup(get_index()->symbols, symbol);
    return found != NULL ? found->file : NULL;
}

static void add_needed(GPtrArray *files, const char *name)
{
    File *file = g_hash_table_lookup(get_index()->files, name);
    if (file == NULL || g_ptr_array_find(files, file, NULL))
        return;
    g_ptr_array_add(files, file);
    RW_EACH_FIELD (char, needed, file, dependency)
        add_needed(files, needed);
}

GPtrArray *rw_definitions_pack(const char *file)
{
    g_autoptr(GPtrArray) files = g_ptr_array_new();
    add_needed(files, file);
    GPtrArray *packed = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    RW_EACH (File, needed, files)
        g_ptr_array_add(packed, rw_message_pack(needed));
    return packed;
}
