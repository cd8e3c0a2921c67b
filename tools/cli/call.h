/* One call on the coordinator's local socket. */
#pragma once
#include "common/message.h"

/* Fails with RW_ERROR_UNAVAILABLE if the coordinator is not there, or goes away. */
void *rw_call_once(const char *home, const char *method, const void *request, GError **error);
/* Likewise on a socket that is connected, which it takes. */
void *rw_call_on(int socket, const char *method, const void *request, GError **error);
