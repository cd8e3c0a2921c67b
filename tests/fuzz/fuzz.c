#include "tests/fuzz/fuzz.h"

#include <sys/mman.h>

#include "common/file.h"
#include "common/units.h"

GPtrArray *fuzz_list_targets(void)
{
    static const FuzzTarget *const tables[] = {fuzz_words, fuzz_files, fuzz_calls, fuzz_cluster,
                                               fuzz_node};
    GPtrArray *targets = g_ptr_array_new();
    RW_EACH_OF (const FuzzTarget, table, tables, G_N_ELEMENTS(tables))
        for (const FuzzTarget *target = table; target->name != NULL; target++)
            g_ptr_array_add(targets, (gpointer)target);
    return targets;
}

GPtrArray *fuzz_list_inputs(const FuzzTarget *target)
{
    GPtrArray *inputs = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (const char *const *seed = target->seeds; *seed != NULL; seed++)
        g_ptr_array_add(inputs, target->form != NULL ? target->form->encode(target, *seed)
                                                     : g_bytes_new(*seed, strlen(*seed)));
    g_autofree char *folder = g_build_filename("tests/fuzz/found", target->name, NULL);
    g_autoptr(GDir) found = g_dir_open(folder, 0, NULL);
    for (const char *name; found != NULL && (name = g_dir_read_name(found)) != NULL;) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        size_t size;
        char *data = rw_file_read(path, &size, NULL);
        g_ptr_array_add(inputs, g_bytes_new_take(data, size));
    }
    return inputs;
}

bool fuzz_run(const FuzzTarget *target, GBytes *bytes, GError **error)
{
    size_t size;
    const char *data = g_bytes_get_data(bytes, &size) ?: "";
    g_autofree char *text = memcpy(g_malloc0(size + 1), data, size);
    g_autoptr(json_t) json = target->form == &fuzz_json ? json_loadb(text, size, 0, NULL) : NULL;
    rw_auto void *message =
        target->form == &fuzz_message ? rw_message_unpack(target->type, text, size, NULL) : NULL;
    if ((target->form == &fuzz_json && json == NULL) ||
        (target->form == &fuzz_message && message == NULL))
        return false;
    GError *cause = NULL;
    bool accepted = target->run(&(FuzzInput){text, size, json, message}, &cause);
    g_assert_true(cause == NULL || (!accepted && *cause->message != '\0'));
    if (cause != NULL)
        g_propagate_error(error, cause);
    return accepted;
}

json_t *fuzz_read_seed(const char *seed)
{
    g_autofree char *text = g_strdelimit(g_strdup(seed), "'", '"');
    json_error_t problem;
    json_t *json = json_loads(text, 0, &problem);
    if (json == NULL)
        g_error("%s: %s", seed, problem.text);
    return json;
}

GBytes *fuzz_pack_seed(const ProtobufCMessageDescriptor *type, const char *seed)
{
    g_autoptr(json_t) json = fuzz_read_seed(seed);
    g_autoptr(GError) error = NULL;
    rw_auto void *message = rw_json_to_message(type, json, &error);
    g_assert_no_error(error);
    return rw_message_pack(message);
}

const char *fuzz_as_file(const FuzzInput *input)
{
    static int file;
    static RwText path;
    file = file ?: memfd_create("input", MFD_CLOEXEC);
    g_assert_cmpint(ftruncate(file, 0), ==, 0);
    g_assert_cmpint(pwrite(file, input->text, input->size, 0), ==, input->size);
    path = rw_text("/proc/self/fd/%d", file);
    return path.text;
}

void fuzz_settle(void)
{
    while (g_main_context_iteration(NULL, FALSE))
        continue;
}

void fuzz_check_reply(const void *message)
{
    const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)message)->descriptor;
    g_autoptr(GBytes) packed = rw_message_pack(message);
    g_autoptr(GError) error = NULL;
    rw_message_free(
        rw_message_unpack(type, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), &error));
    g_assert_no_error(error);
    g_autoptr(json_t) json = rw_json_from_message(message);
    g_assert_cmpuint(json_object_size(json), ==, type->n_fields);
}
