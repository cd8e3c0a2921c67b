/* Reading Kubernetes objects, and naming them in the API. */
#pragma once
#include "common/json.h"

/* Follows keys down from an object: `RW_AT(pod, "spec", "containers")`. The result is borrowed, and
 * NULL if any step is missing. */
#define RW_AT(json, ...) rw_json_at(json, (const char *const[]){__VA_ARGS__, NULL})
json_t *rw_json_at(const json_t *json, const char *const *keys);

/* Likewise for a string, which is "" if it is missing. */
#define RW_TEXT_AT(json, ...) (json_string_value(RW_AT(json, __VA_ARGS__)) ?: "")

/* Declares `item` and loops it over an array, which may be NULL. */
#define RW_EACH_JSON(item, array)                                                                  \
    for (json_t * item, *item##_array = (array); item##_array != NULL; item##_array = NULL)        \
        for (size_t item##_index = 0; (item = json_array_get(item##_array, item##_index));         \
             item##_index++)

/* A kind of object: {"/api/v1", "pods"} or {"/apis/batch/v1", "jobs"}. */
typedef struct {
    const char *group;
    const char *plural;
} RwKubeKind;

/* The path of an object, with its names escaped. Without `name` it is that of the collection, and
 * without `space` that of the whole cluster. */
char *rw_kube_path(const RwKubeKind *kind, const char *space, const char *name);
