#include "agent/dial/credential.h"

#include "common/tls/pem.h"
#include "rankwise/v1/identity.pb-c.h"

enum {
    /* A handshake does not say why it failed, so one attempt in so many gets a new certificate. */
    ATTEMPTS_PER_ENROLMENT = 4,
    RETRY_SECONDS = 600, /* after a renewal has failed */
};

typedef struct {
    char *certificate, *key;
} Pair;

struct RwCredential {
    const RwCredentialHandler *handler;
    void *data;
    char *address, *authority;

    Pair kept;
    double issue_time;
    double renewal_age; /* in seconds */
    guint attempts;     /* since a connection was last up */

    RwStream *stream; /* of the enrolment under way */
    Pair coming;
    bool awaited; /* by rw_credential_obtain */
};

static void pair_clear(Pair *pair)
{
    g_clear_pointer(&pair->certificate, g_free);
    g_clear_pointer(&pair->key, g_free);
}

/* Clocks go back too. */
static double age_of(const RwCredential *credential)
{
    return ABS(rw_now() - credential->issue_time);
}

static void hand_over(const RwCredential *credential)
{
    RwRpcTls tls = {credential->authority, credential->kept.certificate, credential->kept.key};
    credential->handler->obtained(credential->address, &tls, credential->data);
}

static void keep_coming(RwCredential *credential)
{
    pair_clear(&credential->kept);
    credential->kept = credential->coming;
    credential->coming = (Pair){0};
    credential->issue_time = rw_now();
    credential->renewal_age = RW_ENROLMENT_SECONDS * g_random_double_range(0.25, 0.5);
}

static void end_enrolment(RwCredential *credential, const GError *error)
{
    bool awaited = credential->awaited;
    bool enrolled =
        error == NULL && credential->coming.certificate != NULL && credential->coming.key != NULL;
    credential->stream = NULL;
    credential->awaited = false;
    if (enrolled) {
        keep_coming(credential);
    } else {
        pair_clear(&credential->coming);
        credential->renewal_age = MAX(credential->renewal_age, age_of(credential) + RETRY_SECONDS);
    }
    if (awaited && enrolled)
        hand_over(credential);
    else if (awaited)
        credential->handler->failed(error, credential->data);
}

static void on_reply(RwStream *stream G_GNUC_UNUSED, const void *message, void *data)
{
    RwCredential *credential = data;
    rw_set_string(&credential->coming.certificate, ((const Rw__EnrolReply *)message)->certificate);
}

static void on_closed(RwStream *stream G_GNUC_UNUSED, const GError *error, void *credential)
{
    end_enrolment(credential, error);
}

static void enrol(RwCredential *credential)
{
    static const RwStreamHandler handler = {on_reply, on_closed};
    g_autoptr(GError) error = NULL;
    g_autofree char *token = credential->handler->read_token(credential->data, &error);
    if (token == NULL) {
        end_enrolment(credential, error);
        return;
    }
    g_autoptr(EVP_PKEY) key = rw_key_new();
    credential->coming.key = rw_pem_of_private_key(key);
    rw_auto Rw__EnrolRequest *request = RW_NEW(enrol_request);
    rw_set_string(&request->token, token);
    rw_take_string(&request->public_key, rw_pem_of_public_key(key));
    credential->stream =
        rw_stream_connect_tls(credential->address, &(RwRpcTls){credential->authority},
                              RW_ENROL_METHOD, &rw__enrol_reply__descriptor, &handler, credential);
    rw_stream_send(credential->stream, request);
}

/* Without its key, a certificate that has already come is not kept. */
static void abandon_enrolment(RwCredential *credential)
{
    pair_clear(&credential->coming);
    if (credential->stream != NULL)
        rw_stream_cancel(credential->stream);
}

RwCredential *rw_credential_new(const RwCredentialHandler *handler, void *data)
{
    return g_memdup2(&(RwCredential){handler, data}, sizeof(RwCredential));
}

void rw_credential_free(RwCredential *credential)
{
    abandon_enrolment(credential);
    while (credential->stream != NULL)
        g_main_context_iteration(NULL, TRUE);
    pair_clear(&credential->kept);
    g_free(credential->address);
    g_free(credential->authority);
    g_free(credential);
}

void rw_credential_aim(RwCredential *credential, const char *address, const char *authority)
{
    abandon_enrolment(credential);
    if (g_strcmp0(authority, credential->authority) != 0)
        pair_clear(&credential->kept);
    rw_set_string(&credential->address, address);
    rw_set_string(&credential->authority, authority);
}

void rw_credential_obtain(RwCredential *credential)
{
    bool is_valid =
        credential->kept.certificate != NULL && age_of(credential) < RW_ENROLMENT_SECONDS;
    if (is_valid && ++credential->attempts % ATTEMPTS_PER_ENROLMENT != 0) {
        hand_over(credential);
        return;
    }
    credential->awaited = true;
    if (credential->stream == NULL)
        enrol(credential);
}

void rw_credential_maintain(RwCredential *credential)
{
    credential->attempts = 0;
    if (credential->stream == NULL && age_of(credential) > credential->renewal_age)
        enrol(credential);
}
