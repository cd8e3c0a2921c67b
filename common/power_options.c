#include "common/power_options.h"

#include "common/error.h"
#include "common/units.h"

static bool parse_budget(const char *text, double *watts, GError **error)
{
    *watts = 0;
    return g_ascii_strcasecmp(text, "none") == 0 || rw_parse_watts(text, watts, error);
}

static bool add_node_budgets(Rw__PowerSettings *settings, const char *list, GError **error)
{
    g_auto(GStrv) items = g_strsplit(*list != '\0' ? list : " ", ",", 0);
    RW_EACH_OF (char, item, items, g_strv_length(items)) {
        Rw__PowerSettings__NodeBudget *entry = RW_NEW(power_settings__node_budget);
        RW_APPEND(settings, node_budgets, entry);
        char *equals = strrchr(item, '=');
        if (equals != NULL) {
            *equals = '\0';
            rw_set_string(&entry->node, g_strstrip(item));
        }
        if (!parse_budget(g_strstrip(equals != NULL ? equals + 1 : item), &entry->watts, error))
            return false;
    }
    return true;
}

static bool parse(const RwPowerOptions *options, Rw__PowerSettings *settings, GError **error)
{
    if (options->budget != NULL) {
        settings->has_budget_watts_case = RW__POWER_SETTINGS__HAS_BUDGET_WATTS_BUDGET_WATTS;
        if (!parse_budget(options->budget, &settings->budget_watts, error))
            return rw_fail_within(error, "--power-budget: ");
    }
    if (options->node_budgets != NULL && !add_node_budgets(settings, options->node_budgets, error))
        return rw_fail_within(error, "--node-power-budget: ");
    if (options->cap_others != NULL) {
        settings->has_cap_others_case = RW__POWER_SETTINGS__HAS_CAP_OTHERS_CAP_OTHERS;
        settings->cap_others = g_str_equal(options->cap_others, "yes");
        if (!settings->cap_others && !g_str_equal(options->cap_others, "no"))
            return rw_fail(error, RW_ERROR_INVALID, "--cap-others: expected yes or no");
    }
    if (options->slowdown != NULL) {
        settings->has_allowed_slowdown_case =
            RW__POWER_SETTINGS__HAS_ALLOWED_SLOWDOWN_ALLOWED_SLOWDOWN;
        if (!rw_parse_percent(options->slowdown, &settings->allowed_slowdown, error))
            return rw_fail_within(error, "--default-slowdown: ");
    }
    return true;
}

Rw__PowerSettings *rw_power_options_parse(const RwPowerOptions *options, GError **error)
{
    rw_auto Rw__PowerSettings *settings = RW_NEW(power_settings);
    return parse(options, settings, error) ? g_steal_pointer(&settings) : NULL;
}
