#include "common/array.h"

#include "common/error.h"
#include "common/units.h"

static bool parse_index(const char *text, guint64 *index, GError **error)
{
    return g_ascii_string_to_unsigned(text, 10, 0, INT32_MAX, index, NULL) ||
           rw_fail(
               error, RW_ERROR_INVALID,
               "'%s' is not an index; write 1-500, 1,4,7 or 0-90:10, with %%20 for 20 at a time",
               text);
}

/* Cuts up the text. */
static bool add_range(GArray *indexes, char *text, GError **error)
{
    char *range = strsep(&text, ":"), *first_text = strsep(&range, "-");
    guint64 first, last;
    uint32_t step = 1;
    if (!parse_index(first_text, &first, error) || !parse_index(range ?: first_text, &last, error))
        return false;
    if (text != NULL && !rw_parse_count(text, INT32_MAX, &step, error))
        return rw_fail_within(error, "the step: ");
    if (first > last)
        return rw_fail(error, RW_ERROR_INVALID, "the range %s-%s is reversed", first_text, range);
    if (indexes->len + (last - first) / step >= RW_MAX_BATCH_JOBS)
        return rw_fail(error, RW_ERROR_INVALID, "over %d jobs", RW_MAX_BATCH_JOBS);
    for (; first <= last; first += step)
        g_array_append_vals(indexes, &(uint32_t){first}, 1);
    return true;
}

static int by_value(gconstpointer a, gconstpointer b)
{
    return *(const int32_t *)a - *(const int32_t *)b;
}

static bool fill(GArray *indexes, char *text, uint32_t *limit, GError **error)
{
    for (char *ranges = strsep(&text, "%"); ranges != NULL;)
        if (!add_range(indexes, g_strstrip(strsep(&ranges, ",")), error))
            return false;
    g_array_sort(indexes, by_value);
    const uint32_t *sorted = (const uint32_t *)indexes->data;
    for (guint i = 1; i < indexes->len; i++)
        if (sorted[i] == sorted[i - 1])
            return rw_fail(error, RW_ERROR_INVALID, "the index %u comes twice", sorted[i]);
    return text == NULL || rw_parse_count(text, INT32_MAX, limit, error) ||
           rw_fail_within(error, "the limit: ");
}

GArray *rw_array_parse(const char *text, uint32_t *limit, GError **error)
{
    g_autoptr(GArray) indexes = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    g_autofree char *copy = g_strdup(text);
    return fill(indexes, copy, limit, error) ? g_steal_pointer(&indexes) : NULL;
}

static void put_index_in_arguments(Rw__Command *command, const char *index)
{
    for (size_t i = 1; i < command->n_arguments; i++) {
        ProtobufCBinaryData *argument = &command->arguments[i];
        GString *text = g_string_new_len((const char *)argument->data, (gssize)argument->len);
        g_string_replace(text, RW_ARRAY_WORD, index, 0);
        g_free(argument->data);
        argument->len = text->len;
        argument->data = (uint8_t *)g_string_free(text, FALSE);
    }
}

/* A member may itself submit an array, so the variable may be there already. */
static void put_index_in_environment(Rw__Command *command, const char *index)
{
    static const char prefix[] = RW_ARRAY_VARIABLE "=";
    g_autofree char *setting = g_strconcat(prefix, index, NULL);
    for (size_t i = command->n_environment; i-- > 0;) {
        ProtobufCBinaryData *old = &command->environment[i];
        if (old->len >= strlen(prefix) && memcmp(old->data, prefix, strlen(prefix)) == 0) {
            g_free(old->data);
            *old = command->environment[--command->n_environment];
        }
    }
    RW_APPEND(command, environment, rw_bytes_from_string(setting));
}

void rw_array_make_member(Rw__Request *request, Rw__Command *command, uint32_t index)
{
    g_autofree char *text = g_strdup_printf("%u", index);
    request->has_array_index_case = RW__REQUEST__HAS_ARRAY_INDEX_ARRAY_INDEX;
    request->array_index = index;
    if (command == NULL)
        return;
    put_index_in_arguments(command, text);
    put_index_in_environment(command, text);
}
