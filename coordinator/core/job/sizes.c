#include "coordinator/core/job/sizes.h"

#include <math.h>

#include "common/error.h"
#include "common/options.h"
#include "common/units.h"

static bool parse_list(RwSizes *sizes, const char *rule)
{
    g_auto(GStrv) items = g_strsplit(rule, ",", -1);
    sizes->rule = RW_SIZES_LIST;
    sizes->list = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    for (char **item = items; *item != NULL; item++) {
        uint32_t ranks;
        if (!rw_parse_count(*item, RW_MAX_RANKS, &ranks, NULL))
            return false;
        g_array_append_val(sizes->list, ranks);
    }
    return true;
}

static bool parse_rule(RwSizes *sizes, const char *rule)
{
    if (g_str_has_prefix(rule, "multiple:"))
        return rw_parse_count(strchr(rule, ':') + 1, RW_MAX_RANKS, &sizes->step, NULL);
    if (g_str_equal(rule, "pow2"))
        sizes->rule = RW_SIZES_POW2;
    else if (g_str_equal(rule, "square"))
        sizes->rule = RW_SIZES_SQUARE;
    else if (*rule != '\0')
        return parse_list(sizes, rule);
    return true;
}

bool rw_sizes_init(RwSizes *sizes, uint32_t min, uint32_t max, const char *rule, GError **error)
{
    *sizes = (RwSizes){.min = min, .max = max, .rule = RW_SIZES_MULTIPLE, .step = 1};
    if (!parse_rule(sizes, rule))
        return rw_fail(error, RW_ERROR_INVALID,
                       "sizes: '%s' is not pow2, square, multiple:K, or a list such as 4,9,16",
                       rule);
    if (rw_sizes_floor(sizes, max) > 0)
        return true;
    if (min == max)
        return rw_fail(error, RW_ERROR_INVALID, "sizes: '%s' does not allow %u rank%s", rule, min,
                       rw_plural(min));
    return rw_fail(error, RW_ERROR_INVALID, "sizes: '%s' allows no size from %u to %u", rule, min,
                   max);
}

void rw_sizes_clear(RwSizes *sizes)
{
    g_clear_pointer(&sizes->list, g_array_unref);
}

static uint32_t nearest_listed(const GArray *list, uint32_t ranks, bool above)
{
    uint32_t best = 0;
    for (guint i = 0; i < list->len; i++) {
        uint32_t size = g_array_index(list, uint32_t, i);
        if (above ? size >= ranks && (best == 0 || size < best) : size <= ranks && size > best)
            best = size;
    }
    return best;
}

static uint32_t nearest(const RwSizes *sizes, uint32_t ranks, bool above)
{
    double (*whole)(double) = above ? ceil : floor;
    double size;
    if (sizes->rule == RW_SIZES_LIST)
        size = nearest_listed(sizes->list, ranks, above);
    else if (sizes->rule == RW_SIZES_POW2)
        size = exp2(whole(log2(ranks)));
    else if (sizes->rule == RW_SIZES_SQUARE)
        size = pow(whole(sqrt(ranks)), 2);
    else
        size = whole((double)ranks / sizes->step) * sizes->step;
    return size >= sizes->min && size <= sizes->max ? (uint32_t)size : 0;
}

uint32_t rw_sizes_floor(const RwSizes *sizes, uint32_t ranks)
{
    return nearest(sizes, MIN(ranks, sizes->max), false);
}

uint32_t rw_sizes_ceiling(const RwSizes *sizes, uint32_t ranks)
{
    return nearest(sizes, MAX(ranks, sizes->min), true);
}
