/* A cache of recent values, by hash. Equal parts are swapped from the leaves up, so two containers
 * are equal if they hold the same pointers. A miss costs only memory. */
#include "coordinator/kube/common_parts.h"

enum {
    SLOTS = 1 << 14,
    /* Roughly in bytes. The cache keeps values alive, so it takes no large ones. */
    VALUE_WEIGHT = 64,
    MOST_WEIGHT = 8 << 10,
};

static json_t *cache[SLOTS];

static uint64_t mix(uint64_t hash, uint64_t more)
{
    return (hash ^ more) * 0x9e3779b97f4a7c15U + (hash >> 32);
}

static json_t **slot_of(json_t *value)
{
    uint64_t hash = mix(json_typeof(value), (uint64_t)json_integer_value(value));
    if (json_is_string(value))
        hash = mix(hash, g_str_hash(json_string_value(value)));
    RW_EACH_JSON (item, value)
        hash = mix(hash, (uintptr_t)item);
    for (void *at = json_object_iter(value); at != NULL; at = json_object_iter_next(value, at))
        hash = mix(mix(hash, g_str_hash(json_object_iter_key(at))),
                   (uintptr_t)json_object_iter_value(at));
    return &cache[(hash >> 32) % SLOTS];
}

/* The order of keys counts, as it does in what is rendered from them. */
static bool are_twins(json_t *a, json_t *b)
{
    if (!json_equal(a, b))
        return false;
    for (size_t i = 0; i < json_array_size(a); i++)
        if (json_array_get(a, i) != json_array_get(b, i))
            return false;
    for (void *first = json_object_iter(a), *second = json_object_iter(b); first != NULL;
         first = json_object_iter_next(a, first), second = json_object_iter_next(b, second))
        if (!g_str_equal(json_object_iter_key(first), json_object_iter_key(second)) ||
            json_object_iter_value(first) != json_object_iter_value(second))
            return false;
    return true;
}

static size_t share_parts(json_t *container);

/* Returns a borrowed equal, and adds its weight. NOLINTNEXTLINE(misc-no-recursion) */
static json_t *find_twin(json_t *value, size_t *total)
{
    size_t weight = VALUE_WEIGHT + json_string_length(value) + share_parts(value);
    *total += weight;
    if (weight > MOST_WEIGHT)
        return value;
    json_t **slot = slot_of(value);
    if (!are_twins(*slot, value)) {
        json_decref(*slot);
        *slot = json_incref(value);
    }
    return *slot;
}

/* NOLINTNEXTLINE(misc-no-recursion): as deep as the parser allows */
static size_t share_parts(json_t *container)
{
    size_t weight = 0;
    for (size_t i = 0; i < json_array_size(container); i++)
        json_array_set(container, i, find_twin(json_array_get(container, i), &weight));
    for (void *at = json_object_iter(container); at != NULL;
         at = json_object_iter_next(container, at)) {
        weight += json_object_iter_key_len(at);
        json_object_iter_set(container, at, find_twin(json_object_iter_value(at), &weight));
    }
    return weight;
}

void rw_share_common_parts(json_t *container)
{
    share_parts(container);
}
