#include "common/error.h"

#include <errno.h>

GQuark rw_error_quark(void)
{
    return g_quark_from_static_string("rankwise");
}

RwErrorCode rw_error_code(const GError *error)
{
    return error->domain == RW_ERROR ? (RwErrorCode)error->code : RW_ERROR_FAILED;
}

static RwErrorCode code_for_errno(int number)
{
    switch (number) {
    case ENOENT:
        return RW_ERROR_NOT_FOUND;
    case ENOSPC:
    case EDQUOT:
        return RW_ERROR_EXHAUSTED;
    default:
        return RW_ERROR_FAILED;
    }
}

void rw_set_errno_error(GError **error, const char *format, ...)
{
    int number = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_set_error(error, RW_ERROR, code_for_errno(number), "%s: %s", what, g_strerror(number));
    errno = number;
}
