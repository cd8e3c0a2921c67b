#include "coordinator/api/wire.h"

#include "common/error.h"

json_t *rw_wire_wrap(GBytes *packed)
{
    g_autofree char *text =
        g_base64_encode(g_bytes_get_data(packed, NULL), g_bytes_get_size(packed));
    return json_pack("{ss}", "packed", text);
}

GBytes *rw_wire_unwrap(const json_t *wrapped)
{
    gsize size;
    guchar *data =
        g_base64_decode(json_string_value(json_object_get(wrapped, "packed")) ?: "", &size);
    return g_bytes_new_take(data, size);
}

json_t *rw_wire_error(const GError *error)
{
    g_autofree char *text = g_utf8_make_valid(error->message, -1);
    return json_pack("{siss}", "code", rw_error_code(error), "error", text);
}

unsigned rw_wire_status(const GError *error)
{
    switch (rw_error_code(error)) {
    case RW_ERROR_INVALID:
        return 400;
    case RW_ERROR_UNAUTHENTICATED:
        return 401;
    case RW_ERROR_FORBIDDEN:
        return 403;
    case RW_ERROR_NOT_FOUND:
        return 404;
    case RW_ERROR_UNIMPLEMENTED:
        return 405;
    case RW_ERROR_REFUSED:
    case RW_ERROR_CONFLICT:
        return 409;
    case RW_ERROR_NEVER_FITS:
        return 422;
    case RW_ERROR_UNAVAILABLE:
        return 503;
    case RW_ERROR_EXHAUSTED:
        return 507;
    default:
        return 500;
    }
}
