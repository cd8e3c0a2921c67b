/* Users' text, made safe to show. */
#pragma once
#include "common/base.h"

/* A copy with each control character, and each byte that is not UTF-8, spelled out as in "\x1b". It
 * can neither steer a terminal nor start a line of a log. */
char *rw_printable(const char *text);
