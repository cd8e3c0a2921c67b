/* The files that users hand us. */
#include <math.h>

#include "agent/launch/image/environment.h"
#include "agent/launch/image/manifest.h"
#include "common/command.h"
#include "common/kube/kubeconfig.h"
#include "common/traffic.h"
#include "coordinator/core/core.h"
#include "tests/fuzz/fuzz.h"
#include "tools/cli/job_file.h"
#include "tools/offline/cluster_file.h"
#include "tools/offline/runs_file.h"
#include "tools/offline/series_file.h"
#include "tools/simulate/read.h"

static bool run_traffic(const FuzzInput *input, GError **error)
{
    rw_auto Rw__RecordedTraffic *traffic = rw_traffic_load(fuzz_as_file(input), error);
    g_assert_true(traffic == NULL || rw_traffic_check(traffic, NULL));
    return traffic != NULL;
}

static bool run_series(const FuzzInput *input, GError **error)
{
    g_autoptr(GArray) rows = rw_series_file_read(fuzz_as_file(input), error);
    for (guint i = 0; rows != NULL && i < rows->len; i++) {
        const RwSeriesRow *row = &g_array_index(rows, RwSeriesRow, i);
        g_assert_true(row->watts >= 0 && isfinite(row->watts) && isfinite(row->seconds));
        g_assert_true(i == 0 || row->seconds >= row[-1].seconds);
    }
    return rows != NULL;
}

static bool run_runs(const FuzzInput *input, GError **error)
{
    rw_auto Rw__ImportAppsRequest *request = rw_runs_file_read(fuzz_as_file(input), error);
    if (request != NULL)
        fuzz_check_reply(request);
    return request != NULL;
}

static bool run_workload(const FuzzInput *input, GError **error)
{
    g_autoptr(RwWorkload) workload = rw_workload_read(fuzz_as_file(input), error);
    if (workload == NULL)
        return false;
    rw_workload_prepare(workload, 64, &(RwAssumptions){0.5, 4, 1});
    for (guint i = 0; i < workload->jobs->len; i++) {
        const RwWork *work = rw_workload_job(workload, i);
        const RwAsk *ask = &work->ask;
        g_assert_true(ask->min_ranks >= 1 && ask->min_ranks <= 64);
        g_assert_true(ask->min_ranks <= ask->ranks && ask->ranks <= ask->max_ranks);
        g_assert_true(isfinite(ask->submit) && ask->time_limit >= 0 && work->truth.seconds > 0);
        g_assert_true(isfinite(rw_work_seconds(work, ask->min_ranks)));
    }
    return workload->jobs->len > 0;
}

static bool run_cluster_file(const FuzzInput *input, GError **error)
{
    /* hwloc's own parser is not ours to mend, and a large machine is only slow. */
    if (g_regex_match_simple("(count|:)[ :]*[0-9]{3}|indexes", input->text, G_REGEX_RAW, 0))
        return false;
    g_autoptr(RwCore) core = rw_core_new(0);
    if (!rw_cluster_file_load(fuzz_as_file(input), rw_core_cluster(core), error))
        return false;
    Rw__Request request = RW__REQUEST__INIT;
    request.min_ranks = 1;
    request.max_ranks = 12;
    request.bandwidth_per_rank = 5;
    rw_auto Rw__Plan *plan = rw_core_plan(core, "", &request, 1000, error);
    return plan != NULL;
}

static bool keep_words(char **words, const char *label G_GNUC_UNUSED, void *lines,
                       GError **error G_GNUC_UNUSED)
{
    g_ptr_array_add(lines, g_strdupv(words));
    return true;
}

static GPtrArray *read_job_file(const FuzzInput *input, GError **error)
{
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func((GDestroyNotify)g_strfreev);
    return rw_job_file_read(fuzz_as_file(input), keep_words, lines, error) ? g_steal_pointer(&lines)
                                                                           : NULL;
}

/* A command, as `show` prints it, is a line of a job file for the same words. */
static bool run_job_file(const FuzzInput *input, GError **error)
{
    g_autoptr(GPtrArray) lines = read_job_file(input, error);
    if (lines == NULL)
        return false;
    rw_auto Rw__Command *command = RW_NEW(command);
    RW_APPEND(command, arguments, rw_bytes_from_string("--"));
    for (char **word = lines->pdata[0]; *word != NULL; word++)
        RW_APPEND(command, arguments, rw_bytes_from_string(*word));
    g_autofree char *text = rw_command_format(command);
    g_autoptr(GPtrArray) again = read_job_file(&(FuzzInput){text, strlen(text)}, NULL);
    g_assert_nonnull(again);
    g_assert_cmpstrv((char **)again->pdata[0] + 1, lines->pdata[0]);
    return true;
}

/* An image's index, manifest and configuration, all in one object. */
static bool run_image(const FuzzInput *input, GError **error)
{
    g_auto(GStrv) own = rw_manifest_environment(input->json);
    g_auto(GStrv) merged = rw_environment_merge((char *[]){"PATH=/host", "A=b", NULL}, own);
    g_assert_cmpstr(g_environ_getenv(merged, "PATH"), !=, "/host");
    rw_manifest_check_platform(input->json, NULL);
    g_autoptr(json_t) index = rw_manifest_narrow_index(input->json, "1", error);
    g_autofree char *name = index != NULL ? rw_manifest_config_name(input->json, error) : NULL;
    /* It becomes the name of a folder. */
    g_assert_true(name == NULL || g_regex_match_simple("^[0-9a-f]{64}\\z", name, 0, 0));
    return name != NULL;
}

static bool run_kubeconfig(const FuzzInput *input, GError **error)
{
    g_autoptr(RwKubeConfig) config = g_new0(RwKubeConfig, 1);
    return rw_kubeconfig_read(config, fuzz_as_file(input), NULL, error);
}

const FuzzTarget fuzz_files[] = {
    {"traffic", run_traffic,
     SEEDS("0,5,1\n5,0,2\n1,2,0\n", "# bytes\r\n;a;b\r\na;;1.234,5\r\nb;\"2 000\";0\r\n",
           "0 1e3\n2.5 0\n")},
    {"series", run_series,
     SEEDS("unix_s,watts\n1,200\n2,210.5\n", "\ufeffPower\nt;W\n1;\"3,5\"\n\n2;4\n")},
    {"runs", run_runs,
     SEEDS("app,ranks,seconds,input\n\"a \"\"b\"\"\",4,92.5,x\nc,8,01:30:00,\n",
           "[{\"app\": \"a\", \"runs\": [{\"ranks\": 2, \"seconds\": 5.5}]}]")},
    {"swf", run_workload,
     SEEDS("; MaxProcs: 64\n1 0 5 100 4 -1 -1 4 200 -1 1 7 -1 -1 -1 -1 -1 -1\n"
           "2 9 0 50 -1 -1 -1 8 -1 -1 0 -1 -1 -1 -1 -1 -1 -1\n")},
    {"sacct", run_workload,
     SEEDS("JobID|User|JobName|Submit|Start|End|Elapsed|Timelimit|AllocTRES|State\n"
           "7|u|a|b|2024-03-01T14:05:00|1709301960|2024-03-02T00:00:00|1-02:03:04|UNLIMITED|"
           "mem=1G,cpu=8|COMPLETED\n",
           "JobID Submit              Elapsed  NCPUS\n----- ------------------- -------- -----\n"
           "8     2024-03-01T14:05:00 00:10:00     4\n")},
    {"jsonl", run_workload,
     SEEDS("{'id':17,'submit':12,'user':'u','app':'a','batch':'b','resizable':true,'ranks':16,"
           "'min_ranks':4,'max_ranks':64,'time_limit':7200,'truth':{'seconds':53,'parallel':0.8}}"),
     &fuzz_json},
    {"cluster-file", run_cluster_file,
     SEEDS("nodes:\n  - &a\n    name: a\n    count: 2\n    topology: \"numa:2 core:2 pu:2\"\n"
           "    zone: east\n    speed: 1.5\n    busy: [0-1, 4]\n    bandwidth_gbs: 50\n"
           "    bandwidth_used_gbs: [40, 5]\n  - {<<: *a, name: b, zone: west, switch: s}\n"
           "latency_ms: [[east, west, 60]]\n")},
    {"job-file", run_job_file,
     SEEDS("# shots\n-n 2 -- ./a 'b c' \"d\\\"e\" f#g # note\r\nrankwise submit \\\n  -- x\\ y\n")},
    {"image", run_image,
     SEEDS(
         "{'os':'linux','architecture':'arm64','manifests':[{'platform':{'os':'x'}},{'digest':'d',"
         "'annotations':{'org.opencontainers.image.ref.name':'a:1'}}],'config':{'Env':['PATH=/b'],"
         "'digest':'sha256:0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef'}}"),
     &fuzz_json},
    {"kubeconfig", run_kubeconfig,
     SEEDS("current-context: a\ncontexts: [{name: a, context: &c {cluster: b, user: c}}]\n"
           "clusters:\n- name: b\n  cluster: {server: s, certificate-authority: ca, x: *c}\n"
           "users: [{name: c, user: {tokenFile: t, exec: {command: ./p}, as: ~}}]\n")},
    {NULL},
};
