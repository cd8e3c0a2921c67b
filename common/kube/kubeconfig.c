#include "common/kube/kubeconfig.h"

#include "common/error.h"
#include "common/kube/yaml.h"

static void anchor_path(json_t *object, const char *key, const char *folder)
{
    const char *path = RW_TEXT_AT(object, key);
    g_autofree char *absolute = g_canonicalize_filename(path, folder);
    if (*path != '\0')
        json_object_set_new(object, key, json_string(absolute));
}

/* Paths are relative to the file that names them. */
static void anchor_paths(json_t *file, const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    g_autofree char *folder = g_path_get_dirname(absolute);
    RW_EACH_JSON (entry, RW_AT(file, "clusters"))
        anchor_path(RW_AT(entry, "cluster"), "certificate-authority", folder);
    RW_EACH_JSON (entry, RW_AT(file, "users")) {
        json_t *user = RW_AT(entry, "user");
        anchor_path(user, "client-certificate", folder);
        anchor_path(user, "client-key", folder);
        anchor_path(user, "tokenFile", folder);
        if (strchr(RW_TEXT_AT(user, "exec", "command"), '/') != NULL)
            anchor_path(RW_AT(user, "exec"), "command", folder);
    }
}

static json_t *read_files(const char *paths, GError **error)
{
    g_autoptr(json_t) files = json_array();
    g_auto(GStrv) list = g_strsplit(paths, ":", -1);
    for (char **path = list; *path != NULL; path++) {
        if (!g_file_test(*path, G_FILE_TEST_EXISTS))
            continue;
        json_t *file = rw_yaml_read(*path, error);
        if (file == NULL)
            return NULL;
        anchor_paths(file, *path);
        json_array_append_new(files, file);
    }
    if (json_array_size(files) > 0)
        return g_steal_pointer(&files);
    g_set_error(error, RW_ERROR, RW_ERROR_NOT_FOUND, "there is no kubeconfig at %s", paths);
    return NULL;
}

/* `kind` is "context", "cluster" or "user". The caller owns the result. */
static json_t *find(json_t *files, const char *kind, const char *name, GError **error)
{
    g_autofree char *section = g_strconcat(kind, "s", NULL);
    RW_EACH_JSON (file, files)
        RW_EACH_JSON (entry, RW_AT(file, section))
            if (g_str_equal(RW_TEXT_AT(entry, "name"), name))
                return json_incref(RW_AT(entry, kind)) ?: json_object();
    g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "the kubeconfig has no %s '%s'", kind, name);
    return NULL;
}

static const char *current_context(json_t *files, GError **error)
{
    RW_EACH_JSON (file, files)
        if (*RW_TEXT_AT(file, "current-context") != '\0')
            return RW_TEXT_AT(file, "current-context");
    g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "the kubeconfig has no current-context");
    return NULL;
}

/* To ignore one of these would be to call as somebody else. */
static bool check_user(const json_t *user, GError **error)
{
    static const char *const unsupported[] = {"auth-provider", "username", "as"};
    for (size_t i = 0; i < G_N_ELEMENTS(unsupported); i++)
        if (!json_is_null(RW_AT(user, unsupported[i]) ?: json_null()))
            return rw_fail(error, RW_ERROR_UNIMPLEMENTED,
                           "the kubeconfig's user has '%s', which is not supported; use a "
                           "certificate, a token or an exec plugin",
                           unsupported[i]);
    return true;
}

bool rw_kubeconfig_read(RwKubeConfig *config, const char *paths, const char *context,
                        GError **error)
{
    g_autoptr(json_t) files = read_files(paths, error);
    const char *name = files != NULL ? context ?: current_context(files, error) : NULL;
    g_autoptr(json_t) chosen = name != NULL ? find(files, "context", name, error) : NULL;
    if (chosen == NULL)
        return false;
    const char *space = RW_TEXT_AT(chosen, "namespace"), *user = RW_TEXT_AT(chosen, "user");
    config->space = g_strdup(*space != '\0' ? space : "default");
    config->cluster = find(files, "cluster", RW_TEXT_AT(chosen, "cluster"), error);
    if (config->cluster == NULL)
        return false;
    config->user = *user != '\0' ? find(files, "user", user, error) : json_object();
    return config->user != NULL && check_user(config->user, error);
}
