/* A server that tells each caller who it is, and a call to it. */
#pragma once
#include "common/rpc/rpc.h"

/* An RwRpcCalled. */
void test_say_who(RwStream *stream, const char *method, void *data);
/* `expected` is the name in the caller's certificate, "nobody" or "no connection". */
void test_assert_known_as(RwRpcServer *server, const RwRpcTls *tls, const char *expected);
