#include "tests/unit/support/tls.h"

#include "common/error.h"

void test_say_who(RwStream *stream, const char *method G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    g_autofree char *peer = rw_stream_peer(stream);
    rw_stream_finish(stream, &(GError){RW_ERROR, RW_ERROR_REFUSED, peer ?: "nobody"});
}

static void keep_answer(RwStream *stream G_GNUC_UNUSED, const GError *error, void *answer)
{
    *(char **)answer = g_strdup(error->code == RW_ERROR_REFUSED ? error->message : "no connection");
}

void test_assert_known_as(RwRpcServer *server, const RwRpcTls *tls, const char *expected)
{
    static const RwStreamHandler handler = {NULL, keep_answer};
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", rw_rpc_server_port(server));
    g_autofree char *answer = NULL;
    rw_stream_connect_tls(address, tls, "/a/b", &rw__empty__descriptor, &handler, &answer);
    while (answer == NULL)
        g_main_context_iteration(NULL, TRUE);
    g_assert_cmpstr(answer, ==, expected);
}
