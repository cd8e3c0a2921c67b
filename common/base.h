/* Small additions to GLib that every module uses. */
#pragma once
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <unistd.h>

/* Declares `item` and loops it over a GPtrArray of `Type *`, which must hold no NULL. */
#define RW_EACH(Type, item, array) RW_EACH_OF (Type, item, (array)->pdata, (array)->len)
#define RW_EACH_OF(Type, item, items, count)                                                       \
    for (Type * item, **item##_at = (Type **)(items);                                              \
         (size_t)(item##_at - (Type **)(items)) < (count) && (item = *item##_at); item##_at++)

/* A descriptor that closes at the end of its scope, unless it is -1 or taken by g_steal_fd. */
#define rw_autofd __attribute__((cleanup(rw_close), unused))

static inline void rw_close(int *fd)
{
    if (*fd >= 0)
        close(g_steal_fd(fd));
}

/* Unix seconds. The core never calls this: it is told the time. */
static inline double rw_now(void)
{
    return (double)g_get_real_time() / G_USEC_PER_SEC;
}

/* For messages: `"%u core%s", n, rw_plural(n)`. */
static inline const char *rw_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

/* The text that is encoded, up to its first NUL. */
static inline char *rw_base64_text(const char *encoded)
{
    gsize size;
    g_autofree char *data = (char *)g_base64_decode(encoded, &size);
    return g_strndup(data, size);
}
