/* Kinds of processor, under the names that images give them. */
#pragma once
#include "common/base.h"

const char *rw_platform_ours(void);

/* Refuses a program for another kind. Anything that is not an ELF file passes. */
bool rw_platform_check_program(const char *path, GError **error);
