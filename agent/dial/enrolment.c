#include "agent/dial/enrolment.h"

#include "common/tls/pem.h"
#include "rankwise/v1/identity.pb-c.h"

typedef struct {
    RwEnrolled done;
    void *data;
    char *authority, *key, *certificate;
} Enrolment;

static void on_reply(RwStream *stream G_GNUC_UNUSED, const void *message, void *data)
{
    Enrolment *enrolment = data;
    rw_set_string(&enrolment->certificate, ((const Rw__EnrolReply *)message)->certificate);
}

static void on_closed(RwStream *stream G_GNUC_UNUSED, const GError *error, void *data)
{
    g_autofree Enrolment *enrolment = data;
    RwRpcTls tls = {enrolment->authority, enrolment->certificate, enrolment->key};
    enrolment->done(tls.certificate != NULL && error == NULL ? &tls : NULL, error, enrolment->data);
    g_free(enrolment->authority);
    g_free(enrolment->key);
    g_free(enrolment->certificate);
}

RwStream *rw_enrol(const char *address, const char *authority, const char *token, RwEnrolled done,
                   void *data)
{
    static const RwStreamHandler handler = {on_reply, on_closed};
    g_autoptr(EVP_PKEY) key = rw_key_new();
    Enrolment *enrolment = g_new(Enrolment, 1);
    *enrolment = (Enrolment){done, data, g_strdup(authority), rw_pem_of_private_key(key)};
    rw_auto Rw__EnrolRequest *request = RW_NEW(enrol_request);
    rw_set_string(&request->token, token);
    rw_take_string(&request->public_key, rw_pem_of_public_key(key));
    RwStream *stream = rw_stream_connect_tls(address, &(RwRpcTls){authority}, RW_ENROL_METHOD,
                                             &rw__enrol_reply__descriptor, &handler, enrolment);
    rw_stream_send(stream, request);
    return stream;
}
