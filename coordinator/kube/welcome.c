#include "coordinator/kube/welcome.h"

#include "coordinator/kube/amounts.h"

/* The work for one pod. */
typedef struct {
    const RwRules *rules;
    const RwNeighbourhood *around;
    const json_t *pod;
    uint32_t *most;
    const GPtrArray *among;
} Survey;

static bool is_social(const json_t *pod)
{
    return rw_pod_terms(pod, "podAffinity") != NULL ||
           rw_pod_terms(pod, "podAntiAffinity") != NULL || rw_match_ports(pod, pod);
}

bool rw_rules_are_social(const RwRules *rules)
{
    RW_EACH_JSON (pod, rules->pods)
        if (is_social(pod))
            return true;
    return false;
}

bool rw_rules_are_spread(const RwRules *rules)
{
    RW_EACH_JSON (pod, rules->pods)
        if (RW_AT(pod, "spec", "topologySpreadConstraints") != NULL)
            return true;
    return false;
}

/* Leaves out what differs between the jobs of a sweep, so that they share their rules. */
static json_t *summarise(const json_t *pod)
{
    static const char *const fields[] = {"nodeSelector",
                                         "affinity",
                                         "tolerations",
                                         "schedulerName",
                                         "resourceClaims",
                                         "hostNetwork",
                                         "topologySpreadConstraints"};
    json_t *labels = json_copy(RW_AT(pod, "metadata", "labels"));
    if (!is_social(pod)) {
        json_object_del(labels, RW_LABEL_JOB_NAME);
        json_object_del(labels, RW_LABEL_MPIJOB);
    }
    json_t *summary =
        json_pack("[s o? o O?]", RW_SPACE_OF(pod), labels, rw_amounts_of_pod(pod, "requests"),
                  RW_AT(rw_pod_main(pod), "ports"));
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        json_array_append(summary, RW_AT(pod, "spec", fields[i]) ?: json_null());
    RW_EACH_JSON (volume, RW_AT(pod, "spec", "volumes"))
        json_array_append(summary, RW_AT(volume, "persistentVolumeClaim"));
    return summary;
}

char *rw_rules_digest(const RwRules *rules)
{
    g_autoptr(json_t) all = json_pack("[i]", rules->count);
    RW_EACH_JSON (pod, rules->pods)
        json_array_append_new(all, summarise(pod));
    return rw_json_digest(all);
}

bool rw_pod_shuns(const json_t *pod, const json_t *other, const json_t *space)
{
    RW_EACH_JSON (term, rw_pod_terms(pod, "podAntiAffinity"))
        if (rw_match_term(term, pod, other, space))
            return true;
    return false;
}

bool rw_pods_repel(const json_t *pod, const json_t *other)
{
    return rw_pod_shuns(pod, other, NULL) || rw_pod_shuns(other, pod, NULL) ||
           rw_match_ports(pod, other);
}

/* A node's value of a term's topology key, or NULL. */
static const char *domain_of(const Survey *survey, const json_t *term, const char *node)
{
    return json_string_value(RW_AT(g_hash_table_lookup(survey->around->nodes, node), "metadata",
                                   "labels", RW_TEXT_AT(term, "topologyKey")));
}

static bool means(const Survey *survey, json_t *term, const json_t *owner, const json_t *other)
{
    return other != NULL &&
           rw_match_term(term, owner, other,
                         g_hash_table_lookup(survey->around->spaces, RW_SPACE_OF(other)));
}

static GHashTable *domains_of_matches(const Survey *survey, json_t *term)
{
    GHashTable *domains = g_hash_table_new(g_str_hash, g_str_equal);
    RW_EACH (json_t, other, survey->around->pods) {
        if (!rw_pod_is_live(other) || !means(survey, term, survey->pod, other))
            continue;
        const char *domain = domain_of(survey, term, rw_pod_node(other));
        if (domain != NULL)
            g_hash_table_add(domains, (char *)domain);
    }
    return domains;
}

/* Closes the nodes that are in one of the domains or, with `inside` false, in none. */
static void close_nodes(const Survey *survey, const json_t *term, GHashTable *domains, bool inside)
{
    RW_EACH (RwNode, node, survey->among) {
        const char *domain = domain_of(survey, term, node->name);
        if ((domain != NULL && g_hash_table_contains(domains, domain)) == inside)
            survey->most[node->index] = 0;
    }
}

/* The first pod of a group that wants to stay together may go anywhere: we pick the domain. */
static void add_freest_domain(const Survey *survey, const json_t *term, GHashTable *domains)
{
    g_autoptr(json_t) cores = json_object();
    const char *best = NULL;
    RW_EACH (RwNode, node, survey->around->cluster->nodes) {
        const char *domain = domain_of(survey, term, node->name);
        if (domain == NULL || survey->most[node->index] == 0)
            continue;
        json_object_set_new(cores, domain,
                            json_integer(rw_amount(cores, domain) + node->free.cores));
        if (best == NULL || rw_amount(cores, domain) > rw_amount(cores, best))
            best = domain;
    }
    if (best != NULL)
        g_hash_table_add(domains, (char *)best);
}

static void apply_affinity(const Survey *survey, json_t *term)
{
    g_autoptr(GHashTable) domains = domains_of_matches(survey, term);
    if (g_hash_table_size(domains) == 0 && means(survey, term, survey->pod, survey->pod))
        add_freest_domain(survey, term, domains);
    if (g_hash_table_size(domains) > 0 ||
        !means(survey, term, survey->pod, survey->rules->companion))
        close_nodes(survey, term, domains, false);
}

/* Leaves room for one pod in each domain, on its freest node. */
static void keep_one_in_each(const Survey *survey, const json_t *term)
{
    g_autoptr(GHashTable) chosen = g_hash_table_new(g_str_hash, g_str_equal);
    RW_EACH (RwNode, node, survey->around->cluster->nodes) {
        const char *domain = domain_of(survey, term, node->name);
        if (domain == NULL || survey->most[node->index] == 0)
            continue;
        RwNode *rival = g_hash_table_lookup(chosen, domain);
        RwNode *winner = rival == NULL || node->free.cores > rival->free.cores ? node : rival;
        survey->most[(rival ?: node)->index] = survey->most[node->index] = 0;
        survey->most[winner->index] = 1;
        g_hash_table_insert(chosen, (char *)domain, winner);
    }
}

static void apply_anti_affinity(const Survey *survey, json_t *term)
{
    g_autoptr(GHashTable) domains = domains_of_matches(survey, term);
    close_nodes(survey, term, domains, true);
    if (means(survey, term, survey->pod, survey->pod))
        keep_one_in_each(survey, term);
}

static void avoid_shy_pod(const Survey *survey, const json_t *other)
{
    RW_EACH_JSON (term, rw_pod_terms(other, "podAntiAffinity")) {
        const char *domain = domain_of(survey, term, rw_pod_node(other));
        if (domain == NULL || !means(survey, term, other, survey->pod))
            continue;
        g_autoptr(GHashTable) domains = g_hash_table_new(g_str_hash, g_str_equal);
        g_hash_table_add(domains, (char *)domain);
        close_nodes(survey, term, domains, true);
    }
}

static void limit_each_node(const Survey *survey, uint32_t limit)
{
    for (guint i = 0; i < survey->around->cluster->nodes->len; i++)
        survey->most[i] = MIN(survey->most[i], limit);
}

static void avoid_taken_ports(const Survey *survey)
{
    limit_each_node(survey, 1);
    RW_EACH (json_t, other, survey->around->pods) {
        const RwNode *node = rw_cluster_find(survey->around->cluster, rw_pod_node(other));
        if (node != NULL && rw_pod_is_live(other) && rw_match_ports(survey->pod, other))
            survey->most[node->index] = 0;
    }
}

/* To kube-scheduler a pod that may go to one node only is always evenly spread. */
static void apply_spread(const Survey *survey, const json_t *constraint)
{
    uint32_t open = 0, count = survey->rules->count;
    for (guint i = 0; i < survey->around->cluster->nodes->len; i++)
        open += survey->most[i] > 0;
    if (open > 0 && count > 0 &&
        g_str_equal(RW_TEXT_AT(constraint, "topologyKey"), RW_LABEL_HOSTNAME) &&
        g_str_equal(RW_TEXT_AT(constraint, "whenUnsatisfiable"), "DoNotSchedule"))
        limit_each_node(survey, (count - 1) / open + (uint32_t)rw_amount(constraint, "maxSkew"));
}

static void survey_pod(const Survey *survey)
{
    const json_t *pod = survey->pod;
    RW_EACH (RwNode, node, survey->among)
        if (!rw_match_node(pod, g_hash_table_lookup(survey->around->nodes, node->name)))
            survey->most[node->index] = 0;
    RW_EACH (json_t, other, survey->around->shy)
        avoid_shy_pod(survey, other);
    if (rw_match_ports(pod, pod))
        avoid_taken_ports(survey);
    /* Each worker's sshd listens on the same port, declared or not. */
    if (json_is_true(RW_AT(pod, "spec", "hostNetwork")))
        limit_each_node(survey, 1);
    RW_EACH_JSON (term, rw_pod_terms(pod, "podAffinity"))
        apply_affinity(survey, term);
    RW_EACH_JSON (term, rw_pod_terms(pod, "podAntiAffinity"))
        apply_anti_affinity(survey, term);
    RW_EACH_JSON (constraint, RW_AT(pod, "spec", "topologySpreadConstraints"))
        apply_spread(survey, constraint);
}

uint32_t *rw_welcome(const RwRules *rules, const RwNeighbourhood *around)
{
    uint32_t *most = g_new0(uint32_t, around->cluster->nodes->len);
    const GPtrArray *among = around->among ?: around->cluster->nodes;
    RW_EACH (RwNode, node, among)
        most[node->index] = UINT32_MAX;
    RW_EACH_JSON (pod, rules->pods)
        survey_pod(&(Survey){rules, around, pod, most, among});
    return most;
}
