/* `rankwise plan` with no daemon: for a cluster file, or for this machine when idle. */
#pragma once
#include "common/base.h"

int rw_offline_plan(char **argv, GError **error);
