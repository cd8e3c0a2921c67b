#include "coordinator/kube/trim.h"

#include "coordinator/kube/common_parts.h"

#define KEEP(object, ...) keep(object, (const char *const[]){__VA_ARGS__, NULL})

static void keep(json_t *object, const char *const *keys)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe (object, next, key, value)
        if (!g_strv_contains(keys, key))
            json_object_del(object, key);
}

static void trim_containers(json_t *containers, json_t *statuses)
{
    RW_EACH_JSON (container, containers)
        KEEP(container, "name", "image", "resources", "ports", "restartPolicy", "securityContext");
    RW_EACH_JSON (status, statuses)
        KEEP(status, "name", "resources", "allocatedResources");
}

/* Another tenant's pod matters for the room that it takes. The coordinator's own is also the model
 * for stand-ins. */
static void trim_tenant(json_t *pod)
{
    json_t *spec = RW_AT(pod, "spec"), *status = RW_AT(pod, "status");
    json_object_del(RW_AT(pod, "metadata"), "annotations");
    KEEP(spec, "nodeName", "containers", "initContainers", "resources", "overhead", "affinity",
         "securityContext", "imagePullSecrets");
    KEEP(status, "phase", "containerStatuses", "initContainerStatuses", "conditions");
    if (rw_object_condition(pod, "PodResizePending", true) == NULL)
        json_object_del(status, "conditions");
    trim_containers(RW_AT(spec, "containers"), RW_AT(status, "containerStatuses"));
    trim_containers(RW_AT(spec, "initContainers"), RW_AT(status, "initContainerStatuses"));
}

static void trim_pod(json_t *pod)
{
    g_autofree char *work = rw_work_id_of(RW_MIRROR_PODS, pod);
    if (work == NULL)
        trim_tenant(pod);
    rw_share_common_parts(pod);
}

static void trim_node(json_t *node)
{
    json_object_del(RW_AT(node, "metadata"), "annotations");
    KEEP(RW_AT(node, "status"), "capacity", "allocatable", "conditions", "nodeInfo");
    KEEP(RW_AT(node, "status", "nodeInfo"), "bootID");
    rw_share_common_parts(node);
}

static void trim_job(json_t *job)
{
    json_object_del(RW_AT(job, "metadata"), "annotations");
    json_object_del(RW_AT(job, "spec", "template"), "spec");
    rw_share_common_parts(job);
}

RwKubeTrim rw_trim_for(RwMirrorKind kind)
{
    static const RwKubeTrim trims[RW_MIRROR_KINDS] = {
        [RW_MIRROR_NODES] = trim_node,
        [RW_MIRROR_PODS] = trim_pod,
        [RW_MIRROR_JOBS] = trim_job,
    };
    return trims[kind] ?: rw_share_common_parts;
}
