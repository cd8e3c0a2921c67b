/* `rankwise replay`. */
#pragma once
#include "common/base.h"

int rw_offline_replay(char **argv, GError **error);
