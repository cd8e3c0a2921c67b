#include "coordinator/api/privacy.h"

#include "common/error.h"

enum {
    MOST_IMPORTED_APPS = 1000 /* with those that the user has already */
};

/* The rest of USER/NAME, or NULL if the name is not the caller's. */
static const char *own_part(const RwCall *call, const char *name)
{
    size_t length = strlen(call->user);
    return strncmp(name, call->user, length) == 0 && name[length] == '/' ? name + length + 1 : NULL;
}

static void qualify(const RwCall *call, char **name)
{
    if (**name != '\0')
        rw_take_string(name, g_strconcat(call->user, "/", *name, NULL));
}

void rw_privacy_qualify_app(const RwCall *call, char **app)
{
    if (own_part(call, *app) == NULL)
        qualify(call, app);
}

/* An operator may name anyone's. */
static void refer_to_app(const RwCall *call, char **app)
{
    if (!call->is_operator || strchr(*app, '/') == NULL)
        rw_privacy_qualify_app(call, app);
}

/* Another user's job is as good as missing. */
static bool check_job(const RwCall *call, const char *id, GError **error)
{
    RwEngine *engine = call->admin->engine;
    const RwJob *job = rw_core_find(rw_engine_core(engine), id);
    rw_auto Rw__Job *past = job ? NULL : rw_store_read_job(rw_engine_store(engine), id, error);
    if (job == NULL && past == NULL)
        return false;
    return g_str_equal(job != NULL ? job->record->owner : past->owner, call->user) ||
           rw_fail(error, RW_ERROR_NOT_FOUND, "there is no job '%s'", id);
}

static bool check_owner(const RwCall *call, const char *owner, GError **error)
{
    return call->is_operator || *owner == '\0' || g_str_equal(owner, call->user) ||
           rw_fail(error, RW_ERROR_FORBIDDEN, "only an operator may see or act for %s", owner);
}

/* As with nice(1). Priority counts between users too, so all would ask for the highest. */
static bool check_priority(const RwCall *call, int32_t priority, int32_t highest, GError **error)
{
    return call->is_operator || priority <= highest ||
           rw_fail(error, RW_ERROR_FORBIDDEN,
                   "priority: only an operator may go above %d; lower your other jobs' instead",
                   highest);
}

static bool confine_submission(const RwCall *call, const Rw__Account *account,
                               const Rw__Request *request, Rw__Command *command, GError **error)
{
    if (command != NULL)
        RW_REPLACE(command->account, rw_message_copy(account));
    for (size_t i = 0; request != NULL && i < request->n_after; i++)
        if (!check_job(call, request->after[i], error))
            return rw_fail_within(error, "after: ");
    return request == NULL || check_priority(call, request->priority, 0, error);
}

static bool confine_job(RwCall *call, const Rw__Account *account, GError **error)
{
    Rw__SubmitJobRequest *job = call->request;
    qualify(call, &job->key);
    return confine_submission(call, account, job->request, job->command, error);
}

static bool confine_batch(RwCall *call, const Rw__Account *account, GError **error)
{
    Rw__SubmitBatchRequest *batch = call->request;
    qualify(call, &batch->key);
    RW_EACH_FIELD (Rw__SubmitBatchRequest__Entry, entry, batch, entries)
        if (!confine_submission(call, account, entry->request, entry->command, error))
            return false;
    return true;
}

/* Not even an operator starts a program as somebody else. */
static bool confine_rerun(RwCall *call, const Rw__Account *account G_GNUC_UNUSED, GError **error)
{
    RW_EACH_FIELD (char, id, (Rw__RerunJobsRequest *)call->request, ids)
        if (!check_job(call, id, error))
            return false;
    return true;
}

static bool confine_plan(RwCall *call, const Rw__Account *account G_GNUC_UNUSED, GError **error)
{
    Rw__PlanJobRequest *plan = call->request;
    if (plan->request == NULL)
        return check_owner(call, plan->owner, error);
    refer_to_app(call, &plan->request->app);
    return check_owner(call, plan->owner, error) &&
           check_priority(call, plan->request->priority, 0, error);
}

static bool confine_listing(RwCall *call, const Rw__Account *account G_GNUC_UNUSED, GError **error)
{
    Rw__ListJobsRequest *filters = call->request;
    refer_to_app(call, &filters->app);
    RW_EACH_FIELD (char, owner, filters, owners)
        if (!check_owner(call, owner, error))
            return false;
    if (filters->n_owners == 0 && (!call->is_operator || *filters->batch != '\0'))
        RW_APPEND(filters, owners, g_strdup(call->user));
    return true;
}

static bool confine_import(RwCall *call, const Rw__Account *account G_GNUC_UNUSED, GError **error)
{
    const RwModel *model = rw_core_model(rw_engine_core(call->admin->engine));
    g_autoptr(GPtrArray) known = rw_model_list(model);
    size_t count = 0;
    RW_EACH (Rw__Profile, profile, known)
        count += own_part(call, profile->app) != NULL;
    RW_EACH_FIELD (Rw__Profile, profile, (Rw__ImportAppsRequest *)call->request, profiles) {
        refer_to_app(call, &profile->app);
        if (rw_model_profile(model, profile->app) == NULL && ++count > MOST_IMPORTED_APPS)
            return rw_fail(error, RW_ERROR_EXHAUSTED, "a user can import up to %d apps",
                           MOST_IMPORTED_APPS);
    }
    return true;
}

/* For a request that names one job, owner or app at most. */
static bool confine_reference(RwCall *call, const Rw__Account *account G_GNUC_UNUSED,
                              GError **error)
{
    char **id = rw_string_field(call->request, "id"), **app = rw_string_field(call->request, "app");
    char **owner = rw_string_field(call->request, "owner");
    if (app != NULL)
        refer_to_app(call, app);
    return (id == NULL || call->is_operator || check_job(call, *id, error)) &&
           (owner == NULL || check_owner(call, *owner, error));
}

/* Of the job that the request names; NULL if that has ended. */
static const Rw__Job *find_record(const RwCall *call)
{
    const char *id = *rw_string_field(call->request, "id");
    const RwJob *job = rw_core_find(rw_engine_core(call->admin->engine), id);
    return job != NULL && !rw_job_has_ended(job->record) ? job->record : NULL;
}

static bool confine_priority(RwCall *call, const Rw__Account *account, GError **error)
{
    const Rw__SetPriorityRequest *asked = call->request;
    const Rw__Job *job = find_record(call);
    return confine_reference(call, account, error) &&
           (job == NULL || check_priority(call, asked->priority, job->highest_priority, error));
}

static bool confine_release(RwCall *call, const Rw__Account *account, GError **error)
{
    const Rw__Job *job = find_record(call);
    return confine_reference(call, account, error) &&
           (call->is_operator || job == NULL || !job->held_by_operator ||
            rw_fail(error, RW_ERROR_FORBIDDEN, "job %s is held by an operator", job->id));
}

static const struct {
    const char *methods; /* between spaces */
    bool (*confine)(RwCall *call, const Rw__Account *account, GError **error);
} RULES[] = {
    {" SubmitJob ", confine_job},
    {" SubmitBatch ", confine_batch},
    {" RerunJobs ", confine_rerun},
    {" PlanJob ", confine_plan},
    {" ListJobs ", confine_listing},
    {" ImportApps ", confine_import},
    {" SetPriority ", confine_priority},
    {" ReleaseJob ResizeJob ", confine_release},
    {" GetJob WaitJob ReadLog ListJobEvents CancelJob HoldJob CancelBatch ListApps ForgetApp "
     "Watch GetHistory GetUsage ListNodes GetPower GetStatus GetToken ",
     confine_reference},
};

bool rw_privacy_confine(RwCall *call, const Rw__Account *account, GError **error)
{
    g_autofree char *word = g_strconcat(" ", call->method->name, " ", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(RULES); i++)
        if (strstr(RULES[i].methods, word) != NULL)
            return RULES[i].confine(call, account, error);
    return call->is_operator ||
           rw_fail(error, RW_ERROR_FORBIDDEN,
                   "only an operator of the system-wide service may call %s", call->method->name);
}

static bool is_own_live_job(const RwCall *call, const char *id)
{
    const RwJob *job = rw_core_find(rw_engine_core(call->admin->engine), id);
    return job != NULL && g_str_equal(job->record->owner, call->user);
}

/* By whichever field says whose it is. The events of a job came through a check of that job. */
static bool may_see(const RwCall *call, ProtobufCMessage *item)
{
    char **owner = rw_string_field(item, "owner"), **app = rw_string_field(item, "app");
    char **job = rw_string_field(item, "job");
    if (call->is_operator || item->descriptor == &rw__job_event__descriptor)
        return true;
    return owner != NULL ? g_str_equal(*owner, call->user)
           : app != NULL ? own_part(call, *app) != NULL
                         : job == NULL || is_own_live_job(call, *job);
}

static void narrow_list(const RwCall *call, ProtobufCMessage **items, size_t *count)
{
    size_t kept = 0;
    RW_EACH_OF (ProtobufCMessage, item, items, *count) {
        if (may_see(call, item)) {
            rw_privacy_narrow(call, item);
            items[kept++] = item;
        } else {
            rw_message_free(item);
        }
    }
    *count = kept;
}

static void narrow_ids(const RwCall *call, char **ids, size_t *count)
{
    size_t kept = 0;
    RW_EACH_OF (char, id, ids, *count) {
        if (call->is_operator || is_own_live_job(call, id))
            ids[kept++] = id;
        else
            g_free(id);
    }
    *count = kept;
}

static void unqualify(const RwCall *call, char **name)
{
    if (name != NULL && own_part(call, *name) != NULL)
        rw_take_string(name, g_strdup(own_part(call, *name)));
}

static void narrow_field(const RwCall *call, void *message, const ProtobufCFieldDescriptor *field)
{
    void *values = (void *)rw_field_value(message, field, 0);
    size_t *count = G_STRUCT_MEMBER_P(message, field->quantifier_offset);
    bool repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
    if (field->type == PROTOBUF_C_TYPE_MESSAGE && repeated)
        narrow_list(call, values, count);
    else if (field->type == PROTOBUF_C_TYPE_MESSAGE)
        rw_privacy_narrow(call, *(void **)values);
    else if (field->type == PROTOBUF_C_TYPE_STRING && repeated && g_str_equal(field->name, "jobs"))
        narrow_ids(call, values, count);
}

/* It walks the whole reply, so that a list which is added later is covered too. */
void rw_privacy_narrow(const RwCall *call, void *reply)
{
    const ProtobufCMessageDescriptor *type = ((ProtobufCMessage *)reply)->descriptor;
    unqualify(call, rw_string_field(reply, "app"));
    unqualify(call, rw_string_field(reply, "key"));
    for (const ProtobufCFieldDescriptor *field = type->fields;
         field < type->fields + type->n_fields; field++)
        if (rw_field_count(reply, field) > 0)
            narrow_field(call, reply, field);
}
