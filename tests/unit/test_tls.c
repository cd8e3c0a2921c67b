/* The authority, proofs of a certificate, and gRPC over mutual TLS. */
#include "common/error.h"
#include "common/rpc/rpc.h"
#include "common/tls/proof.h"
#include "coordinator/kube/identity/authority.h"
#include "tests/unit/support/tls.h"

enum {
    HOUR = 3600
};

typedef struct {
    char *authority, *certificate, *key;
} Holder;

static void holder_clear(Holder *holder)
{
    g_free(holder->authority);
    g_free(holder->certificate);
    g_free(holder->key);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Holder, holder_clear)

static Holder certify(const RwAuthority *authority, const char *name, bool server, long seconds)
{
    g_autoptr(EVP_PKEY) key = rw_key_new();
    return (Holder){rw_pem_of_certificate(authority->certificate),
                    (server ? rw_authority_certify_server
                            : rw_authority_certify_client)(authority, name, key, seconds),
                    rw_pem_of_private_key(key)};
}

static void test_reading(void)
{
    g_autoptr(RwAuthority) made = rw_authority_new();
    g_auto(Holder) leaf = certify(made, "a", false, HOUR);
    g_autofree char *key = rw_pem_of_private_key(made->key);
    g_autoptr(RwAuthority) read = rw_authority_read(leaf.authority, key, NULL);
    g_assert_cmpint(X509_cmp(read->certificate, made->certificate), ==, 0);
    g_assert_false(rw_authority_is_expiring(read));
    X509_gmtime_adj(X509_getm_notAfter(read->certificate), HOUR);
    g_assert_true(rw_authority_is_expiring(read));
    g_assert_null(rw_authority_read(leaf.authority, leaf.key, NULL));
    g_assert_null(rw_authority_read(leaf.certificate, leaf.key, NULL));
    g_assert_null(rw_authority_read("", "", NULL));
}

static bool proves(const char *certificate, const char *key, const char *authority, int64_t made,
                   int64_t checked)
{
    int64_t now = (int64_t)rw_now();
    g_autofree char *proof = rw_proof_make(certificate, key, now + made, NULL);
    g_autoptr(X509) holder = rw_proof_check(proof, authority, now + checked, NULL);
    return holder != NULL;
}

static void test_proofs(void)
{
    g_autoptr(RwAuthority) ours = rw_authority_new();
    g_autoptr(RwAuthority) theirs = rw_authority_new();
    g_auto(Holder) user = certify(ours, "a", false, HOUR);
    g_auto(Holder) server = certify(ours, "b", true, HOUR);
    g_auto(Holder) stranger = certify(theirs, "a", false, HOUR);
    g_autofree char *with_own_root = g_strconcat(stranger.certificate, stranger.authority, NULL);
    g_assert_true(proves(user.certificate, user.key, user.authority, 0, 290));
    g_assert_false(proves(user.certificate, user.key, user.authority, 0, 310));
    g_assert_false(proves(user.certificate, user.key, user.authority, 310, 0));
    g_assert_false(proves(user.certificate, user.key, user.authority, HOUR + 60, HOUR + 60));
    g_assert_false(proves(user.certificate, stranger.key, user.authority, 0, 0));
    g_assert_false(proves(user.certificate, user.key, "", 0, 0));
    g_assert_false(proves(server.certificate, server.key, user.authority, 0, 0));
    g_assert_false(proves(with_own_root, stranger.key, user.authority, 0, 0));
}

static void test_proof_keeps_the_key(void)
{
    g_autoptr(RwAuthority) authority = rw_authority_new();
    g_auto(Holder) user = certify(authority, "a", false, HOUR);
    g_autofree char *both = g_strconcat(user.key, user.certificate, NULL);
    g_autofree char *proof = rw_proof_make(both, both, 0, NULL);
    g_auto(GStrv) parts = g_strsplit(proof, ".", -1);
    g_autofree char *sent = rw_base64_text(parts[1]);
    g_assert_cmpstr(sent, ==, user.certificate);
}

static void test_damaged_proofs(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    g_autoptr(RwAuthority) authority = rw_authority_new();
    g_auto(Holder) user = certify(authority, "a", false, HOUR);
    int64_t now = (int64_t)rw_now();
    g_autofree char *proof = rw_proof_make(user.certificate, user.key, now, NULL);
    for (int round = 0; round < 300; round++) {
        g_autofree char *damaged = g_strdup(proof);
        /* Not the last letters, whose spare bits base64 ignores. */
        char *at = damaged + g_rand_int_range(random, 0, (int)strlen(proof) - 4);
        *at = (char)(round % 3 == 0 ? '\0' : *at == '1' ? '2' : '1');
        g_assert_null(rw_proof_check(damaged, user.authority, now, NULL));
    }
}

#define TLS(trusting, holder)                                                                      \
    (&(RwRpcTls){(trusting).authority, (holder).certificate, (holder).key})

static void test_mutual_tls(void)
{
    g_autoptr(RwAuthority) old = rw_authority_new();
    g_autoptr(RwAuthority) new = rw_authority_new();
    g_auto(Holder) first = certify(old, RW_RPC_SERVER_NAME, true, HOUR);
    g_auto(Holder) second = certify(new, RW_RPC_SERVER_NAME, true, HOUR);
    g_auto(Holder) node = certify(old, "node1", false, HOUR);
    g_auto(Holder) expired = certify(old, "node1", false, -1);
    g_auto(Holder) later = certify(new, RW_RPC_SERVER_NAME, false, HOUR);
    g_autoptr(RwRpcServer) server =
        rw_rpc_server_new_tls("127.0.0.1:0", TLS(first, first), test_say_who, NULL, NULL);
    test_assert_known_as(server, TLS(node, node), "node1");
    test_assert_known_as(server, &(RwRpcTls){node.authority}, "nobody");
    test_assert_known_as(server, NULL, "no connection");
    test_assert_known_as(server, TLS(node, expired), "no connection");
    test_assert_known_as(server, TLS(node, later), "no connection");
    test_assert_known_as(server, TLS(later, node), "no connection");

    rw_rpc_server_renew(server, TLS(second, second));
    test_assert_known_as(server, TLS(later, later), RW_RPC_SERVER_NAME);
    test_assert_known_as(server, TLS(later, node), "no connection");

    /* A node cannot stand in for the coordinator, whatever its name. */
    rw_rpc_server_renew(server, TLS(later, later));
    test_assert_known_as(server, &(RwRpcTls){later.authority}, "no connection");
}

static void finish(RwStream *stream, const void *message G_GNUC_UNUSED, void *data G_GNUC_UNUSED)
{
    rw_stream_finish(stream, NULL);
}

static void keep_code(RwStream *stream G_GNUC_UNUSED, const GError *error, void *code)
{
    *(int *)code = error != NULL ? error->code : 0;
}

static void take_one_message(RwStream *stream, const char *method G_GNUC_UNUSED, void *code)
{
    static const RwStreamHandler handler = {finish, keep_code};
    rw_stream_accept(stream, &rw__job_ref__descriptor, &handler, code);
}

static void test_a_stranger_cannot_send_much(void)
{
    static const RwStreamHandler handler = {NULL, keep_code};
    g_autoptr(RwAuthority) authority = rw_authority_new();
    g_auto(Holder) own = certify(authority, RW_RPC_SERVER_NAME, true, HOUR);
    static int servers_code;
    g_autoptr(RwRpcServer) server =
        rw_rpc_server_new_tls("127.0.0.1:0", TLS(own, own), take_one_message, &servers_code, NULL);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", rw_rpc_server_port(server));
    for (size_t mebibytes = 7; mebibytes <= 8; mebibytes++) {
        int code = -1;
        rw_auto Rw__JobRef *message = RW_NEW(job_ref);
        rw_take_string(&message->id, g_strnfill(mebibytes << 20, 'x'));
        rw_stream_send(rw_stream_connect_tls(address, &(RwRpcTls){own.authority}, "/a/b",
                                             &rw__empty__descriptor, &handler, &code),
                       message);
        while (code < 0)
            g_main_context_iteration(NULL, TRUE);
        g_assert_cmpint(code, ==, mebibytes < 8 ? 0 : RW_ERROR_EXHAUSTED);
    }
}

typedef struct {
    size_t size, last;
    int code;
} Sweep;

static void send_of_size(RwStream *stream, size_t size)
{
    rw_auto Rw__JobRef *message = RW_NEW(job_ref);
    rw_take_string(&message->id, g_strnfill(size, 'x'));
    rw_stream_send(stream, message);
}

static void echo(RwStream *stream, const void *message, void *data G_GNUC_UNUSED)
{
    rw_stream_send(stream, message);
}

static void echo_all(RwStream *stream, const char *method G_GNUC_UNUSED, void *code)
{
    static const RwStreamHandler handler = {echo, keep_code};
    rw_stream_accept(stream, &rw__job_ref__descriptor, &handler, code);
}

static void send_larger(RwStream *stream, const void *message, void *data)
{
    Sweep *sweep = data;
    g_assert_cmpuint(strlen(((const Rw__JobRef *)message)->id), ==, sweep->size);
    if (sweep->size < sweep->last)
        send_of_size(stream, ++sweep->size);
    else
        rw_stream_cancel(stream);
}

static void end_sweep(RwStream *stream, const GError *error, void *sweep)
{
    keep_code(stream, error, &((Sweep *)sweep)->code);
}

/* Given a small TLS frame, gRPC garbles a write that fills it exactly. */
static void test_every_size_arrives(void)
{
    static const RwStreamHandler handler = {send_larger, end_sweep};
    g_autoptr(RwAuthority) authority = rw_authority_new();
    g_auto(Holder) own = certify(authority, RW_RPC_SERVER_NAME, true, HOUR);
    static int servers_code;
    g_autoptr(RwRpcServer) server =
        rw_rpc_server_new_tls("127.0.0.1:0", TLS(own, own), echo_all, &servers_code, NULL);
    g_autofree char *address = g_strdup_printf("127.0.0.1:%d", rw_rpc_server_port(server));
    Sweep sweep = {1, 17 << 10, -1};
    send_of_size(rw_stream_connect_tls(address, &(RwRpcTls){own.authority}, "/a/b",
                                       &rw__job_ref__descriptor, &handler, &sweep),
                 sweep.size);
    while (sweep.code < 0)
        g_main_context_iteration(NULL, TRUE);
    g_assert_cmpuint(sweep.size, ==, sweep.last);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/tls/reading", test_reading);
    g_test_add_func("/tls/proofs", test_proofs);
    g_test_add_func("/tls/proof-keeps-the-key", test_proof_keeps_the_key);
    g_test_add_func("/tls/damaged-proofs", test_damaged_proofs);
    g_test_add_func("/tls/mutual", test_mutual_tls);
    g_test_add_func("/tls/large-messages", test_a_stranger_cannot_send_much);
    g_test_add_func("/tls/every-size", test_every_size_arrives);
    rw_rpc_start();
    int status = g_test_run();
    rw_rpc_stop();
    return status;
}
