/* Decides who may make a call, where that takes time, as it does in a cluster. */
#pragma once
#include "coordinator/api/admin.h"

typedef struct RwGuard RwGuard;

/* An implementation starts with this struct. */
struct RwGuard {
    /* In place of rw_admin_begin, for a call that has no user yet. `credential` is the value of an
     * Authorization header. */
    void (*begin)(RwGuard *guard, RwCall *call, const char *credential);
};
