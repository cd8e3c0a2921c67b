#include "coordinator/api/submit.h"

#include "common/array.h"
#include "common/command.h"
#include "common/error.h"
#include "coordinator/api/replies.h"
#include "coordinator/api/service.h"
#include "coordinator/engine/submit.h"

enum {
    MAX_KEY_BYTES = 255,
    MAX_COMMAND_BYTES = 8 << 20, /* more than Linux passes to a program */
    /* Each job keeps its own copy of the environment, and of the IDs that it waits for. */
    MAX_BATCH_BYTES = 256 << 20,
};

/* The jobs that one call is about to make. */
typedef struct {
    GPtrArray *submissions; /* of Rw__JobEvent__Submitted */
    GPtrArray *labels;      /* what an error calls each, borrowed */
    size_t bytes;
} Draft;

static Draft draft_new(void)
{
    return (Draft){g_ptr_array_new_with_free_func(rw_message_free), g_ptr_array_new()};
}

static void draft_clear(Draft *draft)
{
    g_ptr_array_unref(draft->submissions);
    g_ptr_array_unref(draft->labels);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Draft, draft_clear)

/* Adds a copy of the job, and returns it. */
static Rw__JobEvent__Submitted *add(Draft *draft, const char *owner,
                                    const Rw__SubmitJobRequest *job, const char *label,
                                    GError **error)
{
    draft->bytes += protobuf_c_message_get_packed_size(&job->base);
    if (draft->submissions->len == RW_MAX_BATCH_JOBS || draft->bytes > MAX_BATCH_BYTES) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID,
                    "one submission takes %d jobs and %d MiB at most, with each job's environment; "
                    "submit them in parts, under one batch name",
                    RW_MAX_BATCH_JOBS, MAX_BATCH_BYTES >> 20);
        return NULL;
    }
    Rw__JobEvent__Submitted *submitted = RW_NEW(job_event__submitted);
    rw_set_string(&submitted->owner, owner);
    rw_set_string(&submitted->key, job->key);
    submitted->request = rw_message_copy(job->request);
    submitted->command = rw_message_copy(job->command);
    g_ptr_array_add(draft->submissions, submitted);
    g_ptr_array_add(draft->labels, (gpointer)label);
    return submitted;
}

static bool blame(const char *label, GError **error)
{
    return *label != '\0' && rw_fail_within(error, "%s: ", label);
}

static void *commit(RwCall *call, const Draft *draft, RwHandler reply, GError **error)
{
    RwAdmin *admin = call->admin;
    size_t refused;
    if (admin->stopping) {
        g_set_error(error, RW_ERROR, RW_ERROR_REFUSED, "rankwise is being stopped");
        return NULL;
    }
    if (!rw_store_check_space(rw_engine_store(admin->engine), error))
        return NULL;
    if (admin->service != NULL &&
        !rw_service_admit(admin->service, call, draft->submissions, error))
        return NULL;
    g_autoptr(GPtrArray) jobs =
        rw_engine_submit_all(admin->engine, (Rw__JobEvent__Submitted **)draft->submissions->pdata,
                             draft->submissions->len, &refused, error);
    if (jobs == NULL) {
        blame(draft->labels->pdata[refused], error);
        return NULL;
    }
    RW_EACH (RwJob, job, jobs)
        g_ptr_array_add(call->jobs, g_strdup(job->record->id));
    return rw_call_commit(call, reply);
}

/* To a Slurm script, the ID of an array's first job stands for the whole array. */
static bool await_whole_array(RwAdmin *admin, Rw__Request *request, GError **error)
{
    RW_EACH_FIELD (char, id, request, after) {
        const RwJob *job = rw_core_find(rw_engine_core(admin->engine), id);
        rw_auto Rw__Job *first = job != NULL
                                     ? rw_message_copy(job->record)
                                     : rw_store_read_job(rw_engine_store(admin->engine), id, NULL);
        const Rw__Script__Slurm *slurm = first != NULL ? rw_command_slurm(first->command) : NULL;
        if (slurm == NULL || !g_str_equal(slurm->array_job, id))
            continue;
        if (*request->after_batch && !g_str_equal(request->after_batch, first->request->batch))
            return rw_fail(error, RW_ERROR_INVALID,
                           "after: job %s is an array, and a job can wait for one batch only; "
                           "submit the arrays with one --batch",
                           id);
        rw_set_string(&request->after_batch, first->request->batch);
    }
    return true;
}

static bool prepare(RwAdmin *admin, Rw__SubmitJobRequest *job, GError **error)
{
    if (strlen(job->key) > MAX_KEY_BYTES)
        return rw_fail(error, RW_ERROR_INVALID, "key: longer than %d bytes", MAX_KEY_BYTES);
    if (g_str_has_prefix(job->key, RW_RERUN_KEY))
        return rw_fail(error, RW_ERROR_INVALID, "key: '" RW_RERUN_KEY "' is kept for reruns");
    if (job->command != NULL &&
        protobuf_c_message_get_packed_size(&job->command->base) > MAX_COMMAND_BYTES)
        return rw_fail(error, RW_ERROR_INVALID, "command: over %d MiB, with its environment",
                       MAX_COMMAND_BYTES >> 20);
    if (job->request == NULL)
        job->request = RW_NEW(request);
    if (job->request->pods != NULL)
        return rw_fail(error, RW_ERROR_INVALID, "pods: only a job on Kubernetes has them");
    if (rw_command_slurm(job->command) != NULL && !await_whole_array(admin, job->request, error))
        return false;
    return admin->runner->prepare(admin->runner, job, error);
}

/* Whether the key has a job already, which is then one of the call's. */
static bool recall(RwCall *call, const char *key)
{
    char *id = rw_engine_find_key(call->admin->engine, key);
    if (id != NULL)
        g_ptr_array_add(call->jobs, id);
    return id != NULL;
}

void *rw_method_submit_job(RwAdmin *admin, RwCall *call, GError **error)
{
    Rw__SubmitJobRequest *job = call->request;
    g_auto(Draft) draft = draft_new();
    if (recall(call, job->key))
        return rw_call_commit(call, rw_reply_with_job);
    if (!prepare(admin, job, error) || add(&draft, call->user, job, "", error) == NULL)
        return NULL;
    return commit(call, &draft, rw_reply_with_job, error);
}

static char *key_of_member(const Rw__SubmitBatchRequest *batch, guint position)
{
    return *batch->key != '\0' ? g_strdup_printf("%s/%u", batch->key, position) : g_strdup("");
}

static bool recall_members(RwCall *call)
{
    for (;;) {
        g_autofree char *key = key_of_member(call->request, call->jobs->len);
        if (!recall(call, key))
            return call->jobs->len > 0;
    }
}

static Rw__Command *complete_command(const Rw__Command *own, const Rw__Command *shared)
{
    if (own == NULL || shared == NULL || own->n_environment > 0)
        return rw_message_copy(own);
    Rw__Command whole = *own;
    whole.environment = shared->environment;
    whole.n_environment = shared->n_environment;
    whole.limits = shared->limits;
    whole.n_limits = shared->n_limits;
    whole.has_umask_case = shared->has_umask_case;
    whole.umask = shared->umask;
    return rw_message_copy(&whole);
}

/* Slurm names an array after its first job. */
static void name_array(Rw__Command *command, const char *array, uint64_t first)
{
    if (rw_command_slurm(command) == NULL)
        return;
    rw_set_string(&command->script->slurm->array, array);
    rw_set_printf(&command->script->slurm->array_job, "%" G_GUINT64_FORMAT, first);
}

static bool add_entry(Draft *draft, RwCall *call, const Rw__SubmitBatchRequest__Entry *entry,
                      GError **error)
{
    const Rw__SubmitBatchRequest *batch = call->request;
    rw_auto Rw__SubmitJobRequest *job = RW_NEW(submit_job_request);
    rw_set_string(&job->key, batch->key);
    job->request = rw_message_copy(entry->request);
    job->command = complete_command(entry->command, batch->shared);
    if (!prepare(call->admin, job, error))
        return false;
    if (*entry->array == '\0')
        return add(draft, call->user, job, entry->label, error) != NULL;

    g_autoptr(GArray) indexes = rw_array_parse(entry->array, &job->request->batch_limit, error);
    if (indexes == NULL)
        return rw_fail_within(error, "array: ");
    name_array(job->command, entry->array,
               rw_core_next_serial(rw_engine_core(call->admin->engine)) + draft->submissions->len);
    for (guint i = 0; i < indexes->len; i++) {
        Rw__JobEvent__Submitted *member = add(draft, call->user, job, entry->label, error);
        if (member == NULL)
            return false;
        rw_array_make_member(member->request, member->command, g_array_index(indexes, uint32_t, i));
    }
    return true;
}

/* A new batch is named after its first job, such as "solver-17". */
static void name_members(const Draft *draft, RwCall *call)
{
    Rw__JobEvent__Submitted **members = (Rw__JobEvent__Submitted **)draft->submissions->pdata;
    g_autofree char *name =
        g_strdup_printf("%.40s-%" G_GUINT64_FORMAT, members[0]->request->app,
                        rw_core_next_serial(rw_engine_core(call->admin->engine)));
    for (guint i = 0; i < draft->submissions->len; i++) {
        rw_take_string(&members[i]->key, key_of_member(call->request, i));
        if (*members[i]->request->batch == '\0')
            rw_set_string(&members[i]->request->batch, name);
    }
}

void *rw_method_submit_batch(RwAdmin *admin G_GNUC_UNUSED, RwCall *call, GError **error)
{
    const Rw__SubmitBatchRequest *batch = call->request;
    g_auto(Draft) draft = draft_new();
    if (recall_members(call))
        return rw_call_commit(call, rw_reply_with_ids);
    if (batch->n_entries == 0) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "entries: there is no job to submit");
        return NULL;
    }
    RW_EACH_FIELD (Rw__SubmitBatchRequest__Entry, entry, batch, entries) {
        if (!add_entry(&draft, call, entry, error)) {
            blame(entry->label, error);
            return NULL;
        }
    }
    name_members(&draft, call);
    return commit(call, &draft, rw_reply_with_ids, error);
}

/* A job has one rerun at most, which its key ensures. */
static bool add_rerun(Draft *draft, RwCall *call, const char *id, GError **error)
{
    g_autofree char *key = g_strconcat(RW_RERUN_KEY, id, NULL);
    if (recall(call, key)) {
        const char *rerun = call->jobs->pdata[call->jobs->len - 1];
        /* While that is under way, this may be the same call, repeated. */
        return rw_core_find(rw_engine_core(call->admin->engine), rerun) != NULL ||
               rw_fail(error, RW_ERROR_REFUSED, "job %s was run again as job %s; rerun that one",
                       id, rerun);
    }
    rw_auto Rw__Job *old = rw_store_read_job(rw_engine_store(call->admin->engine), id, error);
    if (old == NULL)
        return false;
    if (!rw_job_has_ended(old))
        return rw_fail(error, RW_ERROR_REFUSED, "job %s has not ended", id);
    if (old->command == NULL)
        return rw_fail(error, RW_ERROR_REFUSED, "job %s is an MPIJob: apply it again", id);

    Rw__SubmitJobRequest job = RW__SUBMIT_JOB_REQUEST__INIT;
    rw_set_string(&old->command->terminal, "");
    job.request = old->request;
    job.command = old->command;
    job.key = key;
    return add(draft, old->owner, &job, "", error) != NULL;
}

static int by_serial(gconstpointer a, gconstpointer b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

/* Oldest first, so that a rerun can wait for the reruns of the jobs that its original waited for.
 */
static GPtrArray *list_for_rerun(RwCall *call, GError **error)
{
    const Rw__RerunJobsRequest *asked = call->request;
    RwStore *store = rw_engine_store(call->admin->engine);
    if (*asked->batch != '\0' && !rw_store_check_batch(store, call->user, asked->batch, error))
        return NULL;
    GPtrArray *ids = rw_store_list_failures(store, call->user, asked->batch);
    RW_EACH_FIELD (char, id, asked, ids)
        g_ptr_array_add(ids, g_strdup(id));
    g_ptr_array_sort(ids, by_serial);
    return ids;
}

void *rw_method_rerun_jobs(RwAdmin *admin G_GNUC_UNUSED, RwCall *call, GError **error)
{
    g_autoptr(GPtrArray) ids = list_for_rerun(call, error);
    g_auto(Draft) draft = draft_new();
    if (ids == NULL)
        return NULL;
    for (guint i = 0; i < ids->len; i++) {
        bool repeated = i > 0 && g_str_equal(ids->pdata[i], ids->pdata[i - 1]);
        if (!repeated && !add_rerun(&draft, call, ids->pdata[i], error))
            return NULL;
    }
    return commit(call, &draft, rw_reply_with_ids, error);
}
