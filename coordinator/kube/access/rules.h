/* What RBAC must allow before each method of the admin service, and what of its reply depends on
 * the caller's namespaces. A job's owner is its namespace. */
#pragma once
#include "common/kube/object.h"
#include "coordinator/api/admin.h"

/* Of ResourceAttributes, all of which must be allowed. Replaces a job's name in the request,
 * NAMESPACE/NAME or NAMESPACE/NAME/UID, by its ID. */
json_t *rw_rules_needs(RwEngine *engine, RwCall *call, GError **error);

/* The ResourceAttributes for seeing the jobs of a namespace, or with "" those of all. */
json_t *rw_rules_need_to_list(const char *space);

/* For people: "patch nodes". */
char *rw_rules_describe(const json_t *need);

/* An object with a key for each namespace that has a job in the reply's lists. */
json_t *rw_rules_spaces_in(RwEngine *engine, const void *reply);
/* Takes from those lists each job whose namespace is not true in that object. */
void rw_rules_narrow(RwEngine *engine, void *reply, const json_t *spaces);

/* The same two for a request that lists jobs; for any other the first gives NULL. It is confined
 * before it is cut into pages, whose ends would tell which hidden jobs pass a filter. */
json_t *rw_rules_spaces_asked(RwEngine *engine, const void *request);
void rw_rules_confine(void *request, json_t *spaces);
