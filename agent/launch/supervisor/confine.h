/* Changes the cores of a task that is running. */
#pragma once
#include "common/message.h"

/* Afterwards no descendant of this process runs outside the share. Threads that were bound within
 * it stay bound. Notes the cpuset in `status`. */
bool rw_confine(const char *task, const Rw__Share *share, Rw__TaskStatus *status, GError **error);
