#include "coordinator/kube/access/callers.h"

#include "common/error.h"
#include "common/tls/proof.h"

#define SPACE "kube-system"
#define NAME "extension-apiserver-authentication"

RwKubeWatch *rw_callers_watch_authority(RwKube *kube)
{
    return rw_kube_watch_new(
        kube, "/api/v1/namespaces/" SPACE "/configmaps?fieldSelector=metadata.name%3D" NAME,
        &(RwKubeWatchHandler){0}, NULL);
}

static json_t *values_of(const X509_NAME *subject, int field)
{
    json_t *values = json_array();
    for (int at = -1; (at = X509_NAME_get_index_by_NID(subject, field, at)) >= 0;) {
        unsigned char *text = NULL;
        int size =
            ASN1_STRING_to_UTF8(&text, X509_NAME_ENTRY_get_data(X509_NAME_get_entry(subject, at)));
        json_array_append_new(values, json_stringn((char *)text, (size_t)size));
        OPENSSL_free(text);
    }
    return values;
}

/* As the API server reads it: the last common name is the user, and organisations are groups. */
static json_t *user_of(const X509 *certificate, GError **error)
{
    const X509_NAME *subject = X509_get_subject_name(certificate);
    g_autoptr(json_t) names = values_of(subject, NID_commonName);
    g_autoptr(json_t) groups = values_of(subject, NID_organizationName);
    json_t *name = json_array_get(names, json_array_size(names) - 1);
    json_array_append_new(groups, json_string("system:authenticated"));
    if (json_string_length(name) > 0)
        return json_pack("{sO sO}", "username", name, "groups", groups);
    g_set_error(error, RW_ERROR, RW_ERROR_UNAUTHENTICATED, "the certificate names no user");
    return NULL;
}

json_t *rw_caller_of_proof(const RwKubeWatch *authority, const char *proof, GError **error)
{
    if (!rw_kube_watch_is_synced(authority)) {
        g_set_error(error, RW_ERROR, RW_ERROR_UNAVAILABLE, "cannot check certificates yet");
        return NULL;
    }
    const char *pem =
        RW_TEXT_AT(rw_kube_watch_get(authority, SPACE, NAME), "data", "client-ca-file");
    g_autoptr(X509) certificate = rw_proof_check(proof, pem, (int64_t)rw_now(), error);
    return certificate != NULL ? user_of(certificate, error) : NULL;
}
