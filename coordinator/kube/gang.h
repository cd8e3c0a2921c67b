/* Pods that another controller made with our scheduling gate: they wait until all are there and
 * have room, and are then let through to their seats together. */
#pragma once
#include "coordinator/kube/work.h"

/* Returns whether there is more to do for it, now or later. */
bool rw_gang_sync(RwWork *work);
