#include "coordinator/kube/pod.h"

bool rw_pod_is(const json_t *pod, const char *phase)
{
    return g_str_equal(RW_TEXT_AT(pod, "status", "phase"), phase);
}

bool rw_pod_is_live(const json_t *pod)
{
    return !rw_pod_is(pod, "Succeeded") && !rw_pod_is(pod, "Failed");
}

bool rw_pod_is_launcher(const json_t *pod)
{
    return g_str_equal(RW_LABEL_OF(pod, RW_LABEL_ROLE), "launcher");
}

bool rw_pod_is_gated(const json_t *pod)
{
    return rw_json_find(RW_AT(pod, "spec", "schedulingGates"), "name", RW_GANG) != NULL;
}

const char *rw_pod_node(const json_t *pod)
{
    return json_string_value(RW_AT(pod, "spec", "nodeName")) ?: RW_NOTE_OF(pod, RW_NOTE_NODE);
}

json_t *rw_pod_main(const json_t *pod)
{
    return json_array_get(RW_AT(pod, "spec", "containers"), 0);
}

bool rw_container_is_sidecar(const json_t *init_container)
{
    return g_str_equal(RW_TEXT_AT(init_container, "restartPolicy"), "Always");
}

json_t *rw_pod_main_status(const json_t *pod)
{
    return rw_json_find(RW_AT(pod, "status", "containerStatuses"), "name",
                        RW_TEXT_AT(rw_pod_main(pod), "name"));
}

void rw_pod_offer_variable(json_t *pod, json_t *variable)
{
    json_t *variables = rw_json_array_in(rw_pod_main(pod), "env");
    if (rw_json_find(variables, "name", RW_TEXT_AT(variable, "name")) == NULL)
        json_array_append(variables, variable);
    json_decref(variable);
}

json_t *rw_pod_terms(const json_t *pod, const char *affinity)
{
    json_t *terms = RW_AT(pod, "spec", "affinity", affinity, RW_REQUIRED);
    return json_array_size(terms) > 0 ? terms : NULL;
}

const char *rw_pod_refusal(const json_t *pod)
{
    const char *message = RW_TEXT_AT(pod, "status", "message");
    if (rw_pod_is(pod, "Failed") && g_str_has_prefix(message, "Pod was rejected"))
        return message;

    /* With a nominated node, the scheduler is making room by preemption. */
    json_t *unscheduled = rw_object_condition(pod, "PodScheduled", false);
    if (g_str_equal(RW_TEXT_AT(unscheduled, "reason"), "Unschedulable") &&
        *RW_TEXT_AT(pod, "status", "nominatedNodeName") == '\0')
        return RW_TEXT_AT(unscheduled, "message");
    return NULL;
}

bool rw_pod_was_evicted(const json_t *pod)
{
    return rw_pod_refusal(pod) == NULL &&
           (g_str_equal(RW_TEXT_AT(pod, "status", "reason"), "Evicted") ||
            (rw_object_condition(pod, "DisruptionTarget", true) != NULL &&
             (rw_object_is_dying(pod) || rw_pod_is(pod, "Failed"))));
}

/* The terms are alternatives, so each gets the requirement. */
void rw_pod_require(json_t *pod, const char *kind, json_t *requirement)
{
    json_t *affinity = rw_json_object_in(rw_json_object_in(pod, "spec"), "affinity");
    json_t *required = rw_json_object_in(rw_json_object_in(affinity, "nodeAffinity"), RW_REQUIRED);
    json_t *terms = rw_json_array_in(required, "nodeSelectorTerms");
    if (json_array_size(terms) == 0)
        json_array_append_new(terms, json_object());
    RW_EACH_JSON (term, terms)
        json_array_append(rw_json_array_in(term, kind), requirement);
    json_decref(requirement);
}

void rw_pod_require_node(json_t *pod, const char *node)
{
    rw_pod_require(
        pod, "matchFields",
        json_pack("{ss ss s[s]}", "key", "metadata.name", "operator", "In", "values", node));
}

void rw_pod_lift_gate(json_t *pod)
{
    json_t *gates = RW_AT(pod, "spec", "schedulingGates");
    for (size_t i = json_array_size(gates); i-- > 0;)
        if (g_str_equal(RW_TEXT_AT(json_array_get(gates, i), "name"), RW_GANG))
            json_array_remove(gates, i);
}
