/* `rankwise simulate`: runs a workload through the core and the baselines, and compares them. */
#pragma once
#include "common/base.h"

int rw_offline_simulate(char **argv, GError **error);
