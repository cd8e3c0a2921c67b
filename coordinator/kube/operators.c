#include "coordinator/kube/operators.h"

#include "coordinator/kube/pod.h"

struct RwOperators {
    RwKube *kube;
    void (*checked)(json_t *deployment, void *data);
    void *data;
    GPtrArray *all; /* of Operator */
};

typedef struct {
    RwOperators *operators;
    json_t *deployment;
    bool awaited, everywhere;
} Operator;

static void operator_free(gpointer data)
{
    g_autofree Operator *found = data;
    rw_kube_cancel(found->operators->kube, found);
    json_decref(found->deployment);
}

RwOperators *rw_operators_new(RwKube *kube, void (*checked)(json_t *deployment, void *data),
                              void *data)
{
    RwOperators *operators = g_new(RwOperators, 1);
    *operators = (RwOperators){kube, checked, data, g_ptr_array_new_with_free_func(operator_free)};
    return operators;
}

void rw_operators_free(RwOperators *operators)
{
    g_ptr_array_unref(operators->all);
    g_free(operators);
}

static bool is_operator(const json_t *deployment)
{
    const json_t *replicas = RW_AT(deployment, "spec", "replicas");
    const char *image = RW_TEXT_AT(rw_pod_main(RW_AT(deployment, "spec", "template")), "image");
    return json_integer_value(replicas) > 0 &&
           (strstr(RW_NAME_OF(deployment), "mpi-operator") || strstr(image, "mpi-operator"));
}

/* In doubt we stand back, since two controllers would fight over every job. */
static void on_verdict(json_t *review, const GError *error, void *data)
{
    Operator *found = data;
    found->awaited = false;
    found->everywhere = error != NULL || json_is_true(RW_AT(review, "status", "allowed"));
    found->operators->checked(found->deployment, found->operators->data);
}

static void ask_about(Operator *found)
{
    const char *account =
        RW_TEXT_AT(found->deployment, "spec", "template", "spec", "serviceAccountName");
    g_autoptr(json_t) review =
        json_pack("{s{so s{ss ss ss ss}}}", "spec", "user",
                  json_sprintf("system:serviceaccount:%s:%s", RW_SPACE_OF(found->deployment),
                               *account != '\0' ? account : "default"),
                  "resourceAttributes", "verb", "update", "group", "kubeflow.org", "resource",
                  "mpijobs", "subresource", "status");
    found->awaited = true;
    rw_kube_cancel(found->operators->kube, found);
    rw_kube_call(found->operators->kube, RW_KUBE_CREATE,
                 "/apis/authorization.k8s.io/v1/subjectaccessreviews", review, on_verdict, found);
}

static Operator *find(const RwOperators *operators, const json_t *deployment)
{
    RW_EACH (Operator, found, operators->all)
        if (g_str_equal(RW_UID_OF(found->deployment), RW_UID_OF(deployment)))
            return found;
    return NULL;
}

void rw_operators_notice(RwOperators *operators, const json_t *before, json_t *after)
{
    Operator *found = find(operators, before);
    if (!is_operator(after)) {
        g_ptr_array_remove(operators->all, found);
        return;
    }
    if (found == NULL) {
        found = g_memdup2(&(Operator){operators}, sizeof(Operator));
        g_ptr_array_add(operators->all, found);
    }
    json_decref(found->deployment);
    found->deployment = json_incref(after);
    ask_about(found);
}

bool rw_operators_are_known(const RwOperators *operators)
{
    RW_EACH (Operator, found, operators->all)
        if (found->awaited)
            return false;
    return true;
}

bool rw_operators_cover(const RwOperators *operators, const char *space)
{
    RW_EACH (Operator, found, operators->all)
        if (found->everywhere || g_str_equal(RW_SPACE_OF(found->deployment), space))
            return true;
    return false;
}

guint rw_operators_count(const RwOperators *operators)
{
    guint count = 0;
    RW_EACH (Operator, found, operators->all)
        count += 1 + found->everywhere;
    return count;
}
