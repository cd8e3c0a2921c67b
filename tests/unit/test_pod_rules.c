/* Reading pods as kube-scheduler and the quota system do. */
#include "coordinator/kube/amounts.h"
#include "coordinator/kube/trim.h"
#include "tests/unit/support/pods.h"

#define TERMS(kind, terms) "'affinity':{'" kind "':{'" RW_REQUIRED "':" terms "}}"
#define NODE_TERM(key, operation, values)                                                          \
    TERMS("nodeAffinity", "{'nodeSelectorTerms':[{'matchExpressions':[{'key':'" key                \
                          "','operator':'" operation "','values':[" values "]}]}]}")
#define POD_TERM(kind, app, key)                                                                   \
    TERMS(kind, "[{'topologyKey':'" key "','labelSelector':{'matchLabels':{'app':'" app "'}}}]")

static void test_quantities(void)
{
    static const struct {
        const char *name, *json;
        int64_t amount;
    } cases[] = {
        {"cpu", "'500m'", 500},
        {"cpu", "'0.1'", 100},
        {"cpu", "2", 2000},
        {"cpu", "1.5", 1500},
        {"cpu", "'1u'", 1},
        {"memory", "'1.5Gi'", 3L << 29},
        {"memory", "'1G'", 1e9},
        {"memory", "'12e3'", 12000},
        {"memory", "'1k'", 1000},
        {"memory", "'3Ti'", 3L << 40},
        {"memory", "'8Ei'", 1L << 52},
        {"memory", "'1K'", -1},
        {"memory", "'2GB'", -1},
        {"memory", "''", -1},
        {"cpu", "'-1'", -1},
        {"cpu", "'0x10'", -1},
        {"cpu", "'inf'", -1},
        {"cpu", "null", -1},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) quantity = test_json("%s", cases[i].json);
        g_assert_cmpint(rw_amount_parse(cases[i].name, quantity), ==, cases[i].amount);
        g_autoptr(json_t) again = rw_amount_format(cases[i].name, MAX(cases[i].amount, 0));
        g_assert_cmpint(rw_amount_parse(cases[i].name, again), ==, MAX(cases[i].amount, 0));
    }
}

static void test_a_pod_counts_sidecars_init_containers_and_overhead(void)
{
    g_autoptr(json_t) pod = test_json(
        "{'spec':{'overhead':{'cpu':'10m'},'initContainers':["
        "{'restartPolicy':'Always','resources':{'requests':{'cpu':'100m','memory':1}}},"
        "{'resources':{'requests':{'cpu':'200m','memory':50}}}],"
        "'containers':[{'resources':{'requests':{'cpu':1},'limits':{'cpu':4,'memory':7}}},{}]}}");
    g_autoptr(json_t) amounts = rw_amounts_of_pod(pod, "requests");
    g_autoptr(json_t) expected = test_json("{'cpu':1110,'memory':51,'pods':1}");
    g_assert_true(json_equal(amounts, expected));
}

static void test_a_pod_that_is_being_resized(void)
{
    static const struct {
        const char *asked, *pending;
        int64_t held;
    } cases[] = {{"1", "", 3000}, {"8", "Deferred", 8000}, {"8", "Infeasible", 3000}};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(json_t) pod = test_json(
            "{'spec':{'containers':[{'name':'a','env':[],'resources':{'requests':{'cpu':%s}}}]},"
            "'status':{'conditions':[{'type':'PodResizePending','status':'True','reason':'%s'}],"
            "'containerStatuses':[{'name':'a','allocatedResources':{'cpu':2},"
            "'resources':{'requests':{'cpu':3}}}]}}",
            cases[i].asked, cases[i].pending);
        rw_trim_for(RW_MIRROR_PODS)(pod);
        g_assert_null(RW_AT(rw_pod_main(pod), "env"));
        g_autoptr(json_t) amounts = rw_amounts_of_pod(pod, "requests");
        g_assert_cmpint(rw_amount(amounts, "cpu"), ==, cases[i].held);
    }
}

static void add_node(GHashTable *nodes, const char *name, const char *zone, const char *spec)
{
    g_hash_table_insert(nodes, (char *)name,
                        test_json("{'metadata':{'name':'%s','labels':{'" RW_LABEL_HOSTNAME
                                  "':'%s','zone':'%s',"
                                  "'cores':'%s'}},'spec':{%s},'status':{'conditions':[{'type':'"
                                  "Ready','status':'True'}]}}",
                                  name, name, zone, name + 1, spec));
}

/* A character for each node: how many may come, or * for any number. */
static char *survey(const char *spec)
{
    g_autoptr(RwCore) core = test_core_new("core:2 pu:1", 5);
    g_autoptr(GHashTable) nodes =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)json_decref);
    g_autoptr(GHashTable) spaces = g_hash_table_new(g_str_hash, g_str_equal);
    add_node(nodes, "n1", "east", "");
    add_node(nodes, "n2", "west", "'taints':[{'key':'soft','effect':'PreferNoSchedule'}]");
    add_node(nodes, "n3", "west", "");
    add_node(nodes, "n4", "north", "'taints':[{'key':'gpu','value':'yes','effect':'NoSchedule'}]");
    add_node(nodes, "n5", "north", "'unschedulable':true");

    g_autoptr(json_t) database = test_json(
        "{'metadata':{'labels':{'app':'db'}},'spec':{'nodeName':'n2','containers':[{'ports':"
        "[{'hostPort':22,'hostIP':'127.0.0.1'}]}]," POD_TERM("podAntiAffinity", "noisy",
                                                             "zone") "}}");
    rw_trim_for(RW_MIRROR_PODS)(database);
    g_autoptr(GPtrArray) others = g_ptr_array_new();
    g_ptr_array_add(others, database);
    g_autoptr(json_t) pods = test_json("[{'metadata':{'labels':{'app':'%s'}},'spec':{%s}}]",
                                       strstr(spec, "noisy") ? "noisy" : "mpi", spec);
    g_autofree uint32_t *most =
        rw_welcome(&(RwRules){pods, NULL, 4},
                   &(RwNeighbourhood){rw_core_cluster(core), nodes, spaces, others, others});
    char *text = g_strnfill(5, '*');
    for (int i = 0; i < 5; i++)
        text[i] = most[i] < 10 ? (char)('0' + most[i]) : '*';
    return text;
}

static void test_where_pods_are_welcome(void)
{
    static const char *const cases[][2] = {
        {"", "***00"},
        {"'nodeSelector':{'zone':'west'}", "0**00"},
        {"'tolerations':[{'key':'gpu','value':'yes'}]", "****0"},
        {"'tolerations':[{'key':'gpu','value':'no'}]", "***00"},
        {"'tolerations':[{'key':'gpu','operator':'Exists','effect':'NoExecute'}]", "***00"},
        {"'tolerations':[{'operator':'Exists'}]", "*****"},
        {NODE_TERM("zone", "NotIn", "'west'"), "*0000"},
        {NODE_TERM("cores", "Gt", "'1'"), "0**00"},
        {NODE_TERM("cores", "Lt", "'3'"), "**000"},
        {NODE_TERM("rack", "Exists", ""), "00000"},
        {NODE_TERM("rack", "DoesNotExist", ""), "***00"},
        {POD_TERM("podAffinity", "db", "zone"), "0**00"},
        {POD_TERM("podAffinity", "absent", "zone"), "00000"},
        {POD_TERM("podAffinity", "mpi", "zone"), "0**00"},
        {POD_TERM("podAntiAffinity", "db", RW_LABEL_HOSTNAME), "*0*00"},
        {POD_TERM("podAntiAffinity", "mpi", RW_LABEL_HOSTNAME), "11100"},
        {POD_TERM("podAntiAffinity", "mpi", "zone"), "11000"},
        {"'hostname':'noisy'", "*0000"},
        {"'hostNetwork':true", "11100"},
        {"'containers':[{'ports':[{'hostPort':22}]}]", "10100"},
        {"'containers':[{'ports':[{'hostPort':22,'hostIP':'127.0.0.2'}]}]", "11100"},
        {"'initContainers':[{'restartPolicy':'Always','ports':[{'hostPort':22}]}]", "10100"},
        {"'initContainers':[{'ports':[{'hostPort':22}]}]", "***00"},
        {"'containers':[{'ports':[{'containerPort':22}]}]", "***00"},
        {"'topologySpreadConstraints':[{'maxSkew':1,'whenUnsatisfiable':'DoNotSchedule',"
         "'topologyKey':'" RW_LABEL_HOSTNAME "'}]",
         "22200"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *found = survey(cases[i][0]);
        g_test_message("%s", cases[i][0]);
        g_assert_cmpstr(found, ==, cases[i][1]);
    }
}

static uint32_t ranks_within(const char *status, bool sized, const char *expected_reason)
{
    g_autoptr(json_t) worker = test_pod("'cpu':1,'memory':'1Gi'"),
                      launcher = test_pod("'cpu':'500m'");
    g_autoptr(json_t) per_slots = test_json("{'memory':%d}", 1 << 30);
    g_autoptr(json_t) quota = test_json("{'metadata':{'name':'q'},'status':{%s}}", status);
    g_autoptr(GPtrArray) quotas = g_ptr_array_new();
    g_autofree char *reason = NULL;
    g_ptr_array_add(quotas, quota);
    RwShape shape = {worker, launcher, .workers = 2, .slots = 2,
                     .per_slots = sized ? per_slots : NULL};
    uint32_t ranks = rw_shape_quota(&shape, quotas, 2, 4, &reason);
    g_assert_cmpstr(reason, ==, expected_reason);
    return ranks;
}

static void test_quotas(void)
{
    g_assert_cmpuint(ranks_within("'hard':{'pods':3,'secrets':0}", false, NULL), ==, 4);
    g_assert_cmpuint(ranks_within("'hard':{'limits.cpu':4},'used':{'limits.cpu':2}", false,
                                  "it needs 2500m of limits.cpu, and the quota 'q' has 2 left"),
                     ==, 2);
    g_assert_cmpuint(ranks_within("'hard':{'cpu':11,'count/pods':2}", true, NULL), ==, 5);
    g_assert_cmpuint(
        ranks_within("'hard':{'requests.memory':'3Gi'}", true,
                     "it needs 4Gi of requests.memory, and the quota 'q' has 3Gi left"),
        ==, 3);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/rules/quantities", test_quantities);
    g_test_add_func("/rules/pod", test_a_pod_counts_sidecars_init_containers_and_overhead);
    g_test_add_func("/rules/resizing", test_a_pod_that_is_being_resized);
    g_test_add_func("/rules/welcome", test_where_pods_are_welcome);
    g_test_add_func("/rules/quotas", test_quotas);
    return g_test_run();
}
