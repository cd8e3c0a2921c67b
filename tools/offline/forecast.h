/* `rankwise forecast`: the agent's forecaster, on a recorded series. */
#pragma once
#include "common/base.h"

int rw_offline_forecast(char **argv, GError **error);
