#include "coordinator/api/power.h"

#include "coordinator/core/power/status.h"
#include "coordinator/engine/power.h"

static Rw__PowerStatus *status_of(const RwAdmin *admin, bool with_nodes)
{
    return rw_power_status(rw_core_cluster(rw_engine_core(admin->engine)), with_nodes);
}

void *rw_method_get_power(RwAdmin *admin, RwCall *call, GError **error G_GNUC_UNUSED)
{
    return status_of(admin, ((const Rw__PowerRequest *)call->request)->nodes);
}

static void *reply_with_status(RwAdmin *admin, RwCall *call G_GNUC_UNUSED,
                               GError **error G_GNUC_UNUSED)
{
    return status_of(admin, true);
}

/* Answers after the next turn, which shares the new budget out. */
void *rw_method_set_power(RwAdmin *admin, RwCall *call, GError **error)
{
    if (!rw_power_change(admin->engine, call->request, error))
        return NULL;
    return rw_call_park(call, reply_with_status, 0);
}

static void add_gauge(RwMetrics *metrics, const char *name, const char *help, double value)
{
    rw_metrics_gauge(metrics, name, help);
    rw_metrics_add(metrics, value);
}

static void add_controls(RwMetrics *metrics, const Rw__PowerStatus *status)
{
    const ProtobufCEnumDescriptor *type = &rw__power_status__control__descriptor;
    rw_metrics_gauge(metrics, "rankwise_power_nodes", "Nodes, by how a budget is kept there.");
    for (unsigned control = 0; control < type->n_values; control++) {
        double count = 0;
        RW_EACH_FIELD (Rw__PowerStatus__Node, node, status, nodes)
            count += node->control == control;
        rw_metrics_add(metrics, count, "control", rw_enum_name(type, (int)control));
    }
}

void rw_power_add_metrics(RwMetrics *metrics, const RwCluster *cluster)
{
    rw_auto Rw__PowerStatus *status = rw_power_status(cluster, true);
    if (status->has_watts_case)
        add_gauge(metrics, "rankwise_power_watts", "Of the nodes that measure it.", status->watts);
    if (status->settings->budget_watts > 0)
        add_gauge(metrics, "rankwise_power_budget_watts", "For all nodes together.",
                  status->settings->budget_watts);
    add_gauge(metrics, "rankwise_power_predicted_watts",
              "What all nodes are expected to draw at most, under their caps.",
              status->predicted_watts);
    add_gauge(metrics, "rankwise_power_committed_watts",
              "With the running jobs slowed as far as a budget may.", status->committed_watts);
    add_gauge(metrics, "rankwise_power_throttled_nodes", "Nodes that their cap holds back.",
              status->throttled_nodes);
    add_gauge(metrics, "rankwise_power_nodes_over_budget",
              "Nodes that draw more than a budget of their own.", status->nodes_over_budget);
    add_controls(metrics, status);
}
