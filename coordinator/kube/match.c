#include "coordinator/kube/match.h"

static bool lists(json_t *values, const char *text)
{
    RW_EACH_JSON (value, values)
        if (g_strcmp0(json_string_value(value), text) == 0)
            return true;
    return false;
}

static bool is_above(const char *first, const char *second)
{
    gint64 a, b;
    return first != NULL && second != NULL &&
           g_ascii_string_to_signed(first, 10, G_MININT64, G_MAXINT64, &a, NULL) &&
           g_ascii_string_to_signed(second, 10, G_MININT64, G_MAXINT64, &b, NULL) && a > b;
}

/* `value` is NULL for a missing label. */
static bool meets(const json_t *requirement, const char *value)
{
    const char *operation = RW_TEXT_AT(requirement, "operator");
    json_t *values = RW_AT(requirement, "values");
    const char *bound = json_string_value(json_array_get(values, 0));
    if (g_str_equal(operation, "In"))
        return lists(values, value);
    if (g_str_equal(operation, "NotIn"))
        return !lists(values, value);
    if (g_str_equal(operation, "Exists"))
        return value != NULL;
    if (g_str_equal(operation, "DoesNotExist"))
        return value == NULL;
    return g_str_equal(operation, "Gt") ? is_above(value, bound) : is_above(bound, value);
}

static bool meets_all(json_t *requirements, const json_t *labels)
{
    RW_EACH_JSON (requirement, requirements)
        if (!meets(requirement, json_string_value(RW_AT(labels, RW_TEXT_AT(requirement, "key")))))
            return false;
    return true;
}

static bool has_all(json_t *wanted, const json_t *labels)
{
    RW_EACH_KEY (key, wanted)
        if (!json_equal(RW_AT(wanted, key), RW_AT(labels, key)))
            return false;
    return true;
}

bool rw_match_labels(json_t *selector, const json_t *object)
{
    const json_t *labels = RW_AT(object, "metadata", "labels");
    return json_is_object(selector) && has_all(RW_AT(selector, "matchLabels"), labels) &&
           meets_all(RW_AT(selector, "matchExpressions"), labels);
}

static bool meets_node_term(const json_t *term, const json_t *node)
{
    json_t *expressions = RW_AT(term, "matchExpressions"), *fields = RW_AT(term, "matchFields");
    RW_EACH_JSON (field, fields)
        if (!meets(field, RW_NAME_OF(node)))
            return false;
    return json_array_size(expressions) + json_array_size(fields) > 0 &&
           meets_all(expressions, RW_AT(node, "metadata", "labels"));
}

static bool meets_node_affinity(const json_t *pod, const json_t *node)
{
    json_t *required = RW_AT(pod, "spec", "affinity", "nodeAffinity", RW_REQUIRED);
    RW_EACH_JSON (term, RW_AT(required, "nodeSelectorTerms"))
        if (meets_node_term(term, node))
            return true;
    return required == NULL;
}

static bool tolerates(const json_t *pod, const char *key, const char *value, const char *effect)
{
    RW_EACH_JSON (toleration, RW_AT(pod, "spec", "tolerations")) {
        const char *own_key = RW_TEXT_AT(toleration, "key");
        const char *own_effect = RW_TEXT_AT(toleration, "effect");
        if ((*own_effect == '\0' || g_str_equal(own_effect, effect)) &&
            (*own_key == '\0' || g_str_equal(own_key, key)) &&
            (g_str_equal(RW_TEXT_AT(toleration, "operator"), "Exists") ||
             g_str_equal(RW_TEXT_AT(toleration, "value"), value)))
            return true;
    }
    return false;
}

static bool tolerates_node(const json_t *pod, const json_t *node)
{
    RW_EACH_JSON (taint, RW_AT(node, "spec", "taints")) {
        const char *effect = RW_TEXT_AT(taint, "effect");
        if (!g_str_equal(effect, "PreferNoSchedule") &&
            !tolerates(pod, RW_TEXT_AT(taint, "key"), RW_TEXT_AT(taint, "value"), effect))
            return false;
    }
    return !json_is_true(RW_AT(node, "spec", "unschedulable")) ||
           tolerates(pod, "node.kubernetes.io/unschedulable", "", "NoSchedule");
}

bool rw_node_object_is_ready(const json_t *node)
{
    return rw_object_condition(node, "Ready", true) != NULL;
}

bool rw_match_node(const json_t *pod, const json_t *node)
{
    return rw_node_object_is_ready(node) && tolerates_node(pod, node) &&
           has_all(RW_AT(pod, "spec", "nodeSelector"), RW_AT(node, "metadata", "labels")) &&
           meets_node_affinity(pod, node);
}

bool rw_match_term(json_t *term, const json_t *owner, const json_t *other, const json_t *space)
{
    json_t *names = RW_AT(term, "namespaces"), *selector = RW_AT(term, "namespaceSelector");
    bool in_reach = json_array_size(names) == 0 && selector == NULL
                        ? g_str_equal(RW_SPACE_OF(owner), RW_SPACE_OF(other))
                        : lists(names, RW_SPACE_OF(other)) || rw_match_labels(selector, space);
    return in_reach && rw_match_labels(RW_AT(term, "labelSelector"), other);
}

static void add_host_ports(json_t *ports, const json_t *container)
{
    RW_EACH_JSON (port, RW_AT(container, "ports"))
        if (json_integer_value(RW_AT(port, "hostPort")) > 0)
            json_array_append(ports, port);
}

/* Those of its containers and sidecars. */
static json_t *host_ports_of(const json_t *pod)
{
    json_t *ports = json_array();
    RW_EACH_JSON (container, RW_AT(pod, "spec", "containers"))
        add_host_ports(ports, container);
    RW_EACH_JSON (container, RW_AT(pod, "spec", "initContainers"))
        if (rw_container_is_sidecar(container))
            add_host_ports(ports, container);
    return ports;
}

static bool is_on_every_address(const json_t *port)
{
    return *RW_TEXT_AT(port, "hostIP") == '\0' ||
           g_str_equal(RW_TEXT_AT(port, "hostIP"), "0.0.0.0");
}

static bool clash(const json_t *port, const json_t *other)
{
    return json_equal(RW_AT(port, "hostPort"), RW_AT(other, "hostPort")) &&
           g_str_equal(RW_TEXT_AT(port, "protocol"), RW_TEXT_AT(other, "protocol")) &&
           (is_on_every_address(port) || is_on_every_address(other) ||
            json_equal(RW_AT(port, "hostIP"), RW_AT(other, "hostIP")));
}

bool rw_match_ports(const json_t *pod, const json_t *other)
{
    g_autoptr(json_t) own = host_ports_of(pod), theirs = host_ports_of(other);
    RW_EACH_JSON (port, own)
        RW_EACH_JSON (their_port, theirs)
            if (clash(port, their_port))
                return true;
    return false;
}
