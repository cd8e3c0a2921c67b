#include "common/kube/object.h"
#include "coordinator/kube/binding.h"

static const char *const MACHINE = "package:2 numa:1 core:2 pu:2(indexes=0,4,1,5,2,6,3,7)";

/* `ranks` holds each rank's CPUs, with spaces between. */
static json_t *decorate(const char *container, const char *implementation, const char *ranks,
                        char **suffix)
{
    g_autoptr(RwTopology) topology = rw_topology_from_synthetic(MACHINE, NULL);
    g_autoptr(json_t) shim = json_pack("{s{ss}}", "metadata", "name", "shim");
    g_auto(GStrv) cpus = g_strsplit(ranks, " ", -1);
    rw_auto Rw__Share *share = RW_NEW(share);
    for (uint32_t rank = 0; cpus[rank] != NULL; rank++) {
        RW_APPEND(share, bindings, RW_NEW(binding));
        share->bindings[rank]->rank = rank;
        rw_set_string(&share->bindings[rank]->cpus, cpus[rank]);
        rw_set_string(&share->bindings[rank]->mems, "0");
    }
    RwPodPlan plan = {share->bindings, share->n_bindings, topology};
    RwJobBinding job = {shim, implementation, "/hosts", 30};
    json_t *pod = json_pack("{s{s[o]}}", "spec", "containers", json_loads(container, 0, NULL));
    rw_binding_add_to_launcher(pod, &job, &plan);
    if (suffix != NULL)
        *suffix = rw_binding_host_suffix(&job, &plan);
    return pod;
}

static void assert_json(const json_t *json, const char *wanted)
{
    g_autofree char *text = json_dumps(json, JSON_COMPACT | JSON_ENCODE_ANY);
    g_assert_cmpstr(text, ==, wanted);
}

static void test_plans(void)
{
    static const struct {
        const char *ranks, *topology, *suffix;
    } cases[] = {
        {"1,5 0,4", "package:1 core:2 pu:2(indexes=0,4,1,5)", " binding=user:1+5,0+4"},
        {"1,5 2,6", "package:2 core:1 pu:2(indexes=1,5,2,6)", " binding=user:1+5,2+6"},
        {"0-1,4-5 3,7", "package:1 core:3 pu:2(indexes=0,4,1,5,3,7)", " binding=user:0+1+4+5,3+7"},
        {"0 4", "package:1 core:2 pu:1(indexes=0,4)", " binding=user:0,4"},
        {"0,4 1", "package:1 core:3 pu:1(indexes=0,4,1)", " binding=user:0+4,1"},
        {"", "", ""},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *suffix = NULL;
        g_autoptr(json_t) pod = decorate("{}", "MPICH", cases[i].ranks, &suffix);
        const char *text = RW_TEXT_AT(pod, "metadata", "annotations", "rankwise.io/topology");
        g_autoptr(RwTopology) topology = *text ? rw_topology_from_synthetic(text, NULL) : NULL;
        g_assert_cmpstr(text, ==, cases[i].topology);
        g_assert_true(*text == '\0' || topology != NULL);
        g_assert_cmpstr(suffix, ==, cases[i].suffix);
    }
}

static void test_a_command_is_wrapped(void)
{
    g_autoptr(json_t) pod = decorate("{\"command\": [\"mpirun\"], \"env\": [{\"name\": "
                                     "\"OMPI_MCA_plm_rsh_agent\", \"value\": \"own\"}]}",
                                     "OpenMPI", "", NULL);
    const json_t *container = json_array_get(RW_AT(pod, "spec", "containers"), 0);
    assert_json(RW_AT(container, "command"),
                "[\"/.rankwise/shim\",\"launch\",\"30\",\"/hosts\",\"mpirun\"]");
    g_assert_null(RW_AT(pod, "spec", "initContainers"));
    RW_EACH_JSON (variable, RW_AT(container, "env"))
        if (g_str_equal(RW_TEXT_AT(variable, "name"), "OMPI_MCA_plm_rsh_agent"))
            g_assert_cmpstr(RW_TEXT_AT(variable, "value"), ==, "own");
}

static void test_an_entry_point_is_kept(void)
{
    g_autoptr(json_t) pod =
        decorate("{\"image\": \"i\", \"command\": null, \"args\": [\"mpirun\"], "
                 "\"securityContext\": {\"runAsUser\": 1000}}",
                 "Intel", "", NULL);
    const json_t *twin = json_array_get(RW_AT(pod, "spec", "initContainers"), 0);
    assert_json(RW_AT(json_array_get(RW_AT(pod, "spec", "containers"), 0), "command"), "null");
    assert_json(RW_AT(twin, "command"), "[\"/.rankwise/shim\",\"launch\",\"30\",\"/hosts\"]");
    assert_json(RW_AT(twin, "securityContext"), "{\"runAsUser\":1000}");
    g_assert_null(RW_AT(twin, "args"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/binding/plans", test_plans);
    g_test_add_func("/binding/command", test_a_command_is_wrapped);
    g_test_add_func("/binding/entry-point", test_an_entry_point_is_kept);
    return g_test_run();
}
