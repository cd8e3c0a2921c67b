/* Whoever may make a pod may write anything on it. So what the coordinator writes there for its own
 * later use carries a seal, which nobody can make without the key. */
#pragma once
#include "common/kube/kube.h"

/* From a Secret, which this makes the first time, and which outlives an uninstall. */
char *rw_seal_fetch_key(RwKube *kube, GError **error);

/* The text with its seal, which holds for this subject alone. */
char *rw_seal(const char *key, const char *subject, const char *text);
/* The text again, or NULL if the seal is not right. */
char *rw_unseal(const char *key, const char *subject, const char *sealed);
