/* The rank counts that a request allows: its range, thinned by its rule. */
#pragma once
#include "common/message.h"

typedef enum {
    RW_SIZES_MULTIPLE,
    RW_SIZES_POW2,
    RW_SIZES_SQUARE,
    RW_SIZES_LIST,
} RwSizeRule;

typedef struct {
    uint32_t min, max;
    RwSizeRule rule;
    uint32_t step;
    GArray *list; /* of uint32_t */
} RwSizes;

bool rw_sizes_init(RwSizes *sizes, uint32_t min, uint32_t max, const char *rule, GError **error);
void rw_sizes_clear(RwSizes *sizes);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwSizes, rw_sizes_clear)

/* The nearest allowed size at or below, and at or above, `ranks`; 0 if there is none. */
uint32_t rw_sizes_floor(const RwSizes *sizes, uint32_t ranks);
uint32_t rw_sizes_ceiling(const RwSizes *sizes, uint32_t ranks);
