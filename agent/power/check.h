/* `rankwise doctor --hardware`: tries this machine's counters and controls on a load of known
 * size. */
#pragma once
#include "common/base.h"

/* Prints a line for each part, and fails if one that is there does not work. */
bool rw_check_hardware(GError **error);
