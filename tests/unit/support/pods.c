#include "tests/unit/support/pods.h"

#include "coordinator/kube/amounts.h"

json_t *test_json(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdelimit(g_strdup_vprintf(format, arguments), "'", '"');
    va_end(arguments);
    json_error_t error;
    json_t *json = json_loads(text, JSON_DECODE_ANY, &error);
    if (json == NULL)
        g_error("%s: %s", error.text, text);
    return json;
}

json_t *test_pod(const char *limits)
{
    return test_json("{'spec':{'containers':[{'image':'app','resources':{'limits':{%s}}}]}}",
                     limits);
}

void test_offer(RwCore *core, const char *more)
{
    g_autoptr(json_t) quantities = test_json("%s", more);
    g_autoptr(json_t) amounts = rw_amounts_parse(quantities);
    RW_EACH (RwNode, node, rw_core_cluster(core)->nodes) {
        rw_node_offer(node, "cpu", 1000 * node->capacity.cores * node->threads_per_core);
        rw_node_offer(node, "pods", 110);
        RW_EACH_KEY (name, amounts)
            rw_node_offer(node, name, rw_amount(amounts, name));
    }
}

static void welcome(RwCore *core, const Rw__Pods__Kind *kind)
{
    RW_EACH (RwNode, node, rw_core_cluster(core)->nodes)
        if (kind != NULL)
            rw_welcomes_set(node->welcomes, kind->rules, node->index, UINT32_MAX);
}

RwJob *test_submit_pods(RwCore *core, const RwShape *shape, const char *options)
{
    const RwNode *first = rw_core_cluster(core)->nodes->pdata[0];
    rw_auto Rw__Request *annotations = test_request_new(options);
    rw_auto Rw__JobEvent__Submitted *submission = RW_NEW(job_event__submitted);
    g_autoptr(GError) error = NULL;
    submission->request = rw_shape_request(shape, annotations, first->threads_per_core);
    welcome(core, submission->request->pods->worker);
    welcome(core, submission->request->pods->launcher);
    RwJob *job = rw_core_submit(core, submission, 1, &error);
    g_assert_no_error(error);
    return job;
}
