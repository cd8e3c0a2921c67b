/* What reaches the coordinator from clients, from agents and from its own database. */
#include <sys/socket.h>

#include "common/error.h"
#include "common/file.h"
#include "common/link.h"
#include "coordinator/api/route.h"
#include "coordinator/core/cluster/surveyor.h"
#include "coordinator/core/job/record.h"
#include "coordinator/engine/summary.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/core.h"

#define TOPOLOGY "numa:2 core:4 pu:2"
#define COMMAND "'command':{'arguments':['/bin/true','{index}'],'directory':'/'}"
#define TRAFFIC "{'ranks':4,'low':[0,1],'high':[3,2],'bytes':[5000,7000]}"

static bool run_json(const FuzzInput *input, GError **error)
{
    const ProtobufCMessageDescriptor *type = &rw__submit_batch_request__descriptor;
    rw_auto void *message = rw_json_to_message(type, input->json, error);
    if (message == NULL)
        return false;
    g_autoptr(json_t) printed = rw_json_from_message(message);
    rw_auto void *again = rw_json_to_message(type, printed, NULL);
    g_assert_nonnull(again);
    g_autoptr(json_t) printed_again = rw_json_from_message(again);
    g_assert_true(json_equal(printed, printed_again));
    return true;
}

/* A line each for the verb, the path, the name and the value of a parameter, and the body. */
static bool run_route(const FuzzInput *input, GError **error)
{
    g_auto(GStrv) parts = g_strsplit(input->text, "\n", 5);
    g_autoptr(json_t) parameters =
        g_strv_length(parts) == 5 ? json_pack("{s[s]}", parts[2], parts[3]) : NULL;
    const RwMethod *method =
        parameters != NULL ? rw_route_find(parts[0], parts[1], parameters, error) : NULL;
    if (method == NULL)
        return false;
    GByteArray body = {(guint8 *)parts[4], (guint)strlen(parts[4])};
    rw_message_free(rw_route_packed_request(method, &body, NULL));
    rw_auto void *request = rw_route_request(method, &body, parameters, error);
    if (request != NULL)
        fuzz_check_reply(request);
    return request != NULL;
}

static GBytes *encode_frames(const FuzzTarget *target, const char *seed)
{
    g_autoptr(GBytes) packed = fuzz_pack_seed(target->type, seed);
    uint32_t size = (uint32_t)g_bytes_get_size(packed);
    GByteArray *frames = g_byte_array_new();
    for (int i = 0; i < 2; i++)
        g_byte_array_append(g_byte_array_append(frames, (guint8 *)&size, sizeof size),
                            g_bytes_get_data(packed, NULL), size);
    return g_byte_array_free_to_bytes(frames);
}

static void count_frame(const void *message, void *counts)
{
    fuzz_check_reply(message);
    ((int *)counts)[0]++;
}

static void count_end(void *counts)
{
    ((int *)counts)[1]++;
}

static bool run_frames(const FuzzInput *input, GError **error G_GNUC_UNUSED)
{
    static const RwLinkHandler handler = {count_frame, count_end};
    int ends[2], counts[2] = {0};
    g_assert_cmpint(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), ==, 0);
    RwLink *link = rw_link_new(ends[0], &rw__local_call__descriptor, &handler, counts);
    g_assert_true(rw_write_all(ends[1], input->text, input->size));
    close(ends[1]);
    fuzz_settle();
    rw_link_free(link);
    g_assert_cmpint(counts[1], ==, 1);
    return counts[0] > 0;
}

/* Job 1 runs and job 2 waits. Only these methods are called, since others act outside the process.
 */
static const char *const CALLS[] = {
    "SubmitJob {'key':'k','request':{'min_ranks':1,'max_ranks':8,'time_limit':60}," COMMAND "}",
    "SubmitJob {'request':{'min_ranks':4,'max_ranks':4,'traffic':" TRAFFIC "}," COMMAND "}",
    "SubmitBatch {'entries':[{'array':'1-3%2','request':{'after':['1']}," COMMAND "}]}",
    "PlanJob {'request':{'min_ranks':2,'max_ranks':16,'sizes':'pow2','app':'a'}}",
    "PlanJob {'request':{'min_ranks':4,'max_ranks':4,'traffic':" TRAFFIC "}}",
    "ImportApps "
    "{'profiles':[{'app':'a','runs':[{'ranks':2,'seconds':9},{'ranks':8,'seconds':4}]}]}",
    "ListJobs {'all':true,'states':['queued'],'owners':['ada'],'page_size':1}",
    "WaitJob {'id':'1','until_started':true}",
    "ResizeJob {'id':'1','ranks':2}",
    "SetPriority {'id':'2','priority':5}",
    "CancelJob {'id':'2'}",
    "RerunJobs {}",
    "GetUsage {'since':1}",
    "GetHistory {'node':'n1'}",
    "SetPower {'budget_watts':500,'node_budgets':[{'node':'n1','watts':300}]}",
    "ListNodes {}",
    "Watch {}",
    NULL,
};

/* An input is the number of one of CALLS, for its method, and then a packed request. */
static const RwMethod *method_of(guint8 number)
{
    const char *call = CALLS[number % (G_N_ELEMENTS(CALLS) - 1)];
    g_autofree char *name = g_strndup(call, strcspn(call, " "));
    return rw_admin_find_method(name, NULL);
}

static GBytes *join_call(guint8 number, GBytes *packed)
{
    return g_byte_array_free_to_bytes(
        g_byte_array_prepend(g_bytes_unref_to_array(packed), &number, 1));
}

static GBytes *encode_call(const FuzzTarget *target G_GNUC_UNUSED, const char *seed)
{
    guint8 number = 0;
    while (CALLS[number] != seed)
        number++;
    return join_call(number,
                     fuzz_pack_seed(rw_method_request_type(method_of(number)), strchr(seed, ' ')));
}

static GBytes *mutate_call(const FuzzTarget *target G_GNUC_UNUSED, GBytes *input, GRand *dice)
{
    size_t size;
    const guint8 *data = g_bytes_get_data(input, &size);
    if (size == 0)
        return NULL;
    g_autoptr(GBytes) packed = g_bytes_new(data + 1, size - 1);
    GBytes *changed = fuzz_mutate_packed(rw_method_request_type(method_of(*data)), packed, dice);
    return changed != NULL ? join_call(*data, changed) : NULL;
}

typedef struct {
    RwCall call;
    bool accepted;
    GError **error;
} Caller;

static void take_answer(RwCall *call, const void *reply, const GError *error)
{
    Caller *caller = (Caller *)call;
    g_assert_true((reply == NULL) != (error == NULL));
    caller->accepted = reply != NULL;
    if (reply != NULL)
        fuzz_check_reply(reply);
    else
        g_propagate_error(caller->error, g_error_copy(error));
}

/* Takes the request. */
static bool call(RwAdmin *admin, const RwMethod *method, void *request, GError **error)
{
    Caller caller = {{.method = method, .user = "ada", .request = request, .answer = take_answer},
                     .error = error};
    rw_admin_begin(admin, &caller.call);
    while (caller.call.admin != NULL && caller.call.timer == 0)
        g_main_context_iteration(NULL, TRUE);
    rw_call_clear(&caller.call);
    return caller.accepted;
}

static void populate(RwCore *core)
{
    g_autoptr(RwMachine) machine = rw_machine_new(rw_topology_from_synthetic(TOPOLOGY, NULL));
    rw_cluster_join(rw_core_cluster(core), "n1", machine, NULL);
    RwJob *job = test_submit_as(core, "ada", "ranks=2..4 resizable=memory app=a", rw_now());
    rw_core_schedule(core, rw_now());
    rw_core_started(core, job, rw_now());
    rw_core_hold(core, test_submit_as(core, "ada", "ranks=2..8 app=a", rw_now()), true, rw_now());
}

/* Whatever one caller asks, the next can still list the jobs and plan another. */
static bool serve(const char *database, const RwMethod *method, void *request, GError **error)
{
    g_autoptr(RwEngine) engine = rw_engine_open(database, NULL);
    g_autoptr(RwRunner) runner = rw_local_runner_new(engine);
    g_autoptr(RwAdmin) admin = rw_admin_new(engine, runner, NULL);
    populate(rw_engine_core(engine));
    bool accepted = call(admin, method, request, error);
    Rw__PlanJobRequest *plan = RW_NEW(plan_job_request);
    plan->request = test_request_new("ranks=1..8 app=a");
    g_assert_true(call(admin, rw_admin_find_method("PlanJob", NULL), plan, NULL) ||
                  g_str_equal(method->name, "SetPower")); /* a budget may leave no room */
    g_assert_true(
        call(admin, rw_admin_find_method("ListJobs", NULL), RW_NEW(list_jobs_request), NULL));
    return accepted;
}

static bool run_admin(const FuzzInput *input, GError **error)
{
    const RwMethod *method = method_of((guint8)*input->text);
    void *request = rw_message_unpack(rw_method_request_type(method), input->text + 1,
                                      MAX(input->size, 1) - 1, error);
    if (request == NULL)
        return false;
    char folder[] = "/dev/shm/rankwise-XXXXXX"; /* where a commit waits for no disk */
    g_autofree char *database = g_build_filename(g_mkdtemp(folder), "database", NULL);
    bool accepted = serve(database, method, request, error);
    rw_remove_tree(folder);
    return accepted;
}

static void observe(RwCluster *cluster, RwNode *node, const Rw__Hello *hello)
{
    g_autoptr(RwSurveyor) surveyor = rw_surveyor_new(cluster);
    g_autoptr(GHashTable) changed = g_hash_table_new(NULL, NULL);
    RW_REPLACE(node->survey, rw_message_copy(hello->survey));
    if (hello->sample != NULL)
        rw_node_observe(node, hello->sample);
    rw_surveyor_review(surveyor, changed);
    rw_auto Rw__NodeSummary *summary = rw_summarize_node(node, 1000);
    fuzz_check_reply(summary);
}

/* Whatever one agent says of its node and its job, the next job still starts. */
static bool run_agent(const FuzzInput *input, GError **error G_GNUC_UNUSED)
{
    const Rw__Hello *hello = input->message;
    const Rw__Report *report = hello->report;
    g_autoptr(RwCore) core = test_core_new(TOPOLOGY, 2);
    RwCluster *cluster = rw_core_cluster(core);
    RwJob *job = test_submit_and_schedule(core, "ranks=4 app=a", 1000);
    observe(cluster, cluster->nodes->pdata[0], hello);
    for (size_t i = 0; report != NULL && i < report->n_tasks; i++) {
        const Rw__TaskStatus *status = report->tasks[i];
        rw_core_progress(core, job, status->progress, status->progress_time);
        if (status->outcome != NULL)
            rw_core_ended(core, job, status->outcome, 1100);
    }
    rw_core_settle(core);
    const RwJob *next = test_submit_and_schedule(core, "ranks=4..12 prefer=4 app=a", 1200);
    g_assert_cmpint(next->record->state, ==, RW__JOB__STATE__RUNNING);
    return true;
}

static bool run_events(const FuzzInput *input, GError **error)
{
    const Rw__JobEventList *list = input->message;
    rw_auto Rw__Job *record = RW_NEW(job);
    RW_EACH_FIELD (Rw__JobEvent, event, list, events) {
        if (!rw_record_apply(record, event, error))
            return false;
        rw_auto Rw__Job *shown = rw_record_publish(record);
        g_assert_true(shown->command == NULL || shown->command->n_environment == 0);
        fuzz_check_reply(shown);
    }
    return true;
}

#define ALLOCATION "'allocation':{'ranks':2,'shares':[{'bindings':[{'rank':1},{'cpus':'0'}]}]}"

const FuzzTarget fuzz_calls[] = {
    {"json", run_json,
     SEEDS("{'key':'k','entries':[{'request':{'min_ranks':1,'priority':-1,'time_limit':1.5,"
           "'layout':'pack','array_index':0,'memory_per_rank':9,'traffic':" TRAFFIC "},"
           "'command':{'arguments':['a',{'base64':'/w=='}],'limits':[{'soft':-1}]}}]}"),
     &fuzz_json},
    {"route", run_route,
     SEEDS("GET\n/v1/jobs\nstates\nfailed\n", "GET\n/v1/jobs/7/wait\ntimeout_seconds\n1.5\n",
           "POST\n/v1/jobs\nkey\nk\n{\"request\": {\"min_ranks\": 2}}")},
    {"frames", run_frames, SEEDS("{'method':'GetJob','request':'\\n\\u00017'}"),
     &(const FuzzForm){encode_frames}, &rw__local_call__descriptor},
    {"admin", run_admin, CALLS, &(const FuzzForm){encode_call, mutate_call}},
    {"agent", run_agent,
     SEEDS("{'sample':{'time':1050,'cores':[{'cpus':'0-1','own':0.5,'others':0.2}],'memory':"
           "[{'total':9000,'free':800}],'readings':{'bandwidth':[{'numa_node':1,'others_gbs':9}],"
           "'jobs':[{'job':'1','gbs':4}]},'power':{'watts':200,'idle_watts':50,'peak_watts':300,'"
           "can_cap':true,'packages':[{'cpus':'0-7'}],"
           "'jobs':[{'job':'1','joules':900,'watts':20}]}},'survey':{'hardware':{'kind':'k'},'"
           "calibration':{'kind':"
           "'k','speeds':[{'cpus':'0-15','gflops':9}],'curves':[{'points':[{'cores':1,'gbs':9},"
           "{'cores':4,'gbs':20}]}]},'probe_address':'a','latencies':[{'node':'n2',"
           "'round_trip_seconds':0.01}]},'report':{'tasks':[{'progress':0.5,'progress_time':1050,"
           "'outcome':{'exit_code':0,'run_seconds':100,'traffic':" TRAFFIC "}}]}}"),
     &fuzz_message, &rw__hello__descriptor},
    {"events", run_events,
     SEEDS("{'events':[{'job':'1','submitted':{'request':{},'command':{'environment':['A=b']}}},"
           "{'held':{}},{'prioritized':{}},{'allocated':{" ALLOCATION "}},{'started':{}},"
           "{'resize_offered':{" ALLOCATION "}},{'resized':{}},{'resize_offered':{" ALLOCATION "}},"
           "{'resize_abandoned':{}},{'requeued':{}},{'ended':{'exit_code':1}}]}"),
     &fuzz_message, &rw__job_event_list__descriptor},
    {NULL},
};
