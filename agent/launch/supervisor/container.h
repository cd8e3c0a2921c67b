/* Puts a task that has an image into its container. */
#pragma once
#include "agent/launch/supervisor/invocation.h"

/* Makes rankwise-image start what the invocation would have. Leaves any other task as it is. */
bool rw_container_wrap(RwInvocation *invocation, const Rw__Task *task, GError **error);
