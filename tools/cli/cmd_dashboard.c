/* dashboard. */
#include <stdio.h>

#include "common/file.h"
#include "common/home.h"
#include "tools/cli/commands.h"
#include "tools/cli/print.h"

/* The token goes in the fragment, which a browser sends to no server. */
static char *find_url(RwClient *client, GError **error)
{
    rw_auto Rw__Status *status = rw_client_call(client, "GetStatus", NULL, error);
    g_autofree char *token = status != NULL ? rw_client_token(client, true, error) : NULL;
    return token != NULL ? g_strconcat(status->rest_address, "/#token=", token, NULL) : NULL;
}

/* Every user can read a browser's command line, so it gets a private file that leads to the URL. */
static bool open_browser(const char *home, const char *url, GError **error)
{
    g_autofree char *path = g_build_filename(home, "dashboard.html", NULL);
    g_autofree char *page = g_markup_printf_escaped(
        "<!doctype html><meta http-equiv=\"refresh\" content=\"0;url=%s\">\n", url);
    char *argv[] = {"xdg-open", path, NULL};
    return rw_make_folder(home, error) && rw_home_check(home, error) &&
           rw_file_write_text(path, page, error) &&
           g_spawn_async(NULL, argv, NULL,
                         G_SPAWN_SEARCH_PATH | G_SPAWN_STDOUT_TO_DEV_NULL |
                             G_SPAWN_STDERR_TO_DEV_NULL,
                         NULL, NULL, NULL, error);
}

void rw_dashboard_show(const char *home, const char *url, bool url_only)
{
    puts(url);
    g_autoptr(GError) cause = NULL;
    if (!url_only && !open_browser(home, url, &cause))
        rw_say("open that address in a browser; none could be started here (%s)", cause->message);
}

static int dashboard(char **argv, GError **error)
{
    gboolean url_only = FALSE;
    const GOptionEntry options[] = {
        {"url", 0, 0, G_OPTION_ARG_NONE, &url_only, "Only print the address"},
        {NULL},
    };
    if (!rw_cli_parse(&rw_command_dashboard, argv, options, error))
        return RW_EXIT_FAILED;
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_BRING_UP, error);
    g_autofree char *url = client != NULL ? find_url(client, error) : NULL;
    if (url == NULL)
        return RW_EXIT_FAILED;
    g_autofree char *home = rw_home_path();
    rw_dashboard_show(home, url, url_only);
    return 0;
}

const RwCliCommand rw_command_dashboard = {
    .name = "dashboard",
    .summary = "Open the live dashboard in a browser",
    .examples = "  rankwise dashboard\n"
                "  rankwise dashboard --url                    the address holds a secret\n"
                "  rankwise up --demo && rankwise dashboard    on a simulated cluster\n",
    .run = dashboard,
};
