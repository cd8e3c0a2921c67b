/* Whose variables a job in a container has. No I/O. */
#pragma once
#include "common/base.h"

/* The caller's, but for those that point into the host's files, and over them the image's. */
GStrv rw_environment_merge(GStrv caller, GStrv image);

/* Changes `inside` as rankwise has changed the caller's to get `launched`. */
void rw_environment_carry_over(GStrv *inside, GStrv caller, GStrv launched);
