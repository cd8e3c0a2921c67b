/* The bytes that are buffered for some peers. One that stalls in a message, or never reads, must
 * not cost memory without end, so past a limit the one that has been behind for longest goes. */
#pragma once
#include "common/base.h"

/* Both start as zeros. Each peer has a burden, which must be set to 0 before it is freed. */
typedef struct {
    GQueue burdens;
    size_t bytes;
} RwBacklog;

typedef struct {
    GList link;
    size_t bytes;
} RwBurden;

/* The peer keeps its place in line, unless it had no bytes. */
void rw_backlog_set(RwBacklog *backlog, RwBurden *burden, void *peer, size_t bytes);

/* The peer that must go, whose burden is now 0; or NULL while there are no more than `most`. */
void *rw_backlog_shed(RwBacklog *backlog, size_t most);
