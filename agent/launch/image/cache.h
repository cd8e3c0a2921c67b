/* A user's unpacked images, each under the digest of its content.
 *
 * An image appears and goes by a rename, so it is whole or absent. Whoever unpacks or removes holds
 * the lock of the cache, and whoever uses an image shares the lock of its folder. */
#pragma once
#include "common/json.h"

/* An image that is ready to mount. */
typedef struct {
    char *root;
    GStrv environment;
    int lock; /* keeps it from being removed, also across an exec; or -1 */
} RwOpenImage;

void rw_open_image_clear(RwOpenImage *image);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwOpenImage, rw_open_image_clear)

/* Creates it if need be. */
char *rw_cache_path(GError **error);

/* Unpacks the image unless that has been done, and fills in its digest and cache. One that has a
 * digest already must still have it. May change the current directory. */
bool rw_cache_open(Rw__Image *image, RwOpenImage *open, GError **error);

/* An array of {digest, source, bytes, last_used}. */
json_t *rw_cache_list(const char *cache);

/* Removes every image that no job is running. */
bool rw_cache_prune(const char *cache, GError **error);
