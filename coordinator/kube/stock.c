#include "coordinator/kube/stock.h"

#include "coordinator/kube/amounts.h"
#include "coordinator/kube/seats.h"

struct RwStock {
    RwCore *core;
    RwCluster *cluster;
    const RwMirror *mirror;
    json_t *names;           /* of the resources that jobs have asked for, as keys */
    GHashTable *stale_nodes; /* a set of RwNode */
    GHashTable *interests;   /* rules -> RwInterest */
    json_t *changed_nodes;   /* names, as keys: interests have not heard of these yet */
    bool pods_changed;
};

struct RwInterest {
    RwStock *stock;
    char *digest;
    RwRules rules;
    json_t *shunned; /* a node's name -> until when */
    bool stale, social, spread;
};

RwStock *rw_stock_new(RwCore *core, const RwMirror *mirror)
{
    RwStock *stock = g_new(RwStock, 1);
    *stock = (RwStock){
        core,          rw_core_cluster(core),        mirror,
        json_object(), g_hash_table_new(NULL, NULL), g_hash_table_new(g_str_hash, g_str_equal),
        json_object()};
    return stock;
}

void rw_stock_free(RwStock *stock)
{
    json_decref(stock->names);
    json_decref(stock->changed_nodes);
    g_hash_table_unref(stock->stale_nodes);
    g_hash_table_unref(stock->interests);
    g_free(stock);
}

static void mark_node(RwStock *stock, const char *name)
{
    RwNode *node = rw_cluster_find(stock->cluster, name);
    if (node != NULL)
        g_hash_table_add(stock->stale_nodes, node);
}

#define SAME_AT(first, second, ...)                                                                \
    rw_json_same(RW_AT(first, __VA_ARGS__), RW_AT(second, __VA_ARGS__))

static bool hold_the_same(const json_t *before, const json_t *after)
{
    g_autoptr(json_t) old = rw_amounts_of_pod(before, "requests");
    g_autoptr(json_t) new = rw_amounts_of_pod(after, "requests");
    return json_equal(old, new);
}

/* Most updates of a pod are to its status, and tell us nothing. */
static bool same_pod(const json_t *before, const json_t *after)
{
    return SAME_AT(before, after, "spec") && SAME_AT(before, after, "metadata", "labels") &&
           hold_the_same(before, after) && rw_pod_is_live(before) == rw_pod_is_live(after) &&
           SAME_AT(rw_pod_main_status(before), rw_pod_main_status(after), "containerID");
}

static bool same_node(const json_t *before, const json_t *after)
{
    return SAME_AT(before, after, "spec") && SAME_AT(before, after, "metadata", "labels") &&
           SAME_AT(before, after, "status", "allocatable") &&
           rw_node_object_is_ready(before) == rw_node_object_is_ready(after);
}

static void mark_if_shunned(gpointer digest G_GNUC_UNUSED, gpointer value, gpointer shy)
{
    RwInterest *interest = value;
    RW_EACH_JSON (pod, interest->rules.pods) {
        const json_t *space =
            rw_mirror_get(interest->stock->mirror, RW_MIRROR_SPACES, NULL, RW_SPACE_OF(pod));
        interest->stale = interest->stale || rw_pod_shuns(shy, pod, space);
    }
}

static void notice_shyness(const RwStock *stock, const json_t *pod)
{
    if (rw_pod_terms(pod, "podAntiAffinity") != NULL)
        g_hash_table_foreach(stock->interests, mark_if_shunned, (gpointer)pod);
}

/* A pod's anti-affinity may go by the labels of other pods' namespaces. */
static void mark_if_in_space(gpointer digest G_GNUC_UNUSED, gpointer value, gpointer name)
{
    RwInterest *interest = value;
    interest->stale |= g_str_equal(RW_SPACE_OF(json_array_get(interest->rules.pods, 0)), name);
}

void rw_stock_notice(RwStock *stock, RwMirrorKind kind, const json_t *before, const json_t *after)
{
    const json_t *object = after ?: before;
    if (kind == RW_MIRROR_PODS && !same_pod(before, after)) {
        mark_node(stock, rw_pod_node(object));
        stock->pods_changed = true;
        notice_shyness(stock, before);
        notice_shyness(stock, after);
    } else if (kind == RW_MIRROR_NODES && !same_node(before, after)) {
        mark_node(stock, RW_NAME_OF(object));
        json_object_set(stock->changed_nodes, RW_NAME_OF(object), json_true());
    } else if (kind == RW_MIRROR_SPACES) {
        stock->pods_changed = true;
        g_hash_table_foreach(stock->interests, mark_if_in_space, (gpointer)RW_NAME_OF(object));
    }
}

void rw_stock_notice_join(RwStock *stock, const RwNode *node)
{
    mark_node(stock, node->name);
    json_object_set(stock->changed_nodes, node->name, json_true());
}

void rw_stock_notice_job(RwStock *stock, const RwJob *job)
{
    RW_EACH_FIELD (Rw__Share, share, rw_job_allocation(job), shares)
        mark_node(stock, share->node);
}

/* A job's key starts with the ID of its MPIJob or gang. */
static bool is_part_of(const json_t *pod, const RwJob *job)
{
    g_autofree char *id = rw_work_id_of(RW_MIRROR_PODS, pod);
    const char *key = job->record->key;
    return id != NULL && g_str_has_prefix(key, id) && key[strlen(id)] == '/';
}

/* Whether an allocation accounts for the pod. */
static bool is_ours(const json_t *pod, const RwNode *node)
{
    RW_EACH (RwJob, job, node->jobs)
        if (is_part_of(pod, job))
            return rw_seat_of_pod(job, pod).share != NULL ||
                   (rw_pod_is_launcher(pod) && rw_job_share_on(job, node->name)->launcher);
    return false;
}

/* Until it is bound, a pod is on a node only by an annotation, which anybody can write. */
static bool is_bound(const json_t *pod)
{
    return RW_AT(pod, "spec", "nodeName") != NULL;
}

static const char *interned_label(const json_t *node, const char *key)
{
    return g_intern_string(json_string_value(RW_AT(node, "metadata", "labels", key)));
}

static void refresh_node(gpointer key, gpointer value G_GNUC_UNUSED, gpointer data)
{
    RwNode *node = key;
    RwStock *stock = data;
    const json_t *object = rw_mirror_get(stock->mirror, RW_MIRROR_NODES, NULL, node->name);
    g_autoptr(json_t) left = rw_amounts_parse(RW_AT(object, "status", "allocatable"));
    g_autoptr(GPtrArray) pods = rw_mirror_pods_on(stock->mirror, node->name);
    RW_EACH (json_t, pod, pods) {
        g_autoptr(json_t) taken =
            !is_bound(pod) || is_ours(pod, node) ? NULL : rw_amounts_of_pod(pod, "requests");
        rw_amounts_add(left, taken, -1);
    }
    RW_EACH_KEY (name, stock->names)
        if ((rw_amount(left, name) > 0 || rw_node_find_offer(node, name) >= 0) &&
            !rw_node_offer(node, name, rw_amount(left, name)))
            g_warning("node %s: cannot offer %s beside %d other resources", node->name, name,
                      RW_MAX_NAMED);

    node->zone = interned_label(object, "topology.kubernetes.io/zone") ?: node->zone;
    node->network_switch = interned_label(object, RW_PREFIX "switch");
    if (node->jobs->len > 0)
        rw_core_touch_node(stock->core, node);
}

static GHashTable *index_by_name(const RwMirror *mirror, RwMirrorKind kind)
{
    GHashTable *table = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) objects = rw_mirror_list(mirror, kind);
    RW_EACH (json_t, object, objects)
        g_hash_table_insert(table, (char *)RW_NAME_OF(object), object);
    return table;
}

static void refresh_interest(RwInterest *interest, const RwNeighbourhood *around)
{
    g_autofree uint32_t *most = rw_welcome(&interest->rules, around);
    RW_EACH (RwNode, node, around->among)
        rw_welcomes_set(node->welcomes, interest->digest, node->index,
                        RW_AT(interest->shunned, node->name) ? 0 : most[node->index]);
    interest->stale = false;
}

static void index_node(GHashTable *nodes, const RwMirror *mirror, const char *name)
{
    g_hash_table_insert(nodes, (char *)name, rw_mirror_get(mirror, RW_MIRROR_NODES, NULL, name));
}

/* For the nodes of `among`, which must be all if any interest is social or spread. */
static void refresh_interests(RwStock *stock, const GPtrArray *interests, const GPtrArray *among)
{
    if (interests->len == 0)
        return;
    g_autoptr(GHashTable) spaces = index_by_name(stock->mirror, RW_MIRROR_SPACES);
    g_autoptr(GPtrArray) shy = rw_mirror_shy_pods(stock->mirror);
    g_autoptr(GPtrArray) pods = NULL;
    g_autoptr(GHashTable) nodes = among == stock->cluster->nodes
                                      ? index_by_name(stock->mirror, RW_MIRROR_NODES)
                                      : g_hash_table_new(g_str_hash, g_str_equal);
    RW_EACH (RwNode, node, among)
        index_node(nodes, stock->mirror, node->name);
    RW_EACH (json_t, pod, shy)
        index_node(nodes, stock->mirror, rw_pod_node(pod));
    RW_EACH (RwInterest, interest, interests) {
        if (pods == NULL && interest->social)
            pods = rw_mirror_list(stock->mirror, RW_MIRROR_PODS);
        refresh_interest(interest,
                         &(RwNeighbourhood){stock->cluster, nodes, spaces, pods, shy, among});
    }
}

static GPtrArray *take_changed_nodes(RwStock *stock)
{
    GPtrArray *nodes = g_ptr_array_new();
    RW_EACH_KEY (name, stock->changed_nodes)
        if (rw_cluster_find(stock->cluster, name) != NULL)
            g_ptr_array_add(nodes, rw_cluster_find(stock->cluster, name));
    json_object_clear(stock->changed_nodes);
    return nodes;
}

static bool forgive(RwInterest *interest, double now)
{
    size_t before = json_object_size(interest->shunned);
    g_autoptr(json_t) all = before > 0 ? json_copy(interest->shunned) : NULL;
    RW_EACH_KEY (node, all)
        if (json_number_value(RW_AT(all, node)) <= now)
            json_object_del(interest->shunned, node);
    return json_object_size(interest->shunned) < before;
}

static bool any_may_grow(const RwCluster *cluster)
{
    RW_EACH (RwJob, job, cluster->holders)
        if (rw_job_request(job)->resizable != RW__REQUEST__RESIZABLE__NO)
            return true;
    return false;
}

/* Only jobs that wait or may grow read what nodes welcome. */
static bool flush_interests(RwStock *stock, double now)
{
    if (!rw_core_has_queue(stock->core) && !any_may_grow(stock->cluster))
        return false;
    bool nodes_changed = json_object_size(stock->changed_nodes) > 0;
    g_autoptr(GPtrArray) changed = take_changed_nodes(stock);
    g_autoptr(GPtrArray) wholly = g_ptr_array_new();
    g_autoptr(GPtrArray) partly = g_ptr_array_new();
    g_autoptr(GList) all = g_hash_table_get_values(stock->interests);
    for (const GList *item = all; item != NULL; item = item->next) {
        RwInterest *interest = item->data;
        if (forgive(interest, now) || interest->stale ||
            (stock->pods_changed && interest->social) ||
            (nodes_changed && (interest->social || interest->spread)))
            g_ptr_array_add(wholly, interest);
        else if (changed->len > 0)
            g_ptr_array_add(partly, interest);
    }
    stock->pods_changed = false;
    refresh_interests(stock, wholly, stock->cluster->nodes);
    refresh_interests(stock, partly, changed);
    return wholly->len + partly->len > 0;
}

bool rw_stock_flush(RwStock *stock, double now)
{
    bool changed = g_hash_table_size(stock->stale_nodes) > 0;
    g_hash_table_foreach(stock->stale_nodes, refresh_node, stock);
    g_hash_table_remove_all(stock->stale_nodes);
    return flush_interests(stock, now) || changed;
}

static void learn_names(RwStock *stock, const Rw__Pods__Kind *kind)
{
    RW_EACH_FIELD (Rw__Resource, resource, kind, resources) {
        if (RW_AT(stock->names, resource->name) != NULL)
            continue;
        json_object_set(stock->names, resource->name, json_true());
        RW_EACH (RwNode, node, stock->cluster->nodes)
            g_hash_table_add(stock->stale_nodes, node);
    }
}

RwInterest *rw_stock_follow(RwStock *stock, const Rw__Pods__Kind *kind, const RwRules *rules)
{
    RwInterest *interest = g_hash_table_lookup(stock->interests, kind->rules);
    if (interest != NULL)
        return g_rc_box_acquire(interest);
    interest = g_rc_box_new(RwInterest);
    *interest = (RwInterest){stock,
                             g_strdup(kind->rules),
                             *rules,
                             json_object(),
                             true,
                             rw_rules_are_social(rules),
                             rw_rules_are_spread(rules)};
    json_incref(rules->pods);
    json_incref(rules->companion);
    g_hash_table_insert(stock->interests, interest->digest, interest);
    learn_names(stock, kind);
    return interest;
}

static void clear_interest(gpointer data)
{
    RwInterest *interest = data;
    rw_welcomes_forget_rules(interest->stock->cluster->welcomes, interest->digest);
    g_hash_table_remove(interest->stock->interests, interest->digest);
    json_decref(interest->rules.pods);
    json_decref(interest->rules.companion);
    json_decref(interest->shunned);
    g_free(interest->digest);
}

void rw_interest_release(RwInterest *interest)
{
    g_rc_box_release_full(interest, clear_interest);
}

void rw_interest_shun(RwInterest *interest, const char *node, double until)
{
    json_object_set_new(interest->shunned, node, json_real(until));
    interest->stale = true;
}

uint32_t rw_stock_threads(const RwStock *stock, const json_t *pod)
{
    uint32_t threads = 0;
    RW_EACH (RwNode, node, stock->cluster->nodes)
        if (node->threads_per_core > threads &&
            rw_match_node(pod, rw_mirror_get(stock->mirror, RW_MIRROR_NODES, NULL, node->name)))
            threads = node->threads_per_core;
    return threads;
}

static bool has_sidecars(const json_t *pod)
{
    RW_EACH_JSON (container, RW_AT(pod, "spec", "initContainers"))
        if (rw_container_is_sidecar(container))
            return true;
    return json_array_size(RW_AT(pod, "spec", "containers")) > 1;
}

/* The seat of a pod that has cores of its own in this job. */
static RwSeat pinned_seat(const json_t *pod, const RwJob *job)
{
    RwSeat seat = is_part_of(pod, job) ? rw_seat_of_pod(job, pod) : (RwSeat){0};
    return seat.share != NULL && seat.share->cores > 0 ? seat : (RwSeat){0};
}

void rw_stock_list_pods(const RwStock *stock, const RwJob *job, const char *node, Rw__Task *task)
{
    g_autoptr(GPtrArray) pods = rw_mirror_pods_on(stock->mirror, node);
    RW_EACH (json_t, pod, pods) {
        RwSeat seat = pinned_seat(pod, job);
        if (seat.share == NULL)
            continue;
        Rw__Task__Pod *pinned = RW_NEW(task__pod);
        rw_set_string(&pinned->uid, RW_UID_OF(pod));
        rw_take_string(&pinned->cpus, rw_seat_cpus(&seat));
        if (seat.share->confined)
            rw_take_string(&pinned->mems, rw_seat_mems(&seat));
        pinned->exclusive = true;
        if (has_sidecars(pod)) {
            rw_set_string(&pinned->container, RW_TEXT_AT(rw_pod_main(pod), "name"));
            rw_set_string(&pinned->container_id,
                          RW_TEXT_AT(rw_pod_main_status(pod), "containerID"));
        }
        RW_APPEND(task, pods, pinned);
    }
}

static int64_t shared_cpu_of(const json_t *pod, const RwNode *node)
{
    g_autoptr(json_t) all = rw_amounts_of_pod(pod, "requests");
    g_autoptr(json_t) main = rw_amounts_held(pod, rw_pod_main(pod), "requests");
    RW_EACH (RwJob, job, node->jobs)
        if (pinned_seat(pod, job).share != NULL)
            return rw_amount(all, "cpu") - rw_amount(main, "cpu");
    return rw_amount(all, "cpu");
}

double rw_stock_shared_threads(const RwStock *stock, const RwNode *node)
{
    const json_t *status =
        RW_AT(rw_mirror_get(stock->mirror, RW_MIRROR_NODES, NULL, node->name), "status");
    int64_t cpu = rw_amount_parse("cpu", RW_AT(status, "capacity", "cpu")) -
                  rw_amount_parse("cpu", RW_AT(status, "allocatable", "cpu"));
    g_autoptr(GPtrArray) pods = rw_mirror_pods_on(stock->mirror, node->name);
    RW_EACH (json_t, pod, pods)
        cpu += is_bound(pod) ? shared_cpu_of(pod, node) : 0;
    return (double)cpu / 1000;
}
