/* `rankwise profile`: runs a program at several sizes, one after another, so that its curve is
 * learned. */
#pragma once
#include "common/base.h"

int rw_offline_profile(char **argv, GError **error);
