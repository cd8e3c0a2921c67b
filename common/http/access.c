#include "common/http/access.h"

#include <sys/random.h>

#include "common/error.h"
#include "common/file.h"

#define SCHEME "Bearer "

struct RwAccess {
    char *token_path;
};

char *rw_access_make_token(GError **error)
{
    guchar secret[32];
    if (getrandom(secret, sizeof secret, 0) == sizeof secret)
        return g_compute_checksum_for_data(G_CHECKSUM_SHA256, secret, sizeof secret);
    rw_set_errno_error(error, "cannot make a token");
    return NULL;
}

char *rw_access_digest(const char *token)
{
    return g_compute_checksum_for_string(G_CHECKSUM_SHA256, token, -1);
}

char *rw_access_digest_header(const char *header)
{
    bool has_token = header != NULL && g_ascii_strncasecmp(header, SCHEME, strlen(SCHEME)) == 0;
    return has_token ? rw_access_digest(header + strlen(SCHEME)) : NULL;
}

bool rw_access_write_token(const char *token_path, GError **error)
{
    g_autofree char *token = rw_access_make_token(error);
    return token != NULL && rw_file_write_text(token_path, token, error);
}

RwAccess *rw_access_open(const char *token_path)
{
    return g_memdup2(&(RwAccess){g_strdup(token_path)}, sizeof(RwAccess));
}

RwAccess *rw_access_new(const char *token_path, GError **error)
{
    return rw_access_write_token(token_path, error) ? rw_access_open(token_path) : NULL;
}

void rw_access_free(RwAccess *access)
{
    g_free(access->token_path);
    g_free(access);
}

/* Digests are compared, so that the time it takes tells nothing of the token. */
const char *rw_access_identify(const RwAccess *access, const char *header, GError **error)
{
    g_autofree char *token = rw_file_read(access->token_path, NULL, NULL);
    g_autofree char *right =
        token != NULL && *g_strstrip(token) != '\0' ? rw_access_digest(token) : NULL;
    g_autofree char *shown = rw_access_digest_header(header);
    if (right != NULL && g_strcmp0(shown, right) == 0)
        return g_get_user_name();
    g_set_error(error, RW_ERROR, RW_ERROR_UNAUTHENTICATED,
                "send 'Authorization: Bearer TOKEN' with the token from `rankwise token`");
    return NULL;
}
