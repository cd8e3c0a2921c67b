/* Who may call over the network: whoever can read the token in the state directory. It is read
 * at each call, so writing another there renews it. */
#pragma once
#include "common/base.h"

typedef struct RwAccess RwAccess;

/* Writes a new token. An old one may have gone to whoever took a dead coordinator's port. */
RwAccess *rw_access_new(const char *token_path, GError **error);
/* For a token that is there already. While the file is missing or blank, nobody may call. */
RwAccess *rw_access_open(const char *token_path);
void rw_access_free(RwAccess *access);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwAccess, rw_access_free)

char *rw_access_make_token(GError **error);
/* What stands for a token in comparisons. The second is NULL unless the header holds a token. */
char *rw_access_digest(const char *token);
char *rw_access_digest_header(const char *header);
bool rw_access_write_token(const char *token_path, GError **error);

/* The user behind an Authorization header, which may be NULL. */
const char *rw_access_identify(const RwAccess *access, const char *header, GError **error);
