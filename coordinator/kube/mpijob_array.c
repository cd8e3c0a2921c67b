/* An MPIJob with the array annotation runs nothing itself: it owns an MPIJob for each index. */
#include "common/array.h"
#include "coordinator/kube/mpijob.h"
#include "coordinator/kube/status.h"
#include "coordinator/kube/writes.h"

enum {
    /* Members on their way into the queue, whose requests would keep other jobs waiting. */
    MAX_NEWCOMERS = 64,
    MAX_NAMED_FAILURES = 20,
};

typedef struct {
    uint32_t newcomers, running, succeeded, failed;
    GString *failures;
} Tally;

static void put_index_in_words(json_t *words, const char *index)
{
    RW_EACH_JSON (word, words) {
        g_autoptr(GString) text = g_string_new(json_string_value(word));
        g_string_replace(text, RW_ARRAY_WORD, index, 0);
        json_string_set(word, text->str);
    }
}

static void put_index(json_t *replica, const char *index)
{
    json_t *main = rw_pod_main(RW_AT(replica, "template"));
    put_index_in_words(RW_AT(main, "command"), index);
    put_index_in_words(RW_AT(main, "args"), index);
    json_array_append_new(rw_json_array_in(main, "env"),
                          json_pack("{ss ss}", "name", RW_ARRAY_VARIABLE, "value", index));
}

static void copy_options(json_t *member, const RwSpec *spec, const char *index)
{
    json_t *annotations = RW_AT(spec->object, "metadata", "annotations");
    g_autofree char *limit = g_strdup_printf("%u", spec->request->batch_limit);
    rw_object_mark(member, "annotations", RW_PREFIX "batch", spec->name);
    /* A member that deleted itself would be run again. */
    static const char *const own[] = {RW_PREFIX "array", RW_PREFIX "delete-after", NULL};
    RW_EACH_KEY (key, annotations)
        if (g_str_has_prefix(key, RW_PREFIX) && !g_strv_contains(own, key))
            rw_object_mark(member, "annotations", key, RW_TEXT_AT(annotations, key));
    rw_object_mark(member, "annotations", RW_PREFIX "array-index", index);
    if (spec->request->batch_limit > 0)
        rw_object_mark(member, "annotations", RW_PREFIX "batch-limit", limit);
}

static json_t *make_member(const RwSpec *spec, const char *name, const char *index)
{
    json_t *member =
        json_pack("{ss ss s{ss so* so} so}", "apiVersion", "kubeflow.org/v2beta1", "kind", "MPIJob",
                  "metadata", "name", name, "labels",
                  json_deep_copy(RW_AT(spec->object, "metadata", "labels")), "ownerReferences",
                  rw_render_owners(spec), "spec", json_deep_copy(RW_AT(spec->object, "spec")));
    json_t *replicas = RW_AT(member, "spec", "mpiReplicaSpecs");
    rw_object_mark(member, "labels", RW_PREFIX "array", spec->name);
    copy_options(member, spec, index);
    RW_EACH_KEY (role, replicas)
        put_index(RW_AT(replicas, role), index);
    return member;
}

static void count_member(Tally *tally, const json_t *member, const char *index)
{
    json_t *conditions = RW_AT(member, "status", "conditions");
    tally->newcomers += rw_json_find(conditions, "type", "Scheduled") == NULL &&
                        rw_json_find(conditions, "type", "Running") == NULL;
    tally->running += rw_object_condition(member, "Running", true) != NULL;
    tally->succeeded += rw_object_condition(member, "Succeeded", true) != NULL;
    if (rw_object_condition(member, "Failed", true) != NULL && tally->failed++ < MAX_NAMED_FAILURES)
        g_string_append_printf(tally->failures, "%s%s", tally->failed > 1 ? "," : "", index);
}

static void tend_member(RwWork *work, Tally *tally, uint32_t number)
{
    const RwSpec *spec = work->spec;
    g_autofree char *index = g_strdup_printf("%u", number);
    g_autofree char *name = g_strdup_printf("%s-%s", spec->name, index);
    const json_t *member = rw_mirror_get(work->desk->mirror, RW_MIRROR_MPIJOBS, work->space, name);
    bool may_write = work->calls + tally->newcomers < MAX_NEWCOMERS && rw_now() >= work->retry_time;
    if (!g_str_equal(RW_TEXT_AT(rw_object_controller(member), "uid"), work->uid)) {
        g_autoptr(json_t) made = may_write ? make_member(spec, name, index) : NULL;
        if (made != NULL)
            rw_work_create(work, RW_MPIJOBS, made);
        return;
    }
    count_member(tally, member, index);
    if (may_write && rw_status_ending(member) == NULL &&
        json_is_true(RW_AT(member, "spec", "runPolicy", "suspend")) != spec->suspended) {
        g_autoptr(json_t) patch =
            json_pack("{s{s{sb}}}", "spec", "runPolicy", "suspend", spec->suspended);
        rw_work_patch(work, RW_MPIJOBS, member, patch);
    }
}

void rw_mpijob_run_array(RwVisit *visit)
{
    RwWork *work = visit->work;
    const GArray *indexes = work->spec->indexes;
    g_autoptr(GString) failures = g_string_new(NULL);
    Tally tally = {.failures = failures};
    rw_attempt_drop(work, "its MPIJob has become an array");
    if (work->calls > 0)
        return; /* the last of them wakes it */
    for (guint i = 0; i < indexes->len; i++)
        tend_member(work, &tally, g_array_index(indexes, uint32_t, i));

    g_autofree char *progress =
        g_strdup_printf("Of %u jobs, %u succeeded and %u failed%s%s%s.", indexes->len,
                        tally.succeeded, tally.failed, tally.failed > 0 ? ": " : "", failures->str,
                        tally.failed > MAX_NAMED_FAILURES ? ",.." : "");
    if (work->retry_time > 0 &&
        (work->calls > 0 || !rw_work_has_waited(work, &work->retry_time, 0)))
        rw_status_set(visit->mpijob, "Scheduled", false, work->trouble.reason,
                      work->trouble.message);
    else
        rw_status_set(visit->mpijob, "Scheduled", true, "Placed", progress);
    if (tally.succeeded + tally.failed == indexes->len)
        rw_status_finish(visit->mpijob, tally.failed > 0 ? "MPIJobFailed" : NULL, progress);
    else if (tally.running > 0 && !work->spec->suspended)
        rw_status_set_running(visit->mpijob);
}
