/* What Kubernetes objects of any kind have in common, and small edits to them. */
#pragma once
#include "coordinator/kube/names.h"

/* Declares `name` and loops it over the keys of an object, which may be NULL. */
#define RW_EACH_KEY(name, object)                                                                  \
    for (const char *name = json_object_iter_key(json_object_iter(object)); name != NULL;          \
         name =                                                                                    \
             json_object_iter_key(json_object_iter_next(object, json_object_key_to_iter(name))))

/* The member under `key`, which is made if it is missing or of another type. Borrowed. */
json_t *rw_json_object_in(json_t *parent, const char *key);
json_t *rw_json_array_in(json_t *parent, const char *key);
/* The first item whose `key` is `text`, or NULL. */
json_t *rw_json_find(json_t *array, const char *key, const char *text);
/* Either may be NULL. */
bool rw_json_same(const json_t *first, const json_t *second);
/* The same for equal values. */
char *rw_json_digest(const json_t *json);

/* Between Unix seconds and RFC 3339. What is not a time is 0. */
double rw_json_to_time(const json_t *text);
json_t *rw_json_from_time(double time);

/* `map` is "labels" or "annotations". */
void rw_object_mark(json_t *object, const char *map, const char *key, const char *text);

bool rw_object_is_dying(const json_t *object);
/* The owner reference of its controller, or NULL. */
json_t *rw_object_controller(const json_t *object);
/* The condition of this type if it has this status, or NULL. */
json_t *rw_object_condition(const json_t *object, const char *type, bool status);
