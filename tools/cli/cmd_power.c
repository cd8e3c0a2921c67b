/* power: shows the power budget, and changes it. */
#include <stdio.h>

#include "common/power_options.h"
#include "common/units.h"
#include "tools/cli/commands.h"
#include "tools/cli/print.h"

static const char *const CONTROLS[] = {
    [RW__POWER_STATUS__CONTROL__CAPS] = "caps",
    [RW__POWER_STATUS__CONTROL__SHARED] = "admission: other programs are busy there",
    [RW__POWER_STATUS__CONTROL__CANNOT_CAP] = "admission: it cannot set caps",
    [RW__POWER_STATUS__CONTROL__UNMEASURED] = "admission: its power is assumed, not measured",
    [RW__POWER_STATUS__CONTROL__OFFLINE] = "its last cap: it is offline",
};

static RwText watts_or(const char *absent, double watts)
{
    return watts > 0 ? rw_watts_text(watts) : rw_text("%s", absent);
}

static void print_totals(const Rw__PowerStatus *status)
{
    const Rw__PowerSettings *settings = status->settings;
    RwTable *facts = rw_table_new(NULL);
    rw_table_add_fact(facts, "Budget", "%s", watts_or("none", settings->budget_watts).text);
    if (status->has_watts_case && status->unmeasured_nodes > 0)
        rw_table_add_fact(facts, "Drawn", "%s, without %u unmeasured node%s",
                          rw_watts_text(status->watts).text, status->unmeasured_nodes,
                          rw_plural(status->unmeasured_nodes));
    else
        rw_table_add_fact(facts, "Drawn", "%s", watts_or("not measured", status->watts).text);
    rw_table_add_fact(facts, "Predicted", "at most %s, of a peak of %s",
                      rw_watts_text(status->predicted_watts).text,
                      rw_watts_text(status->peak_watts).text);
    if (settings->budget_watts > 0)
        rw_table_add_fact(facts, "Committed", "%s, with jobs slowed as far as they may be",
                          rw_watts_text(status->committed_watts).text);
    rw_table_add_fact(facts, "Cap others", "%s", settings->cap_others ? "yes" : "no");
    rw_table_add_fact(facts, "Default slowdown", "%g%%", 100 * settings->allowed_slowdown);
    rw_table_print(facts);
}

static void print_nodes(const Rw__PowerStatus *status)
{
    RwTable *table = rw_table_new("NODE\tDRAWN\tPREDICTED\tCAP\tBUDGET\tPEAK\tKEPT BY");
    RW_EACH_FIELD (Rw__PowerStatus__Node, node, status, nodes) {
        const float watts[] = {node->watts, node->predicted_watts, node->cap_watts,
                               node->budget_watts, node->peak_watts};
        rw_table_add(table, "%s", node->name);
        for (size_t i = 0; i < G_N_ELEMENTS(watts); i++)
            rw_table_add(table, "%s", watts_or("-", watts[i]).text);
        rw_table_add(table, "%s",
                     node->control < G_N_ELEMENTS(CONTROLS) ? CONTROLS[node->control] : "-");
    }
    putchar('\n');
    rw_table_print(table);
}

/* A node may have its budget before it joins, but a name that none has is more often a slip. */
static void mention_strangers(const Rw__PowerStatus *status)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    RW_EACH_FIELD (Rw__PowerStatus__Node, node, status, nodes)
        g_hash_table_add(names, node->name);
    RW_EACH_FIELD (Rw__PowerSettings__NodeBudget, entry, status->settings, node_budgets)
        if (*entry->node != '\0' && !g_hash_table_contains(names, entry->node))
            rw_say("'%s' has a budget of %s, but no node of that name has joined", entry->node,
                   rw_watts_text(entry->watts).text);
}

static int power(char **argv, GError **error)
{
    static RwPowerOptions asked;
    gboolean json = FALSE;
    const GOptionEntry options[] = {RW_POWER_OPTIONS(&asked), RW_JSON_OPTION(&json), {NULL}};
    if (!rw_cli_parse(&rw_command_power, argv, options, error))
        return RW_EXIT_FAILED;
    rw_auto Rw__PowerSettings *change = rw_power_options_parse(&asked, error);
    if (change == NULL)
        return rw_cli_blame_usage(error);
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_IF_UP, error);
    if (client == NULL)
        return RW_EXIT_FAILED;
    Rw__PowerRequest request = RW__POWER_REQUEST__INIT;
    request.nodes = true;
    rw_auto Rw__PowerStatus *status = rw_power_options_given(&asked)
                                          ? rw_client_call(client, "SetPower", change, error)
                                          : rw_client_call(client, "GetPower", &request, error);
    if (status == NULL)
        return RW_EXIT_FAILED;

    mention_strangers(status);
    if (json) {
        rw_print_message(status);
        return 0;
    }
    print_totals(status);
    print_nodes(status);
    return 0;
}

const RwCliCommand rw_command_power = {
    .name = "power",
    .summary = "Show what the nodes draw, or set a power budget",
    .examples = "  rankwise power\n"
                "  rankwise power --power-budget 12kW\n"
                "  rankwise power --node-power-budget 400W,n7=300W\n"
                "  rankwise power --power-budget none --default-slowdown 5%\n",
    .run = power,
};
