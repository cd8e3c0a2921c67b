/* What any user of a Kubernetes cluster can write. The API server checks little of an MPIJob. */
#include "common/kube/reply.h"
#include "coordinator/core/core.h"
#include "coordinator/kube/amounts.h"
#include "coordinator/kube/render.h"
#include "coordinator/kube/shape.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/core.h"

static bool run_quantity(const FuzzInput *input, GError **error G_GNUC_UNUSED)
{
    static const char *const names[] = {"cpu", "memory"};
    g_autoptr(json_t) quantity = json_string(input->text);
    RW_EACH_OF (const char, name, names, G_N_ELEMENTS(names)) {
        int64_t amount = rw_amount_parse(name, quantity);
        if (amount < 0)
            return false;
        g_autoptr(json_t) printed = rw_amount_format(name, amount);
        g_assert_cmpint(rw_amount_parse(name, printed), ==, amount);
    }
    return true;
}

/* Each line of a watch, and each page of a list. */
static bool run_reply(const FuzzInput *input, GError **error G_GNUC_UNUSED)
{
    g_autoptr(json_t) plain = json_loadb(input->text, input->size, 0, NULL);
    g_autoptr(json_t) reply = rw_kube_parse_reply(input->text, input->size);
    g_assert_true(plain == NULL || json_equal(plain, reply));
    return reply != NULL;
}

static void submit(RwCore *core, const RwShape *shape, const Rw__Request *options)
{
    rw_auto Rw__JobEvent__Submitted *submission = RW_NEW(job_event__submitted);
    submission->request = rw_shape_request(shape, options, 2);
    if (rw_core_submit(core, submission, 1000, NULL) != NULL)
        rw_core_schedule(core, 1000);
}

/* A pod that asks to be placed, the node, and another pod there. */
static bool run_pod(const FuzzInput *input, GError **error)
{
    json_t *pod = RW_AT(input->json, "pod");
    if (!json_is_object(pod))
        return false;
    g_autoptr(RwCore) core = test_core_new("core:4 pu:2", 1);
    g_autoptr(GHashTable) named = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    g_hash_table_insert(named, "n1", RW_AT(input->json, "node"));
    g_ptr_array_add(others, RW_AT(input->json, "other") ?: pod);
    RwShape shape = {pod, .workers = 2, .slots = 1};
    RwRules rules = rw_shape_worker_rules(&shape);
    g_free(rw_welcome(&rules,
                      &(RwNeighbourhood){rw_core_cluster(core), named, named, others, others}));
    json_decref(rules.pods);
    rw_auto Rw__Request *options = RW_NEW(request);
    if (!rw_spec_read_options(pod, pod, options, error))
        return false;
    submit(core, &shape, options);
    return true;
}

static bool run_mpijob(const FuzzInput *input, GError **error)
{
    g_autoptr(RwSpec) spec = rw_spec_new(input->json);
    if (spec->fault != NULL) {
        g_propagate_error(error, g_steal_pointer(&spec->fault));
        return false;
    }
    g_autoptr(json_t) shim = fuzz_read_seed("{'metadata':{'name':'shim'}}");
    RwRender render = {spec, shim};
    g_autoptr(json_t) service = rw_render_service(spec), launcher = rw_render_launcher(&render);
    g_autoptr(json_t) worker = spec->worker != NULL ? rw_render_worker(&render, 0) : NULL;
    g_assert_true(service != NULL && launcher != NULL && (worker != NULL || spec->worker == NULL));
    /* No template can move a pod to another namespace. */
    g_assert_true(worker == NULL || g_str_equal(RW_SPACE_OF(worker), spec->space));
    return true;
}

#define RESOURCES "'resources':{'requests':{'cpu':'1500m'},'limits':{'memory':'2Gi','a/gpu':1}}"
#define EXPRESSIONS "'matchExpressions':[{'key':'k','operator':'In','values':['7']}]"
#define TERMS "{'" RW_REQUIRED "':[{'topologyKey':'k','labelSelector':{" EXPRESSIONS "}}]}"
#define POD                                                                                        \
    "{'metadata':{'labels':{'k':'7'},'annotations':{'rankwise.io/time':'1h'}},'spec':{"            \
    "'nodeName':'n1','nodeSelector':{'k':'7'},'tolerations':[{'key':'t','operator':'Exists'}],"    \
    "'initContainers':[{" RESOURCES                                                                \
    "}],'volumes':[{'name':'v'}],'schedulingGates':[{'name':'g'}],"                                \
    "'containers':[{'name':'c','image':'r/i:1','command':['mpirun'],'args':['p'],'env':[{'name':"  \
    "'A'}],'ports':[{'hostPort':22}],'volumeMounts':[{'mountPath':'/m'}]," RESOURCES "}],"         \
    "'topologySpreadConstraints':[{'topologyKey':'" RW_LABEL_HOSTNAME "','maxSkew':1,"             \
    "'whenUnsatisfiable':'DoNotSchedule'}],'dnsConfig':{'searches':['s']},'affinity':{"            \
    "'podAffinity':" TERMS ",'podAntiAffinity':" TERMS ",'nodeAffinity':{'" RW_REQUIRED "':"       \
    "{'nodeSelectorTerms':[{" EXPRESSIONS "}]}}}}}"
#define MPIJOB(notes, fields)                                                                      \
    "{'metadata':{'name':'pi','namespace':'ns','uid':'u','annotations':{" notes "}},'spec':{"      \
    "'slotsPerWorker':2," fields ",'mpiReplicaSpecs':{'Launcher':{'template':" POD "},"            \
    "'Worker':{'replicas':2,'restartPolicy':'Never','template':" POD "}}}}"

const FuzzTarget fuzz_cluster[] = {
    {"quantity", run_quantity, SEEDS("500m", "2Gi", "1e3", "0.1", "129M")},
    {"kube-reply", run_reply,
     SEEDS("{\"type\":\"ADDED\",\"object\":{\"a\":[1.5e3,-2,\"\\\\u0000\\\"]\",null]}}",
           "{\"object\":{\"\\u0000\":[10000000000000000000]}}")},
    {"pod", run_pod,
     SEEDS("{'pod':" POD ",'other':" POD ",'node':{'metadata':{'name':'n1','labels':{'k':'7'}},"
           "'spec':{'taints':[{'key':'t','effect':'NoSchedule'}]},"
           "'status':{'conditions':[{'type':'Ready','status':'True'}]}}}"),
     &fuzz_json},
    {"mpijob", run_mpijob,
     SEEDS(MPIJOB("'rankwise.io/array':'1-3','rankwise.io/shm-size':'1G'",
                  "'runLauncherAsWorker':true,'runPolicy':{'backoffLimit':1}"),
           MPIJOB("'rankwise.io/ranks':'2..8','rankwise.io/resizable':'memory',"
                  "'rankwise.io/memory-per-rank':'1G','rankwise.io/cores-per-rank':'2'",
                  "'mpiImplementation':'OpenMPI','sshAuthMountPath':'/s'")),
     &fuzz_json},
    {NULL},
};
