#include "coordinator/kube/wiring.h"

#include "common/handshake.h"
#include "common/steward.h"
#include "coordinator/kube/amounts.h"

#define ROOT_SSH "/root/.ssh"
#define SSH_ARGUMENTS "-o ConnectionAttempts=10"

static const int64_t SHM_PER_RANK = 256 << 20, LEAST_SHM = 1 << 30;

static void offer_variable(json_t *pod, const char *name, const char *value)
{
    rw_pod_offer_variable(pod, json_pack("{ss ss}", "name", name, "value", value));
}

/* Takes the source. */
static void mount(json_t *pod, const char *name, const char *path, const char *type, json_t *source)
{
    json_array_append_new(rw_json_array_in(RW_AT(pod, "spec"), "volumes"),
                          json_pack("{ss so}", "name", name, type, source));
    json_array_append_new(rw_json_array_in(rw_pod_main(pod), "volumeMounts"),
                          json_pack("{ss ss}", "name", name, "mountPath", path));
}

/* ssh refuses a key of its user's that others may read; any other user must be able to read it. */
static void mount_keys(json_t *pod, const RwSpec *spec)
{
    const char *given = RW_TEXT_AT(spec->object, "spec", "sshAuthMountPath");
    const char *path = *given != '\0' ? given : ROOT_SSH;
    json_t *mode = g_str_equal(path, ROOT_SSH) ? json_integer(0600) : NULL;
    mount(pod, "ssh-auth", path, "secret",
          json_pack("{so so* s[{ssss}{ssss}{ssss}]}", "secretName",
                    json_sprintf("%s-ssh", spec->name), "defaultMode", mode, "items", "key",
                    "ssh-privatekey", "path", "id_rsa", "key", "ssh-publickey", "path",
                    "id_rsa.pub", "key", "ssh-publickey", "path", "authorized_keys"));
}

/* A container's own has 64 MB, on which MPI crashes. */
static void mount_shm(json_t *pod, const RwSpec *spec, uint32_t ranks)
{
    json_t *mounts = RW_AT(rw_pod_main(pod), "volumeMounts");
    if (rw_json_find(mounts, "mountPath", "/dev/shm") != NULL ||
        rw_json_find(mounts, "mountPath", "/dev/shm/") != NULL ||
        json_is_true(RW_AT(pod, "spec", "hostIPC")))
        return;
    g_autoptr(json_t) limits = rw_amounts_of_container(rw_pod_main(pod), "limits");
    int64_t size = (int64_t)spec->shm_bytes
                       ?: rw_amount(limits, "memory") ?: MAX(LEAST_SHM, ranks * SHM_PER_RANK);
    mount(pod, "rankwise-shm", "/dev/shm", "emptyDir",
          json_pack("{ss so}", "medium", "Memory", "sizeLimit", rw_amount_format("memory", size)));
}

void rw_wire_worker(json_t *pod, const RwSpec *spec, uint32_t ranks)
{
    json_t *main = rw_pod_main(pod);
    if (json_array_size(RW_AT(main, "command")) + json_array_size(RW_AT(main, "args")) == 0)
        json_object_set_new(main, "command", json_pack("[ss]", "/usr/sbin/sshd", "-De"));
    offer_variable(pod, "K_MPI_JOB_ROLE", "worker");
    mount_keys(pod, spec);
    mount_shm(pod, spec, ranks);
}

/* Open MPI 4 reads the OMPI_ names and Open MPI 5 the PRTE_ ones. */
static void offer_mpi_variables(json_t *pod, const RwSpec *spec)
{
    static const struct {
        const char *implementation, *name;
        const char *value; /* NULL for the slots of each host, where all have as many */
    } variables[] = {
        {"OpenMPI", "OMPI_MCA_orte_keep_fqdn_hostnames", "true"},
        {"OpenMPI", "OMPI_MCA_orte_default_hostfile", RW_HOSTFILE},
        {"OpenMPI", "OMPI_MCA_plm_rsh_args", SSH_ARGUMENTS},
        {"OpenMPI", "OMPI_MCA_orte_set_default_slots", NULL},
        /* With whole names, a launcher that is a worker would not know its own, and ssh to it. */
        {"OpenMPI", "PRTE_MCA_prte_keep_fqdn_hostnames", "false"},
        {"OpenMPI", "PRTE_MCA_prte_default_hostfile", RW_HOSTFILE},
        {"OpenMPI", "PRTE_MCA_plm_ssh_args", SSH_ARGUMENTS},
        {"OpenMPI", "PRTE_MCA_prte_set_default_slots", NULL},
        {"OpenMPI", "PRTE_MCA_prte_hetero_nodes", "1"},
        {"Intel", "I_MPI_HYDRA_HOST_FILE", RW_HOSTFILE},
        {"Intel", "I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS", SSH_ARGUMENTS},
        {"Intel", "I_MPI_PERHOST", NULL},
        {"MPICH", "HYDRA_HOST_FILE", RW_HOSTFILE},
        {"MPICH", "HYDRA_LAUNCH_EXTRA_ARGS", SSH_ARGUMENTS},
    };
    g_autofree char *slots = spec->sized ? NULL : g_strdup_printf("%u", spec->slots);
    for (size_t i = 0; i < G_N_ELEMENTS(variables); i++) {
        const char *value = variables[i].value ?: slots;
        if (value != NULL && g_str_equal(variables[i].implementation, spec->implementation))
            offer_variable(pod, variables[i].name, value);
    }
}

void rw_wire_launcher(json_t *pod, const RwSpec *spec, uint32_t ranks, uint32_t total)
{
    g_autofree char *count = g_strdup_printf("%u", total);
    offer_variable(pod, "K_MPI_JOB_ROLE", "launcher");
    offer_mpi_variables(pod, spec);
    offer_variable(pod, "RANKWISE_RANKS", count);
    if (!spec->launcher_is_worker) {
        offer_variable(pod, "NVIDIA_VISIBLE_DEVICES", "");
        offer_variable(pod, "NVIDIA_DRIVER_CAPABILITIES", "");
    }
    mount_keys(pod, spec);
    mount(pod, "mpi-job-config", "/etc/mpi", "configMap",
          json_pack("{so s[{ss ss si}{ss ss si}]}", "name", json_sprintf("%s-config", spec->name),
                    "items", "key", "hostfile", "path", "hostfile", "mode", 0444, "key",
                    "discover_hosts.sh", "path", "discover_hosts.sh", "mode", 0555));
    mount_shm(pod, spec, ranks);
}

/* Other MPIs start ranks through the shim, which sets it. MPICH hands on the launcher's. */
void rw_wire_threads(json_t *pod, const RwSpec *spec, uint32_t cores_per_rank)
{
    g_autofree char *cores = g_strdup_printf("%u", cores_per_rank);
    if (g_str_equal(spec->implementation, "MPICH"))
        offer_variable(pod, "OMP_NUM_THREADS", cores);
}

void rw_wire_for_resizing(json_t *pod, const RwSpec *spec, bool has_saved)
{
    offer_variable(pod, RW_HANDSHAKE_VARIABLE, RW_STEWARD_FOLDER);
    offer_variable(pod, RW_STEWARD_PREFIX RW_HANDSHAKE_VARIABLE, RW_STEWARD_FOLDER);
    if (has_saved) {
        offer_variable(pod, RW_RESIZED_VARIABLE, "1");
        offer_variable(pod, RW_STEWARD_PREFIX RW_RESIZED_VARIABLE, "1");
    }
    if (spec->request->resizable != RW__REQUEST__RESIZABLE__MEMORY)
        return;
    /* Old and new ranks share cores, and the shim binds them. */
    offer_variable(pod, "OMPI_MCA_rmaps_base_oversubscribe", "1");
    offer_variable(pod, "OMPI_MCA_hwloc_base_binding_policy", "none");
    offer_variable(pod, "OMPI_MCA_mpi_yield_when_idle", "1");
}
