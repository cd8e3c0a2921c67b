#include "common/printable.h"

char *rw_printable(const char *text)
{
    GString *safe = g_string_new(NULL);
    for (const char *at = text; *at != '\0';) {
        gunichar character = g_utf8_get_char_validated(at, -1);
        if (g_unichar_validate(character) && g_unichar_isprint(character)) {
            g_string_append_unichar(safe, character);
            at = g_utf8_next_char(at);
        } else {
            g_string_append_printf(safe, "\\x%02x", (guchar)*at++);
        }
    }
    return g_string_free(safe, FALSE);
}
