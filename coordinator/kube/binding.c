#include "coordinator/kube/binding.h"

#include "common/file.h"
#include "common/steward.h"
#include "coordinator/kube/pod.h"

#define VOLUME "rankwise"
#define FOLDER "/.rankwise"
#define SHIM FOLDER "/shim"
#define SSH FOLDER "/ssh"
#define MAP_ANNOTATION "rankwise.io/cores"
#define TOPOLOGY_ANNOTATION "rankwise.io/topology"

json_t *rw_binding_shim_new(const char *shim_path, GError **error)
{
    size_t size;
    g_autofree guchar *shim = (guchar *)rw_file_read(shim_path, &size, error);
    if (shim == NULL)
        return NULL;
    g_autofree char *digest = g_compute_checksum_for_data(G_CHECKSUM_SHA256, shim, size);
    g_autofree char *encoded = g_base64_encode(shim, size);
    return json_pack("{ss ss s{so s{ss}} sb s{ss}}", "apiVersion", "v1", "kind", "ConfigMap",
                     "metadata", "name", json_sprintf("rankwise-shim-%.12s", digest), "labels",
                     "app.kubernetes.io/managed-by", "rankwise", "immutable", true, "binaryData",
                     "shim", encoded);
}

static void append(json_t *object, const char *key, json_t *item)
{
    json_array_append_new(rw_json_array_in(object, key), item);
}

static RwCpuSet *cpus_of(const Rw__Binding *binding)
{
    return rw_cpuset_parse(binding->cpus, NULL) ?: rw_cpuset_new();
}

static void append_list(GString *text, const RwCpuSet *cpus, char separator)
{
    RW_EACH_BIT (cpu, cpus)
        g_string_append_printf(text, "%d%c", cpu, separator);
}

/* How many objects of a level hold `cpus`, if they all hold as many; else 0. */
static int count_even_parts(RwTopology *topology, int depth, const RwCpuSet *cpus)
{
    g_autoptr(RwCpuSet) part = rw_cpuset_new();
    int count = 0, size = 0;
    for (hwloc_obj_t object = NULL;
         (object = hwloc_get_next_obj_covering_cpuset_by_depth(topology, cpus, depth, object));
         count++) {
        hwloc_bitmap_and(part, object->cpuset, cpus);
        if (count > 0 && hwloc_bitmap_weight(part) != size)
            return 0;
        size = hwloc_bitmap_weight(part);
    }
    return count;
}

/* The pod's cores as an hwloc synthetic description, since hwloc often cannot see a container's
 * cpuset. That must be symmetric, so uneven levels are flattened; and where ranks share a core,
 * each thread passes for a core, or `--bind-to core` would find too few. */
static char *describe_topology(const RwPodPlan *plan)
{
    RwTopology *topology = plan->topology;
    g_autoptr(RwCpuSet) cpus = rw_cpuset_new();
    RW_EACH_FIELD (Rw__Binding, binding, plan, bindings) {
        g_autoptr(RwCpuSet) own = cpus_of(binding);
        hwloc_bitmap_or(cpus, cpus, own);
    }
    int threads = hwloc_bitmap_weight(cpus);
    int cores = count_even_parts(topology, rw_topology_core_depth(topology), cpus);
    cores = cores >= (int)plan->n_bindings ? cores : threads;
    int depth = hwloc_get_type_or_above_depth(topology, HWLOC_OBJ_PACKAGE);
    int packages = MAX(count_even_parts(topology, depth, cpus), 1);

    GString *text = g_string_new(NULL);
    g_string_printf(text, "package:%d core:%d pu:%d(indexes=", packages, cores / packages,
                    threads / cores);
    for (hwloc_obj_t thread = NULL;
         (thread = hwloc_get_next_obj_inside_cpuset_by_type(topology, cpus, HWLOC_OBJ_PU, thread));)
        append_list(text, thread->cpuset, ',');
    text->str[text->len - 1] = ')';
    return g_string_free(text, FALSE);
}

void rw_binding_format_map(const RwPodPlan *plan, char ending, GString *text)
{
    RW_EACH_FIELD (Rw__Binding, binding, plan, bindings)
        g_string_append_printf(text, "%u %s %s%c", binding->rank, binding->cpus, binding->mems,
                               ending);
}

void rw_binding_annotate(json_t *pod, const RwPodPlan *plan)
{
    g_autoptr(GString) map = g_string_new(NULL);
    rw_binding_format_map(plan, '\n', map);
    g_autofree char *topology = plan->n_bindings > 0 ? describe_topology(plan) : NULL;
    json_t *annotations = rw_json_object_in(rw_json_object_in(pod, "metadata"), "annotations");
    json_object_set_new(annotations, MAP_ANNOTATION, json_string(map->str));
    json_object_set_new(annotations, TOPOLOGY_ANNOTATION, json_string(topology ?: ""));
}

static json_t *annotation_source(const char *annotation)
{
    return json_pack("{so}", "fieldPath", json_sprintf("metadata.annotations['%s']", annotation));
}

static json_t *annotation_file(const char *file, const char *annotation)
{
    return json_pack("{ss so}", "path", file, "fieldRef", annotation_source(annotation));
}

/* Hydra takes a path with no arguments for its ssh, so the shim goes by that name too. */
static json_t *make_volume(const RwJobBinding *job)
{
    json_t *programs =
        json_pack("{ss s[{ssss}{ssss}]}", "name", RW_TEXT_AT(job->shim, "metadata", "name"),
                  "items", "key", "shim", "path", "shim", "key", "shim", "path", "ssh");
    json_t *plan = json_pack(
        "{s[oooo]}", "items", annotation_file(RW_STEWARD_FILE, RW_OFFER_ANNOTATION),
        annotation_file("map", MAP_ANNOTATION), annotation_file("topology", TOPOLOGY_ANNOTATION),
        annotation_file("addresses", RW_ADDRESSES_ANNOTATION));
    return json_pack("{ss s{si s[{so}{so}]}}", "name", VOLUME, "projected", "defaultMode", 0555,
                     "sources", "configMap", programs, "downwardAPI", plan);
}

void rw_binding_add_to_worker(json_t *pod, const RwJobBinding *job, const RwPodPlan *plan)
{
    rw_binding_annotate(pod, plan);
    append(RW_AT(pod, "spec"), "volumes", make_volume(job));
    append(rw_pod_main(pod), "volumeMounts",
           json_pack("{ss ss sb}", "name", VOLUME, "mountPath", FOLDER, "readOnly", true));
}

static void offer_field(json_t *pod, const char *name, json_t *source)
{
    rw_pod_offer_variable(pod,
                          json_pack("{ss s{so}}", "name", name, "valueFrom", "fieldRef", source));
}

/* MPICH has no hook before a rank, and binds from the host file instead. Only the launcher
 * knows the workers' addresses, so no worker may start another. */
static void add_hooks(json_t *pod, const char *implementation)
{
    static const struct {
        const char *implementation, *name, *value;
    } hooks[] = {
        {"OpenMPI", "OMPI_MCA_orte_fork_agent", SHIM " rank"},
        {"OpenMPI", "OMPI_MCA_orte_launch_agent", SHIM " daemon orted"},
        {"OpenMPI", "PRTE_MCA_odls_base_exec_agent", SHIM " rank"},
        {"OpenMPI", "PRTE_MCA_prte_launch_agent", SHIM " daemon prted"},
        {"OpenMPI", "OMPI_MCA_plm_rsh_agent", SSH},
        {"OpenMPI", "PRTE_MCA_plm_ssh_agent", SSH},
        {"OpenMPI", "OMPI_MCA_plm_rsh_no_tree_spawn", "1"},
        {"OpenMPI", "PRTE_MCA_plm_ssh_no_tree_spawn", "1"},
        {"OpenMPI", "HWLOC_THISSYSTEM", "1"},
        {"MPICH", "HYDRA_LAUNCHER_EXEC", SSH},
        {"Intel", "I_MPI_HYDRA_BOOTSTRAP_EXEC", SSH},
        {"Intel", "I_MPI_HYDRA_BRANCH_COUNT", "0"},
        {"Intel", "I_MPI_GTOOL", SHIM " rank:all"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(hooks); i++)
        if (g_str_equal(hooks[i].implementation, implementation))
            rw_pod_offer_variable(
                pod, json_pack("{ss ss}", "name", hooks[i].name, "value", hooks[i].value));
}

/* A twin of the launcher, so that it has the same ssh and keys, and asks for no more room. */
static json_t *make_init_container(const json_t *launcher, json_t *command)
{
    static const char *const shared[] = {"image",        "imagePullPolicy", "env",      "envFrom",
                                         "volumeMounts", "securityContext", "resources"};
    json_t *twin = json_pack("{ss so}", "name", "rankwise-wait", "command", command);
    for (size_t i = 0; i < G_N_ELEMENTS(shared); i++)
        json_object_set(twin, shared[i], json_object_get(launcher, shared[i]));
    return twin;
}

/* An image's own entry point is unknown here, so it cannot be wrapped. */
static void hold_back(json_t *pod, const RwJobBinding *job)
{
    json_t *container = rw_pod_main(pod), *own = RW_AT(container, "command");
    json_t *command =
        json_pack("[ssos]", SHIM, "launch", json_sprintf("%u", job->start_seconds), job->hostfile);
    if (json_array_size(own) > 0) {
        json_array_extend(command, own);
        json_object_set_new(container, "command", command);
    } else {
        append(RW_AT(pod, "spec"), "initContainers", make_init_container(container, command));
    }
}

void rw_binding_add_to_launcher(json_t *pod, const RwJobBinding *job, const RwPodPlan *plan)
{
    rw_binding_add_to_worker(pod, job, plan);
    add_hooks(pod, job->implementation);
    offer_field(pod, "RANKWISE_POD_IP", json_pack("{ss}", "fieldPath", "status.podIP"));
    if (plan->n_bindings > 0 && g_str_equal(job->implementation, "OpenMPI"))
        offer_field(pod, "HWLOC_SYNTHETIC", annotation_source(TOPOLOGY_ANNOTATION));
    if (job->start_seconds > 0)
        hold_back(pod, job);
}

void rw_binding_add_steward(json_t *pod)
{
    json_t *command = RW_AT(rw_pod_main(pod), "command");
    json_array_insert_new(command, 0, json_string("steward"));
    json_array_insert_new(command, 0, json_string(SHIM));
}

char *rw_binding_host_suffix(const RwJobBinding *job, const RwPodPlan *plan)
{
    if (plan->n_bindings == 0 || !g_str_equal(job->implementation, "MPICH"))
        return g_strdup("");
    GString *suffix = g_string_new(" binding=user:");
    RW_EACH_FIELD (Rw__Binding, binding, plan, bindings) {
        g_autoptr(RwCpuSet) cpus = cpus_of(binding);
        append_list(suffix, cpus, '+');
        suffix->str[suffix->len - 1] = ',';
    }
    return g_string_free(g_string_truncate(suffix, suffix->len - 1), FALSE);
}
