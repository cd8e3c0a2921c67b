#include "agent/launch/image/environment.h"

#include "common/command.h"

#define IMAGE_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

static const char *const HOSTS_OWN[] = {
    "PATH",
    "LD_LIBRARY_PATH",
    "LD_PRELOAD",
    "LD_AUDIT",
    "LIBRARY_PATH",
    "CPATH",
    "LOCPATH",
    "PYTHONPATH",
    "PYTHONHOME",
    "VIRTUAL_ENV",
    "CONDA_PREFIX",
    "PERL5LIB",
    "OPAL_PREFIX",
    "PMIX_INSTALL_PREFIX",
    "I_MPI_ROOT",
    "FI_PROVIDER_PATH",
    "BASH_ENV",
    "TMPDIR",
    "XDG_RUNTIME_DIR",
};

static void put(GStrv *environment, const char *pair)
{
    g_autofree char *name = g_strndup(pair, strcspn(pair, "="));
    if (strchr(pair, '=') != NULL)
        *environment = g_environ_setenv(*environment, name, strchr(pair, '=') + 1, TRUE);
}

GStrv rw_environment_merge(GStrv caller, GStrv image)
{
    GStrv merged = g_strdupv(caller);
    for (size_t i = 0; i < G_N_ELEMENTS(HOSTS_OWN); i++)
        merged = g_environ_unsetenv(merged, HOSTS_OWN[i]);
    put(&merged, "PATH=" IMAGE_PATH);
    for (; *image != NULL; image++)
        put(&merged, *image);
    return merged;
}

/* What was put before the caller's PATH goes before the image's. */
static char *carry_path(GStrv inside, GStrv caller, GStrv launched)
{
    const char *before = g_environ_getenv(caller, "PATH") ?: RW_DEFAULT_PATH;
    const char *after = g_environ_getenv(launched, "PATH") ?: "";
    int added = g_str_has_suffix(after, before) ? (int)(strlen(after) - strlen(before)) : 0;
    return g_strdup_printf("PATH=%.*s%s", added, after, g_environ_getenv(inside, "PATH"));
}

void rw_environment_carry_over(GStrv *inside, GStrv caller, GStrv launched)
{
    g_autofree char *path = carry_path(*inside, caller, launched);
    for (char **pair = caller; *pair != NULL; pair++) {
        g_autofree char *name = g_strndup(*pair, strcspn(*pair, "="));
        if (g_environ_getenv(launched, name) == NULL)
            *inside = g_environ_unsetenv(*inside, name);
    }
    for (char **pair = launched; *pair != NULL; pair++)
        if (!g_strv_contains((const char *const *)caller, *pair))
            put(inside, *pair);
    put(inside, path);
}
