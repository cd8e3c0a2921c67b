#include "coordinator/kube/access/rules.h"

#include "common/error.h"
#include "coordinator/store/archive.h"

typedef enum {
    CLUSTER, /* the right must hold everywhere */
    JOB,     /* in the namespace of the job in the request's `id`, or that is its `owner` */
} Scope;

typedef struct {
    const char *methods; /* between spaces */
    Scope scope;
    const char *verb, *group, *resource, *subresource;
} Rule;

#define OURS "rankwise.io"
#define MPIJOBS "kubeflow.org", "mpijobs"

/* These need nothing, since what they tell of jobs is narrowed. */
static const char OPEN[] = " ListJobs GetUsage ";

/* The coordinator would do these with its own rights, which are far wider than any caller's. */
static const char CLOSED[] = " SubmitJob SubmitBatch RerunJobs Stop ";

static const Rule RULES[] = {
    {" GetJob WaitJob ListJobEvents ReadLog CancelJob HoldJob ReleaseJob ResizeJob ", JOB, "get",
     MPIJOBS},
    {" ReadLog ", JOB, "get", "", "pods", "log"},
    {" CancelJob ", JOB, "delete", MPIJOBS},
    {" CancelBatch ", JOB, "deletecollection", MPIJOBS},
    {" GetStatus ListNodes PlanJob Watch GetHistory ListApps GetPower ", CLUSTER, "get", OURS,
     "capacity"},
    {" HoldJob ReleaseJob ResizeJob ", JOB, "patch", MPIJOBS},
    {" DrainNode ResumeNode ", CLUSTER, "patch", "", "nodes"},
};

/* For any method that is named nowhere above. */
static const Rule ADMINISTER = {NULL, CLUSTER, "update", OURS, "scheduler"};

static bool is_among(const RwMethod *method, const char *methods)
{
    g_autofree char *word = g_strconcat(" ", method->name, " ", NULL);
    return strstr(methods, word) != NULL;
}

static json_t *need_of(const Rule *rule, const char *space, const char *name)
{
    return json_pack("{ss ss ss ss* ss ss*}", "verb", rule->verb, "group", rule->group, "resource",
                     rule->resource, "subresource", rule->subresource, "namespace", space, "name",
                     name);
}

json_t *rw_rules_need_to_list(const char *space)
{
    return need_of(&(Rule){NULL, JOB, "list", MPIJOBS}, space, NULL);
}

char *rw_rules_describe(const json_t *need)
{
    const char *space = RW_TEXT_AT(need, "namespace"), *group = RW_TEXT_AT(need, "group");
    const char *part = RW_TEXT_AT(need, "subresource");
    return g_strconcat(RW_TEXT_AT(need, "verb"), " ", RW_TEXT_AT(need, "resource"),
                       *group ? "." : "", group, *part ? "/" : "", part,
                       *space ? " in the job's namespace" : "", NULL);
}

/* What RBAC is asked about. For a name, the answer must not tell whether there is such a job. */
static GStrv locate_job(RwEngine *engine, char **id, GError **error)
{
    if (strchr(*id, '/') != NULL) {
        GStrv place = g_strsplit(*id, "/", 3);
        g_autofree char *start = g_strconcat(*id, "/", NULL);
        char *found = rw_store_find_key_start(rw_engine_store(engine), start);
        if (found != NULL)
            rw_take_string(id, found);
        return place;
    }
    rw_auto Rw__Job *job = rw_engine_describe(engine, *id, error);
    if (job == NULL)
        return NULL;
    g_auto(GStrv) key = g_strsplit(job->key, "/", 3);
    return g_strdupv((char *[]){job->owner, key[0] != NULL ? key[1] : NULL, NULL});
}

/* The namespace that a request is about, and the job's name if it is about one. */
static GStrv locate(RwEngine *engine, void *request, GError **error)
{
    char **id = rw_string_field(request, "id"), **owner = rw_string_field(request, "owner");
    return id != NULL ? locate_job(engine, id, error)
                      : g_strdupv((char *[]){owner != NULL ? *owner : "", NULL});
}

json_t *rw_rules_needs(RwEngine *engine, RwCall *call, GError **error)
{
    if (is_among(call->method, CLOSED)) {
        g_set_error(error, RW_ERROR, RW_ERROR_FORBIDDEN,
                    "nobody may call %s in a cluster; use kubectl and helm", call->method->name);
        return NULL;
    }
    g_auto(GStrv) place = locate(engine, call->request, error);
    if (place == NULL)
        return NULL;
    json_t *needs = json_array();
    for (const Rule *rule = RULES; rule < RULES + G_N_ELEMENTS(RULES); rule++) {
        bool named = rule->scope == JOB && rule->subresource == NULL;
        if (is_among(call->method, rule->methods))
            json_array_append_new(
                needs, need_of(rule, rule->scope == JOB ? place[0] : "", named ? place[1] : NULL));
    }
    if (json_array_size(needs) == 0 && !is_among(call->method, OPEN))
        json_array_append_new(needs, need_of(&ADMINISTER, "", NULL));
    return needs;
}

json_t *rw_rules_spaces_asked(RwEngine *engine, const void *request)
{
    if (((const ProtobufCMessage *)request)->descriptor != &rw__list_jobs_request__descriptor)
        return NULL;
    g_autoptr(GPtrArray) owners = rw_archive_find_owners(rw_engine_store(engine), request);
    json_t *spaces = json_object();
    RW_EACH (char, owner, owners)
        json_object_set_new(spaces, owner, json_false());
    return spaces;
}

void rw_rules_confine(void *request, json_t *spaces)
{
    Rw__ListJobsRequest *filters = request;
    while (filters->n_owners > 0)
        g_free(filters->owners[--filters->n_owners]);
    RW_APPEND(filters, owners, g_strdup("/")); /* no namespace, where none would mean all */
    const char *space;
    json_t *allowed;
    json_object_foreach (spaces, space, allowed)
        if (json_is_true(allowed))
            RW_APPEND(filters, owners, g_strdup(space));
}

/* One list in a reply, of things that belong to a namespace. */
typedef struct {
    void **items;
    size_t *count;
    const char *(*space_of)(RwEngine *engine, const void *item);
    void (*free)(void *item);
} List;

static const char *space_of_usage(RwEngine *engine G_GNUC_UNUSED, const void *usage)
{
    return ((const Rw__Usage *)usage)->owner;
}

static const char *space_of_summary(RwEngine *engine G_GNUC_UNUSED, const void *summary)
{
    return ((const Rw__JobSummary *)summary)->owner;
}

static const char *space_of_id(RwEngine *engine, const void *id)
{
    const RwJob *job = rw_core_find(rw_engine_core(engine), id);
    return job != NULL ? job->record->owner : "";
}

static size_t find_lists(const void *reply, List lists[2])
{
    const ProtobufCMessageDescriptor *type = ((const ProtobufCMessage *)reply)->descriptor;
    if (type == &rw__usage_list__descriptor) {
        Rw__UsageList *list = (Rw__UsageList *)reply;
        lists[0] = (List){(void **)list->owners, &list->n_owners, space_of_usage, rw_message_free};
        return 1;
    }
    if (type != &rw__changes__descriptor)
        return 0;
    Rw__Changes *changes = (Rw__Changes *)reply;
    lists[0] = (List){(void **)changes->jobs, &changes->n_jobs, space_of_summary, rw_message_free};
    if (changes->queue == NULL)
        return 1;
    lists[1] = (List){(void **)changes->queue->jobs, &changes->queue->n_jobs, space_of_id, g_free};
    return 2;
}

json_t *rw_rules_spaces_in(RwEngine *engine, const void *reply)
{
    json_t *spaces = json_object();
    List lists[2];
    for (const List *list = lists, *end = lists + find_lists(reply, lists); list < end; list++)
        RW_EACH_OF (void, item, list->items, *list->count)
            json_object_set_new(spaces, list->space_of(engine, item), json_false());
    return spaces;
}

void rw_rules_narrow(RwEngine *engine, void *reply, const json_t *spaces)
{
    List lists[2];
    for (const List *list = lists, *end = lists + find_lists(reply, lists); list < end; list++) {
        size_t kept = 0;
        RW_EACH_OF (void, item, list->items, *list->count) {
            if (json_is_true(RW_AT(spaces, list->space_of(engine, item))))
                list->items[kept++] = item;
            else
                list->free(item);
        }
        *list->count = kept;
    }
}
