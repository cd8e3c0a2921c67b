/* Answers the kubelet from the main loop: /healthz always, and /readyz while `*ready`. */
#pragma once
#include "common/http/server.h"

/* Free it with rw_http_free. */
RwHttp *rw_probes_new(const bool *ready, GError **error);
