/* The one error domain. Messages are lower-case phrases that name the object and the cause. */
#pragma once
#include <glib.h>
#include <stdbool.h>

#define RW_ERROR (rw_error_quark())
GQuark rw_error_quark(void);

/* The values are gRPC's status codes, so an error crosses the wire as it is. */
typedef enum {
    RW_ERROR_INVALID = 3,
    RW_ERROR_NOT_FOUND = 5,
    RW_ERROR_FORBIDDEN = 7,
    RW_ERROR_EXHAUSTED = 8,
    RW_ERROR_REFUSED = 9, /* not in the present state */
    RW_ERROR_CONFLICT = 10,
    RW_ERROR_NEVER_FITS = 11,
    RW_ERROR_UNIMPLEMENTED = 12,
    RW_ERROR_FAILED = 13,
    RW_ERROR_UNAVAILABLE = 14, /* worth trying again */
    RW_ERROR_DAMAGED = 15,     /* what was stored cannot be read back */
    RW_ERROR_UNAUTHENTICATED = 16,
} RwErrorCode;

/* The code of an error of any domain. */
RwErrorCode rw_error_code(const GError *error);

/* Sets the error and yields false: `return rw_fail(error, RW_ERROR_INVALID, "no %s", what);` */
#define rw_fail(error, code, ...) (g_set_error(error, RW_ERROR, code, __VA_ARGS__), false)

/* Likewise, with ": " and the text for errno appended. errno is kept. */
#define rw_fail_errno(error, ...) (rw_set_errno_error(error, __VA_ARGS__), false)
void rw_set_errno_error(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Puts context before the error that a callee set, and yields false. */
#define rw_fail_within(error, ...) (g_prefix_error(error, __VA_ARGS__), false)
