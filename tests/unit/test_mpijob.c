/* Reading an MPIJob, and the objects that are made of it. */
#include "coordinator/kube/amounts.h"
#include "coordinator/kube/render.h"
#include "coordinator/kube/status.h"
#include "tests/unit/support/pods.h"

#define NOTES(notes) "{'metadata':{'annotations':{" notes "}}}"
#define SPEC(fields) "{'spec':{" fields "}}"
#define ROLE(role, fields) SPEC("'mpiReplicaSpecs':{'" role "':{" fields "}}")
#define WORKER(container) ROLE("Worker", "'template':{'spec':{'containers':[{" container "}]}}")

/* A plain job, with `change` merged into it. */
static RwSpec *spec_with(const char *change)
{
    g_autoptr(json_t) job = test_json(
        "{'metadata':{'name':'pi','namespace':'ns','uid':'u'},'spec':{'mpiReplicaSpecs':{"
        "'Launcher':{'template':{'spec':{'containers':[{'command':['mpirun']}]}}},"
        "'Worker':{'replicas':2,'template':{'spec':{'containers':[{'command':null}]}}}}}}");
    g_autoptr(json_t) changes = test_json("%s", change);
    json_object_update_recursive(job, changes);
    return rw_spec_new(job);
}

static void test_faults_name_the_field(void)
{
    static const char *const cases[][2] = {
        {SPEC("'slotsPerWorker':-1"), "spec.slotsPerWorker: must be"},
        {SPEC("'mpiImplementation':'MVAPICH'"), "spec.mpiImplementation: 'MVAPICH'"},
        {SPEC("'launcherCreationPolicy':'Later'"), "spec.launcherCreationPolicy:"},
        {SPEC("'runPolicy':{'cleanPodPolicy':'Some'}"), "spec.runPolicy.cleanPodPolicy:"},
        {SPEC("'runPolicy':{'backoffLimit':-1}"), "spec.runPolicy.backoffLimit:"},
        {SPEC("'mpiReplicaSpecs':null"), "spec.mpiReplicaSpecs.Launcher: required"},
        {ROLE("Workers", ""), "spec.mpiReplicaSpecs.Workers: not Launcher or Worker"},
        {ROLE("Launcher", "'replicas':2"), "spec.mpiReplicaSpecs.Launcher.replicas: must be 1"},
        {ROLE("Worker", "'replicas':0"), "spec.mpiReplicaSpecs.Worker.replicas:"},
        {ROLE("Worker", "'replicas':10001"), "spec.mpiReplicaSpecs.Worker.replicas:"},
        {ROLE("Worker", "'restartPolicy':'Always'"), "spec.mpiReplicaSpecs.Worker.restartPolicy:"},
        {ROLE("Worker", "'template':7"), "spec.mpiReplicaSpecs.Worker.template.spec.containers:"},
        {WORKER("'resources':{'limits':{'memory':'2GB'}}"),
         "spec.mpiReplicaSpecs.Worker.template.spec.containers[0].resources.limits.memory:"},
        {"{'metadata':{'name':'a.b'}}", "metadata.name:"},
        {"{'metadata':{'name':'a123456789a123456789a123456789a123456789a123456789abcde'}}",
         "metadata.name:"},
        {NOTES("'rankwise.io/ranks':'0'"), "metadata.annotations[rankwise.io/ranks]:"},
        {NOTES("'rankwise.io/time':'90'"), "metadata.annotations[rankwise.io/time]:"},
        {NOTES("'rankwise.io/array':'3-1'"), "metadata.annotations[rankwise.io/array]:"},
        {NOTES("'rankwise.io/cores-per-rank':'2'"),
         "metadata.annotations[rankwise.io/cores-per-rank]: needs"},
        {NOTES("'rankwise.io/resizable':'memory'"),
         "metadata.annotations[rankwise.io/resizable]: needs"},
        {NOTES("'rankwise.io/record-traffic':'always'"),
         "metadata.annotations[rankwise.io/record-traffic]: traffic is recorded on one"},
        {NOTES("'rankwise.io/size':'4'"), "metadata.annotations[rankwise.io/size]: no such option"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RwSpec) spec = spec_with(cases[i][0]);
        g_assert_nonnull(spec->fault);
        if (!g_str_has_prefix(spec->fault->message, cases[i][1]))
            g_assert_cmpstr(spec->fault->message, ==, cases[i][1]);
    }
}

static void assert_json(const json_t *found, const char *text)
{
    g_autoptr(json_t) expected = test_json("%s", text);
    if (!json_equal(found, expected))
        g_assert_cmpstr(json_dumps(found, JSON_ENCODE_ANY), ==, text);
}

static const char *variable(const json_t *pod, const char *name)
{
    return json_string_value(
        RW_AT(rw_json_find(RW_AT(rw_pod_main(pod), "env"), "name", name), "value"));
}

static const json_t *volume(const json_t *pod, const char *name)
{
    return rw_json_find(RW_AT(pod, "spec", "volumes"), "name", name);
}

static void test_worker(void)
{
    g_autoptr(RwSpec) spec =
        spec_with(ROLE("Worker", "'template':{'metadata':{'labels':{'own':'x'}},"
                                 "'spec':{'hostNetwork':true,'nodeName':'n1'}}"));
    g_autoptr(json_t) pod = rw_render_worker(&(RwRender){spec}, 1);
    assert_json(RW_AT(pod, "metadata", "labels"),
                "{'own':'x','" RW_LABEL_OPERATOR "':'mpi-operator','" RW_LABEL_JOB_NAME
                "':'pi','" RW_LABEL_ROLE "':'worker','" RW_LABEL_INDEX "':'1','" RW_LABEL_MPIJOB
                "':'u'}");
    assert_json(RW_AT(rw_pod_main(pod), "command"), "['/usr/sbin/sshd','-De']");
    assert_json(RW_AT(pod, "spec", "dnsConfig"), "{'searches':['pi.ns.svc.cluster.local']}");
    assert_json(RW_AT(volume(pod, "ssh-auth"), "secret", "defaultMode"), "384");
    assert_json(RW_AT(volume(pod, "rankwise-shm"), "emptyDir"),
                "{'medium':'Memory','sizeLimit':'1Gi'}");
    g_assert_cmpstr(RW_TEXT_AT(pod, "spec", "hostname"), ==, "pi-worker-1");
    g_assert_cmpstr(RW_TEXT_AT(pod, "spec", "restartPolicy"), ==, "Never");
    g_assert_cmpstr(RW_TEXT_AT(pod, "spec", "dnsPolicy"), ==, "ClusterFirstWithHostNet");
    g_assert_null(RW_AT(pod, "spec", "nodeName"));
    g_assert_nonnull(RW_AT(pod, "spec", "affinity", "nodeAffinity"));
}

static void test_a_users_own_settings_stay(void)
{
    g_autoptr(RwSpec) spec =
        spec_with(WORKER("'args':['x'],'volumeMounts':[{'mountPath':'/dev/shm'}],"
                         "'env':[{'name':'K_MPI_JOB_ROLE','value':'mine'}]"));
    json_object_set_new(RW_AT(spec->object, "spec"), "sshAuthMountPath",
                        json_string("/home/u/.ssh"));
    g_autoptr(json_t) pod = rw_render_worker(&(RwRender){spec}, 0);
    g_assert_null(RW_AT(rw_pod_main(pod), "command"));
    g_assert_null(volume(pod, "rankwise-shm"));
    g_assert_null(RW_AT(volume(pod, "ssh-auth"), "secret", "defaultMode"));
    g_assert_cmpstr(variable(pod, "K_MPI_JOB_ROLE"), ==, "mine");
}

static void test_each_mpi_finds_its_hosts(void)
{
    static const char *const cases[][4] = {
        {"OpenMPI", "OMPI_MCA_orte_default_hostfile", "OMPI_MCA_orte_set_default_slots",
         " slots=3"},
        {"OpenMPI", "PRTE_MCA_prte_default_hostfile", "PRTE_MCA_prte_set_default_slots",
         " slots=3"},
        {"Intel", "I_MPI_HYDRA_HOST_FILE", "I_MPI_PERHOST", ":3"},
        {"MPICH", "HYDRA_HOST_FILE", NULL, ":3"},
    };
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *change = g_strdup_printf(
            SPEC("'mpiImplementation':'%s','slotsPerWorker':3,'runLauncherAsWorker':true,"
                 "'runPolicy':{'backoffLimit':2},'mpiReplicaSpecs':{'Worker':{'replicas':1}}"),
            cases[i][0]);
        g_autoptr(RwSpec) spec = spec_with(change);
        RwRender render = {spec, .domain = "example"};
        g_autoptr(json_t) launcher = rw_render_launcher(&render),
                          config = rw_render_config_map(&render, none);
        const json_t *pod = RW_AT(launcher, "spec", "template");
        g_autofree char *hosts = g_strdup_printf(
            "pi-launcher%s%s\npi-worker-0.pi.ns.svc.example%s\n",
            *cases[i][3] == ':' ? "" : ".pi.ns.svc.example", cases[i][3], cases[i][3]);
        g_assert_cmpstr(RW_TEXT_AT(config, "data", "hostfile"), ==, hosts);
        g_assert_cmpstr(variable(pod, cases[i][1]), ==, "/etc/mpi/hostfile");
        g_assert_true(cases[i][2] == NULL || g_strcmp0(variable(pod, cases[i][2]), "3") == 0);
        g_assert_null(variable(pod, "NVIDIA_VISIBLE_DEVICES"));
        g_assert_cmpstr(RW_TEXT_AT(pod, "spec", "restartPolicy"), ==, "OnFailure");
        assert_json(RW_AT(launcher, "spec", "backoffLimit"), "2");
    }
}

static void test_sized_workers_request_what_was_planned(void)
{
    g_autoptr(RwCore) core = test_core_new("numa:1 core:4 pu:2", 2);
    g_autoptr(RwSpec) spec = spec_with(
        "{'metadata':{'annotations':{'rankwise.io/ranks':'7'}},'spec':{'slotsPerWorker':2,"
        "'mpiReplicaSpecs':{'Worker':{'template':{'spec':{'containers':[{'resources':{'requests':"
        "{'cpu':'1m','memory':'1Gi'},'limits':{'memory':'2Gi','gpu':1}}}]}}}}}}");
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    g_autoptr(json_t) smallest = rw_render_worker(&(RwRender){spec}, 0);
    g_autoptr(json_t) per_slots = rw_spec_amounts_per_slots(spec, "requests");
    test_offer(core, "{'gpu':2,'memory':'2Gi'}");
    RwJob *job =
        test_submit_pods(core, &(RwShape){smallest, .slots = 2, .per_slots = per_slots}, "ranks=7");
    test_schedule(core, 1);

    g_autoptr(GArray) seats = rw_seats_list(job);
    RwRender render = {spec, .job = job, .seats = seats, .cluster = rw_core_cluster(core),
                       .seal_key = "key"};
    g_autoptr(json_t) pod = rw_render_worker(&render, 1),
                      config = rw_render_config_map(&render, none);
    g_autoptr(json_t) launcher = rw_render_launcher_pod(&render),
                      requests = rw_amounts_of_pod(pod, "requests");
    g_assert_cmpstr(RW_TEXT_AT(config, "data", "hostfile"), ==,
                    "pi-worker-0.pi.ns.svc slots=4\npi-worker-1.pi.ns.svc slots=3\n");
    assert_json(RW_AT(rw_pod_main(pod), "resources"),
                "{'requests':{'cpu':'6','memory':'1536Mi','gpu':'2'},'limits':{'cpu':'6','memory':'"
                "3Gi','gpu':'2'}}");
    RW_EACH_FIELD (Rw__Resource, planned, rw_job_share_on(job, rw_pod_node(pod)), resources)
        g_assert_cmpint(planned->amount, ==, rw_amount(requests, planned->name));
    g_assert_cmpstr(variable(launcher, "RANKWISE_RANKS"), ==, "7");
    g_assert_null(variable(launcher, "OMPI_MCA_orte_set_default_slots"));
}

static void assert_conditions(const json_t *job, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);
    RW_EACH_JSON (condition, RW_AT(job, "status", "conditions"))
        g_string_append_printf(text, "%s=%.1s:%s ", RW_TEXT_AT(condition, "type"),
                               RW_TEXT_AT(condition, "status"),
                               RW_TEXT_AT(condition, "reason") + strlen("MPIJob"));
    g_assert_cmpstr(g_strchomp(text->str), ==, expected);
}

static void test_conditions(void)
{
    g_autoptr(json_t) job = json_object();
    rw_status_accept(job, true);
    assert_conditions(job, "Created=T:Created Suspended=T:Suspended Running=F:Suspended");
    g_assert_null(RW_AT(job, "status", "startTime"));
    rw_status_accept(job, false);
    rw_status_set_running(job);
    rw_status_accept(job, false);
    assert_conditions(job, "Created=T:Created Suspended=F:Resumed Running=T:Running");
    g_assert_null(rw_status_ending(job));
    rw_status_finish(job, "MPIJobEvicted", "");
    assert_conditions(job,
                      "Created=T:Created Suspended=F:Resumed Running=F:Running Failed=T:Evicted");
    g_assert_nonnull(RW_AT(job, "status", "completionTime"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/mpijob/faults", test_faults_name_the_field);
    g_test_add_func("/mpijob/worker", test_worker);
    g_test_add_func("/mpijob/own-settings", test_a_users_own_settings_stay);
    g_test_add_func("/mpijob/hosts", test_each_mpi_finds_its_hosts);
    g_test_add_func("/mpijob/sized", test_sized_workers_request_what_was_planned);
    g_test_add_func("/mpijob/conditions", test_conditions);
    return g_test_run();
}
