/* The options by which an operator shares the cluster out, wherever a core is set up. */
#pragma once
#include "common/base.h"

/* As typed, or NULL. The core reads them. */
typedef struct {
    char *cores, *shares;
} RwOwnerOptions;

/* Two entries for an array of GOptionEntry. */
/* clang-format off */
#define RW_OWNER_OPTIONS(options)                                                                  \
    {"owner-cores", 0, 0, G_OPTION_ARG_STRING, &(options)->cores,                                  \
     "The most cores that each owner may hold, such as 64,alice=128", "LIST"},                     \
    {"owner-shares", 0, 0, G_OPTION_ARG_STRING, &(options)->shares,                                \
     "Weights for fair share, such as alice=2 (default: 1 each)", "LIST"}
/* clang-format on */
