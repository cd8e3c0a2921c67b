#include "coordinator/kube/shortfall.h"

#include "coordinator/core/pods/pods.h"
#include "coordinator/kube/amounts.h"
#include "coordinator/kube/writes.h"

enum {
    /* Nodes are not worth buying for a gap that closes as a pod ends or an agent restarts. */
    UNFIT_SECONDS = 5,
    MAX_STAND_INS = 256, /* for one job */
    MAX_IN_ALL = 1000,
};

static void exclude_nodes(json_t *pod, const GPtrArray *nodes)
{
    json_t *hosts = json_array();
    RW_EACH (json_t, node, nodes)
        json_array_append(hosts, RW_AT(node, "metadata", "labels", RW_LABEL_HOSTNAME));
    rw_pod_require(
        pod, "matchExpressions",
        json_pack("{ss ss so}", "key", RW_LABEL_HOSTNAME, "operator", "NotIn", "values", hosts));
}

static void keep_apart(json_t *pod, const char *tag)
{
    json_object_set_new(RW_AT(pod, "spec", "affinity"), "podAntiAffinity",
                        json_pack("{s[{ss s{s{ss}}}]}", RW_REQUIRED, "topologyKey",
                                  RW_LABEL_HOSTNAME, "labelSelector", "matchLabels",
                                  RW_LABEL_DEMAND, tag));
}

static json_t *make_container(const json_t *own, json_t *amounts)
{
    json_t *quantities = json_object();
    RW_EACH_KEY (name, amounts)
        if (!g_str_equal(name, "pods") && rw_amount(amounts, name) > 0)
            json_object_set_new(quantities, name, rw_amount_format(name, rw_amount(amounts, name)));
    return json_pack("{ss sO s[ss] sO* s{so}}", "name", "stand-in", "image", RW_AT(own, "image"),
                     "command", "rankwise", "--version", "securityContext",
                     RW_AT(own, "securityContext"), "resources", "limits", quantities);
}

json_t *rw_shortfall_stand_in(const json_t *model, json_t *amounts, const json_t *self,
                              const GPtrArray *nodes, const char *tag)
{
    const json_t *own = RW_AT(self, "spec"), *wanted = RW_AT(model, "spec");
    json_t *pod =
        json_pack("{s{ss s[{ss ss ss ss}]} s{s[o] ss sb si sO* sO* sO* sO* s{so*}}}", "metadata",
                  "namespace", RW_SPACE_OF(self), "ownerReferences", "apiVersion", "v1", "kind",
                  "Pod", "name", RW_NAME_OF(self), "uid", RW_UID_OF(self), "spec", "containers",
                  make_container(rw_pod_main(self), amounts), "restartPolicy", "Never",
                  "automountServiceAccountToken", false, "terminationGracePeriodSeconds", 0,
                  "securityContext", RW_AT(own, "securityContext"), "imagePullSecrets",
                  RW_AT(own, "imagePullSecrets"), "nodeSelector", RW_AT(wanted, "nodeSelector"),
                  "tolerations", RW_AT(wanted, "tolerations"), "affinity", "nodeAffinity",
                  json_deep_copy(RW_AT(wanted, "affinity", "nodeAffinity")));
    rw_object_mark(pod, "labels", RW_LABEL_DEMAND, tag);
    exclude_nodes(pod, nodes);
    if (rw_pods_repel(model, model) || json_is_true(RW_AT(wanted, "hostNetwork")))
        keep_apart(pod, tag);
    return pod;
}

static char *tag_of(const RwWork *work)
{
    g_autoptr(json_t) id = json_string(work->id);
    return rw_json_digest(id);
}

/* Deletes the work's stand-ins, but for those whose names start with `kept`, which may be NULL. */
static void prune(RwWork *work, const char *kept)
{
    g_autofree char *tag = tag_of(work);
    g_autoptr(GPtrArray) pods = rw_mirror_stand_ins(work->desk->mirror, tag);
    RW_EACH (json_t, pod, pods)
        if (g_str_equal(RW_SPACE_OF(pod), rw_kube_namespace(work->desk->kube)) &&
            (kept == NULL || !g_str_has_prefix(RW_NAME_OF(pod), kept)))
            rw_work_delete(work, RW_PODS, pod);
}

void rw_shortfall_withdraw(RwWork *work)
{
    work->unfit_time = 0;
    prune(work, NULL);
}

/* A name tells how many there are, so those that have ended are made anew only once that changes:
 * nodes that come and do not help are not asked for again and again. */
static void keep_stand_ins(RwWork *work, const json_t *model, uint32_t count)
{
    const RwMirror *mirror = work->desk->mirror;
    const char *space = rw_kube_namespace(work->desk->kube);
    const json_t *self = rw_mirror_get(mirror, RW_MIRROR_PODS, space, g_getenv("POD_NAME") ?: "");
    g_autofree char *tag = tag_of(work), *job = g_strdup_printf("%s/%s", work->space, work->name);
    g_autofree char *prefix =
        g_strdup_printf("rankwise-demand-%s-%s-%u-", work->job->record->id,
                        rw_pod_is_launcher(model) ? "launcher" : "worker", count);
    g_autoptr(json_t) pod = NULL;
    prune(work, prefix);
    if (rw_mirror_count_stand_ins(mirror) + g_hash_table_size(work->desk->writes) >= MAX_IN_ALL)
        return;
    for (uint32_t i = 0; self != NULL && i < count; i++) {
        g_autofree char *name = g_strdup_printf("%s%u", prefix, i);
        if (rw_mirror_get(mirror, RW_MIRROR_PODS, space, name) != NULL)
            continue;
        if (pod == NULL) {
            g_autoptr(GPtrArray) nodes = rw_mirror_list(mirror, RW_MIRROR_NODES);
            g_autoptr(json_t) amounts = rw_amounts_of_pod(model, "requests");
            pod = rw_shortfall_stand_in(model, amounts, self, nodes, tag);
            rw_object_mark(pod, "annotations", RW_PREFIX "stands-in-for", job);
        }
        json_object_set_new(RW_AT(pod, "metadata"), "name", json_string(name));
        rw_work_create(work, RW_PODS, pod);
    }
}

void rw_shortfall_show(RwWork *work, const RwShape *shape)
{
    const RwJob *job = work->job;
    const Rw__Request *request = rw_job_request(job);
    const RwCluster *cluster = work->desk->cluster;
    rw_pods_seat_launcher(job, cluster);
    uint32_t missing = rw_pods_lacking(job, cluster) / (request->pods->ranks_per_worker ?: 1);
    if (!rw_job_is_in_line(job) || !rw_pods_are_stuck(job, cluster))
        rw_shortfall_withdraw(work);
    else if (rw_work_has_waited(work, &work->unfit_time, UNFIT_SECONDS))
        keep_stand_ins(work, missing > 0 ? shape->worker ?: shape->launcher : shape->launcher,
                       CLAMP(missing, 1, MAX_STAND_INS));
}
