#include "agent/sensors/sensor.h"

#include "common/file.h"

const char *rw_sensor_root(void)
{
    return g_getenv("RANKWISE_SYSROOT") ?: "";
}

G_GNUC_PRINTF(1, 0) static char *read_text(const char *format, va_list arguments)
{
    g_autofree char *path = g_strdup_vprintf(format, arguments);
    char *text = rw_file_read(path, NULL, NULL);
    return text != NULL ? g_strchomp(text) : NULL;
}

char *rw_sensor_text(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = read_text(format, arguments);
    va_end(arguments);
    return text;
}

bool rw_sensor_number(uint64_t *number, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = read_text(format, arguments);
    va_end(arguments);
    return text != NULL && g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT64, number, NULL);
}
