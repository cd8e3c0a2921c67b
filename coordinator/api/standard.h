/* gRPC's standard services. Each function takes the call if it is for its own, and says so. */
#pragma once
#include "common/rpc/rpc.h"

bool rw_serve_health(RwStream *stream, const char *path);
bool rw_serve_reflection(RwStream *stream, const char *path);
