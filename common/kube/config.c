#include "common/kube/config.h"

#include <math.h>

#include "common/error.h"
#include "common/file.h"
#include "common/kube/kubeconfig.h"

#define SERVICE_ACCOUNT "/var/run/secrets/kubernetes.io/serviceaccount/"

/* The kubelet replaces a token at least two minutes before it expires. */
static const double REREAD_SECONDS = 60;

static void credentials_clear(RwKubeCredentials *credentials)
{
    g_free(credentials->token);
    g_free(credentials->certificate);
    g_free(credentials->key);
    *credentials = (RwKubeCredentials){0};
}

static char *copy_if_set(const char *text)
{
    return *text != '\0' ? g_strdup(text) : NULL;
}

/* From the field KEY-data, or else the file that KEY names. */
static bool read_pem(const json_t *object, const char *key, char **pem, GError **error)
{
    g_autofree char *data_key = g_strconcat(key, "-data", NULL);
    const char *encoded = RW_TEXT_AT(object, data_key), *path = RW_TEXT_AT(object, key);
    if (*encoded != '\0') {
        *pem = rw_base64_text(encoded);
        return true;
    }
    return *path == '\0' || (*pem = rw_file_read(path, NULL, error)) != NULL;
}

static bool read_token(const json_t *user, char **token, GError **error)
{
    const char *path = RW_TEXT_AT(user, "tokenFile");
    if (*path == '\0') {
        *token = copy_if_set(RW_TEXT_AT(user, "token"));
        return true;
    }
    *token = rw_file_read(path, NULL, error);
    return *token != NULL && g_strstrip(*token);
}

static char *describe_call(const RwKubeConfig *config, const json_t *exec)
{
    bool interactive =
        isatty(STDIN_FILENO) && !g_str_equal(RW_TEXT_AT(exec, "interactiveMode"), "Never");
    g_autoptr(json_t) call =
        json_pack("{ss ss s{sb}}", "apiVersion", RW_TEXT_AT(exec, "apiVersion"), "kind",
                  "ExecCredential", "spec", "interactive", interactive);
    if (g_str_equal(RW_TEXT_AT(exec, "provideClusterInfo"), "true")) {
        const char *pem = config->authority ?: "";
        g_autofree char *authority = g_base64_encode((const guchar *)pem, strlen(pem));
        json_object_set_new(RW_AT(call, "spec"), "cluster",
                            json_pack("{ss ss}", "server", RW_TEXT_AT(config->cluster, "server"),
                                      "certificate-authority-data", authority));
    }
    return json_dumps(call, JSON_COMPACT);
}

static json_t *run_plugin(const RwKubeConfig *config, const json_t *exec, GError **error)
{
    g_autoptr(GPtrArray) argv = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    g_ptr_array_add(argv, (char *)RW_TEXT_AT(exec, "command"));
    RW_EACH_JSON (argument, RW_AT(exec, "args"))
        g_ptr_array_add(argv, (char *)(json_string_value(argument) ?: ""));
    g_autofree char *call = describe_call(config, exec);
    g_auto(GStrv) env = g_environ_setenv(g_get_environ(), "KUBERNETES_EXEC_INFO", call, TRUE);
    RW_EACH_JSON (item, RW_AT(exec, "env"))
        env = g_environ_setenv(env, RW_TEXT_AT(item, "name"), RW_TEXT_AT(item, "value"), TRUE);

    g_autofree char *output = NULL;
    g_autoptr(GError) cause = NULL;
    int status;
    bool ran = g_spawn_sync(NULL, (char **)argv->pdata, env,
                            G_SPAWN_SEARCH_PATH | G_SPAWN_CHILD_INHERITS_STDIN, NULL, NULL, &output,
                            NULL, &status, &cause) &&
               g_spawn_check_wait_status(status, &cause);
    g_autoptr(json_t) reply = ran ? json_loads(output, 0, NULL) : NULL;
    if (json_is_object(RW_AT(reply, "status")))
        return g_steal_pointer(&reply);
    g_set_error(error, RW_ERROR, RW_ERROR_UNAUTHENTICATED, "credential plugin %s: %s",
                (char *)argv->pdata[0], ran ? "it printed no ExecCredential" : cause->message);
    return NULL;
}

static bool ask_plugin(RwKubeConfig *config, const json_t *exec, GError **error)
{
    g_autoptr(json_t) reply = run_plugin(config, exec, error);
    if (reply == NULL)
        return false;
    const json_t *status = RW_AT(reply, "status");
    config->credentials = (RwKubeCredentials){
        copy_if_set(RW_TEXT_AT(status, "token")),
        copy_if_set(RW_TEXT_AT(status, "clientCertificateData")),
        copy_if_set(RW_TEXT_AT(status, "clientKeyData")),
    };
    g_autoptr(GDateTime) expiry =
        g_date_time_new_from_iso8601(RW_TEXT_AT(status, "expirationTimestamp"), NULL);
    config->stale_time = expiry != NULL ? (double)g_date_time_to_unix(expiry) : INFINITY;
    return true;
}

static bool read_credentials(RwKubeConfig *config, GError **error)
{
    RwKubeCredentials *credentials = &config->credentials;
    const json_t *exec = RW_AT(config->user, "exec");
    credentials_clear(credentials);
    if (json_is_object(exec))
        return ask_plugin(config, exec, error);
    if (!read_token(config->user, &credentials->token, error) ||
        !read_pem(config->user, "client-certificate", &credentials->certificate, error) ||
        !read_pem(config->user, "client-key", &credentials->key, error))
        return false;
    config->stale_time = rw_now() + REREAD_SECONDS;
    return true;
}

const RwKubeCredentials *rw_kube_config_credentials(RwKubeConfig *config, GError **error)
{
    bool fresh = rw_now() < config->stale_time || read_credentials(config, error);
    return fresh ? &config->credentials : NULL;
}

static bool read_service_account(RwKubeConfig *config, const char *host, GError **error)
{
    const char *port = g_getenv("KUBERNETES_SERVICE_PORT") ?: "443";
    g_autofree char *server = g_uri_join(G_URI_FLAGS_NONE, "https", NULL, host,
                                         (int)strtol(port, NULL, 10), "", NULL, NULL);
    config->cluster =
        json_pack("{ss ss}", "server", server, "certificate-authority", SERVICE_ACCOUNT "ca.crt");
    config->user = json_pack("{ss}", "tokenFile", SERVICE_ACCOUNT "token");
    config->space = rw_file_read(SERVICE_ACCOUNT "namespace", NULL, error);
    return config->space != NULL;
}

static bool locate(RwKubeConfig *config, const char *context, GError **error)
{
    const char *paths = g_getenv("KUBECONFIG") ?: "", *host = g_getenv("KUBERNETES_SERVICE_HOST");
    g_autofree char *usual = g_build_filename(g_get_home_dir(), ".kube", "config", NULL);
    if (*paths == '\0' && host != NULL && context == NULL &&
        !g_file_test(usual, G_FILE_TEST_EXISTS))
        return read_service_account(config, host, error);
    return rw_kubeconfig_read(config, *paths != '\0' ? paths : usual, context, error);
}

RwKubeConfig *rw_kube_config_load(const char *context, GError **error)
{
    g_autoptr(RwKubeConfig) config = g_new0(RwKubeConfig, 1);
    bool loaded = locate(config, context, error) &&
                  read_pem(config->cluster, "certificate-authority", &config->authority, error) &&
                  read_credentials(config, error);
    return loaded ? g_steal_pointer(&config) : NULL;
}

void rw_kube_config_free(RwKubeConfig *config)
{
    credentials_clear(&config->credentials);
    json_decref(config->cluster);
    json_decref(config->user);
    g_free(config->space);
    g_free(config->authority);
    g_free(config);
}
