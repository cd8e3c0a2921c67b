#include "tools/cli/print.h"

#include <stdio.h>

#include "common/printable.h"

struct RwTable {
    GPtrArray *cells;
    guint columns;
};

G_GNUC_PRINTF(1, 0) static char *format_safely(const char *format, va_list arguments)
{
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    return rw_printable(text);
}

#define FORMAT_SAFELY(text, format)                                                                \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        (text) = format_safely(format, arguments);                                                 \
        va_end(arguments);                                                                         \
    } while (0)

void rw_say(const char *format, ...)
{
    g_autofree char *text = NULL;
    FORMAT_SAFELY(text, format);
    fprintf(stderr, "rankwise: %s\n", text);
}

void rw_print_json(json_t *json)
{
    g_autofree char *text = rw_json_format(json);
    puts(text);
    json_decref(json);
}

void rw_print_message(const void *message)
{
    g_autofree char *text = rw_json_write(message, true);
    fputs(text, stdout);
}

void rw_print_json_array(const void *messages, size_t count)
{
    g_autofree char *text = rw_json_write_array(messages, count);
    fputs(text, stdout);
}

RwTable *rw_table_new(const char *header)
{
    g_auto(GStrv) names = g_strsplit(header ?: "", "\t", -1);
    RwTable *table = g_new(RwTable, 1);
    *table = (RwTable){g_ptr_array_new_with_free_func(g_free), g_strv_length(names) ?: 2};
    for (char **name = names; *name != NULL; name++)
        g_ptr_array_add(table->cells, g_strdup(*name));
    return table;
}

void rw_table_add(RwTable *table, const char *format, ...)
{
    char *text;
    FORMAT_SAFELY(text, format);
    g_ptr_array_add(table->cells, text);
}

void rw_table_add_fact(RwTable *table, const char *name, const char *format, ...)
{
    g_autofree char *text = NULL;
    FORMAT_SAFELY(text, format);
    if (*text == '\0')
        return;
    g_ptr_array_add(table->cells, g_strdup(name));
    g_ptr_array_add(table->cells, g_steal_pointer(&text));
}

static int width_of(const char *text)
{
    int width = 0;
    for (; *text != '\0'; text = g_utf8_next_char(text)) {
        gunichar character = g_utf8_get_char(text);
        width += g_unichar_iszerowidth(character) ? 0 : g_unichar_iswide(character) ? 2 : 1;
    }
    return width;
}

void rw_table_print(RwTable *table)
{
    char **cells = (char **)table->cells->pdata;
    g_autofree int *widths = g_new0(int, table->columns);
    g_autoptr(GString) line = g_string_new(NULL);
    for (guint i = 0; i < table->cells->len; i++)
        widths[i % table->columns] = MAX(widths[i % table->columns], width_of(cells[i]));
    for (guint i = 0; i < table->cells->len; i++) {
        g_string_append_printf(line, "%s%*s", cells[i],
                               widths[i % table->columns] - width_of(cells[i]) + 2, "");
        if ((i + 1) % table->columns == 0) {
            puts(g_strchomp(line->str));
            g_string_truncate(line, 0);
        }
    }
    g_ptr_array_unref(table->cells);
    g_free(table);
}
