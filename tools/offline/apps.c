/* `rankwise apps`: shows, imports and forgets what has been learned about programs. */
#include <math.h>
#include <stdio.h>

#include "common/units.h"
#include "tools/cli/print.h"
#include "tools/offline/commands.h"
#include "tools/offline/runs_file.h"

static void *call_on_app(RwClient *client, const char *method, const char *name, GError **error)
{
    rw_auto Rw__AppRef *app = RW_NEW(app_ref);
    rw_set_string(&app->app, name);
    return rw_client_call(client, method, app, error);
}

static void add_summary(RwTable *table, const Rw__App *app)
{
    g_autoptr(GHashTable) inputs = g_hash_table_new(g_str_hash, g_str_equal);
    const Rw__Profile__Run *latest = app->runs[app->n_runs - 1];
    uint32_t least = latest->ranks, most = latest->ranks;
    RW_EACH_FIELD (Rw__Profile__Run, run, app, runs) {
        g_hash_table_add(inputs, run->input);
        least = MIN(least, run->ranks);
        most = MAX(most, run->ranks);
    }
    rw_table_add(table, "%s", app->app);
    rw_table_add(table, "%zu", app->n_runs);
    rw_table_add(table, "%u", g_hash_table_size(inputs));
    rw_table_add(table, "%s",
                 (least < most ? rw_text("%u..%u", least, most) : rw_text("%u", most)).text);
    rw_table_add(table, "%s on %u", rw_duration_text(latest->seconds).text, latest->ranks);
}

static void list(RwClient *client, bool json, GError **error)
{
    rw_auto Rw__AppList *known = call_on_app(client, "ListApps", "", error);
    if (known == NULL)
        return;
    if (json) {
        rw_print_json_array(known->apps, known->n_apps);
        return;
    }
    RwTable *table = rw_table_new("APP\tRUNS\tINPUTS\tRANKS\tLATEST");
    RW_EACH_FIELD (Rw__App, app, known, apps)
        add_summary(table, app);
    rw_table_print(table);
}

static void print_curve(const Rw__App *app)
{
    const Rw__App__Point *base = app->curve[0];
    RwTable *table = rw_table_new("RANKS\tTIME\tSPREAD\tSPEED-UP\tEFFICIENCY\tMEMORY/RANK\tRUNS");
    for (size_t i = 1; base->runs == 0; i++)
        base = app->curve[i];
    RW_EACH_FIELD (Rw__App__Point, point, app, curve) {
        double speedup = base->seconds / point->seconds;
        rw_table_add(table, "%u", point->ranks);
        rw_table_add(table, "%s", rw_duration_text(point->seconds).text);
        rw_table_add(table, "%.0f%%", 100 * expm1(point->spread));
        rw_table_add(table, "%.2f", speedup);
        rw_table_add(table, "%.0f%%", 100 * speedup * base->ranks / point->ranks);
        rw_table_add(table, "%s",
                     point->peak_memory > 0 ? rw_bytes_text(point->peak_memory).text : "-");
        rw_table_add(table, "%u", point->runs);
    }
    printf("Predicted for the latest input, from %zu run%s in all:\n\n", app->n_runs,
           rw_plural(app->n_runs));
    rw_table_print(table);
}

bool rw_apps_show(RwClient *client, const char *name, bool json, GError **error)
{
    rw_auto Rw__AppList *known = call_on_app(client, "ListApps", name, error);
    if (known != NULL && json)
        rw_print_message(known->apps[0]);
    else if (known != NULL)
        print_curve(known->apps[0]);
    return known != NULL;
}

static void import(const char *path, GError **error)
{
    rw_auto Rw__ImportAppsRequest *request = rw_runs_file_read(path, error);
    g_autoptr(RwClient) client = request != NULL ? rw_client_open(RW_CLIENT_BRING_UP, error) : NULL;
    rw_auto Rw__Empty *done = client ? rw_client_call(client, "ImportApps", request, error) : NULL;
    if (done == NULL)
        return;
    size_t runs = 0;
    RW_EACH_FIELD (Rw__Profile, profile, request, profiles)
        runs += profile->n_runs;
    printf("Imported %zu run%s of %zu app%s.\n", runs, rw_plural(runs), request->n_profiles,
           rw_plural(request->n_profiles));
}

static bool check_operands(char **operands, GError **error)
{
    if (operands[0] == NULL)
        return true;
    if (!g_strv_contains((const char *[]){"show", "import", "forget", NULL}, operands[0]))
        return rw_fail_usage(error, "expected show, import or forget, not '%s'", operands[0]);
    return (operands[1] != NULL && *operands[1] != '\0') ||
           rw_fail_usage(error, "missing %s", g_str_equal(operands[0], "import") ? "FILE" : "APP");
}

int rw_offline_apps(char **argv, GError **error)
{
    gboolean json = FALSE;
    const GOptionEntry options[] = {RW_JSON_OPTION(&json), {NULL}};
    char **operands = rw_cli_parse(&rw_command_apps, argv, options, error);
    if (operands == NULL || !check_operands(operands, error))
        return RW_EXIT_FAILED;
    if (g_strcmp0(operands[0], "import") == 0) {
        import(operands[1], error);
        return 0;
    }
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_IF_UP, error);
    if (client == NULL)
        return RW_EXIT_FAILED;
    if (operands[0] == NULL)
        list(client, json, error);
    else if (g_str_equal(operands[0], "show"))
        rw_apps_show(client, operands[1], json, error);
    else
        rw_message_free(call_on_app(client, "ForgetApp", operands[1], error));
    return 0;
}
