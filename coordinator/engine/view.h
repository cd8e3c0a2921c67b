/* A summary of every node and job, each with the version at which it last changed, so that any
 * number of watchers can be told what is new to them. It is brought up to date only when read. */
#pragma once
#include "coordinator/engine/engine.h"

typedef struct RwView RwView;

RwView *rw_view_new(RwEngine *engine);
void rw_view_free(RwView *view);

/* Whether rw_view_read would have anything to tell. */
bool rw_view_has_changed(RwView *view, const char *cursor);

/* A cursor that is empty, too old or another coordinator's gets the whole view. */
Rw__Changes *rw_view_read(RwView *view, const char *cursor);
