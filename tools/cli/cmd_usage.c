/* usage. */
#include <stdio.h>

#include "common/csv.h"
#include "common/printable.h"
#include "tools/cli/commands.h"
#include "tools/cli/moment.h"
#include "tools/cli/print.h"

static const double HOUR = 3600;

static void print_table(const Rw__UsageList *list)
{
    RwTable *table = rw_table_new("OWNER\tJOBS\tFAILED\tCORE-HOURS\tSHARE\tCPU USE");
    double total = 0;
    RW_EACH_FIELD (Rw__Usage, usage, list, owners)
        total += usage->core_seconds;
    RW_EACH_FIELD (Rw__Usage, usage, list, owners) {
        rw_table_add(table, "%s", usage->owner);
        rw_table_add(table, "%u", usage->jobs);
        rw_table_add(table, "%u", usage->failed_jobs);
        rw_table_add(table, "%.2f", usage->core_seconds / HOUR);
        rw_table_add(table, "%.0f%%", total > 0 ? 100 * usage->core_seconds / total : 0);
        if (usage->measured_core_seconds > 0)
            rw_table_add(table, "%.0f%%", 100 * usage->cpu_seconds / usage->measured_core_seconds);
        else
            rw_table_add(table, "-");
    }
    rw_table_print(table);
}

static void print_csv(const Rw__UsageList *list)
{
    puts("owner,jobs,failed_jobs,core_seconds,cpu_seconds,measured_core_seconds");
    RW_EACH_FIELD (Rw__Usage, usage, list, owners) {
        g_autofree char *name = rw_printable(usage->owner), *cell = rw_csv_quote(name);
        printf("%s,%u,%u,%.3f,%.3f,%.3f\n", cell, usage->jobs, usage->failed_jobs,
               usage->core_seconds, usage->cpu_seconds, usage->measured_core_seconds);
    }
}

static int usage(char **argv, GError **error)
{
    gboolean json = FALSE, csv = FALSE;
    g_autofree char *since = NULL, *until = NULL;
    const GOptionEntry options[] = {
        {"since", 0, 0, G_OPTION_ARG_FILENAME, &since, RW_MOMENT_HELP, "TIME"},
        {"until", 0, 0, G_OPTION_ARG_FILENAME, &until, "Likewise (default: now)", "TIME"},
        {"csv", 0, 0, G_OPTION_ARG_NONE, &csv, "Print CSV"},
        RW_JSON_OPTION(&json),
        {NULL},
    };
    Rw__UsageRequest request = RW__USAGE_REQUEST__INIT;
    if (!rw_cli_parse(&rw_command_usage, argv, options, error) ||
        !rw_cli_parse_moment("--since", since, &request.since, error) ||
        !rw_cli_parse_moment("--until", until, &request.until, error))
        return RW_EXIT_FAILED;
    if (json && csv)
        return rw_fail_usage(error, "give either --json or --csv");
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_IF_UP, error);
    rw_auto Rw__UsageList *list =
        client != NULL ? rw_client_call(client, "GetUsage", &request, error) : NULL;
    if (list == NULL)
        return RW_EXIT_FAILED;

    if (json)
        rw_print_json_array(list->owners, list->n_owners);
    else if (csv)
        print_csv(list);
    else
        print_table(list);
    return 0;
}

const RwCliCommand rw_command_usage = {
    .name = "usage",
    .summary = "Add up the core-hours of each user, or in a cluster of each namespace",
    .examples = "  rankwise usage --since 7d\n"
                "  rankwise usage --since 2026-03-01 --until 2026-04-01 --csv > march.csv\n",
    .run = usage,
};
