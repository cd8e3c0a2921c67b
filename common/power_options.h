/* The options by which an operator limits power: the same for `up`, `power` and the coordinator. */
#pragma once
#include "common/message.h"

/* As typed, or NULL. */
typedef struct {
    char *budget, *node_budgets, *cap_others, *slowdown;
} RwPowerOptions;

/* Four entries for an array of GOptionEntry. */
/* clang-format off */
#define RW_POWER_OPTIONS(options)                                                                  \
    {"power-budget", 0, 0, G_OPTION_ARG_STRING, &(options)->budget,                                \
     "The most that all nodes may draw, such as 12kW, or none", "POWER"},                          \
    {"node-power-budget", 0, 0, G_OPTION_ARG_STRING, &(options)->node_budgets,                     \
     "The most for each node, such as 400W,n1=300W,n2=none", "LIST"},                              \
    {"cap-others", 0, 0, G_OPTION_ARG_STRING, &(options)->cap_others,                              \
     "Whether a budget may slow other programs on a node (default: no)", "yes|no"},                \
    {"default-slowdown", 0, 0, G_OPTION_ARG_STRING, &(options)->slowdown,                          \
     "Save energy on jobs that state no --slowdown, such as 5%, or 0%", "PERCENT"}
/* clang-format on */

static inline bool rw_power_options_given(const RwPowerOptions *options)
{
    return options->budget || options->node_budgets || options->cap_others || options->slowdown;
}

/* The change that they ask for. */
Rw__PowerSettings *rw_power_options_parse(const RwPowerOptions *options, GError **error);
