/* Whatever the damage to a file, it gives sound jobs or an error that names the line. */
#include <math.h>
#include <stdio.h>

#include "tools/offline/runs_file.h"
#include "tools/simulate/read.h"

static const char *const workloads[] = {
    "; MaxProcs: 64\n"
    "1 0 5 100 4 -1 -1 4 200 -1 1 3 1 -1 1 -1 -1 -1\n"
    "2 10 0 50 -1 -1 -1 8 -1 -1 1 4 1 -1 1 -1 -1 -1\n",

    "JobID|JobName|Submit|Start|End|Elapsed|Timelimit|AllocTRES\n"
    "7|a|b|2024-03-01T10:00:00|2024-03-01T10:01:00|2024-03-01T11:01:00|01:00:00|1-00:00:00|cpu=8\n"
    "7.0|x|2024-03-01T10:01:00|2024-03-01T10:01:00|Unknown|59:00||cpu=2K,mem=1G\n",

    ("\"JobID\",Submit,ElapsedRaw,\"NCPUS\"\n"
     "\"7\",\"1709287200\",60,8\n"
     "8,1709287201,\"6\",2\n"),

    "   JobID              Submit    Elapsed  AllocCPUS \n"
    "-------- ------------------- ---------- ---------- \n"
    "7        2024-03-01T10:00:00   00:10:00          8 \n",

    "{\"id\": 1, \"submit\": 0, \"ranks\": 4, \"min_ranks\": 2, \"max_ranks\": 8, \"user\": \"u\","
    " \"time_limit\": 99, \"truth\": {\"seconds\": 50, \"parallel\": 0.8}}\n",
};

static const char *const runs[] = {
    "app,ranks,seconds,input\nrtm,4,92.5,\"a,b\"\nrtm,8,1m,c\n",
    "[{\"app\": \"rtm\", \"runs\": [{\"ranks\": 4, \"seconds\": 92.5}]}]\n",
};

static char *path;

static void write_damaged(const char *text, GRand *random, int edits)
{
    static const char *const insertions[] = {"|",   ",",     "\"",         " ",   "\n", "\r",
                                             "-",   ":",     ".",          "0",   "K",  ";",
                                             "nan", "1e300", "9999999999", "\xff"};
    g_autoptr(GString) file = g_string_new(text);
    for (; edits > 0 && file->len > 0; edits--) {
        int at = g_rand_int_range(random, 0, (int)file->len);
        int cut = g_rand_int_range(random, 0, 4);
        g_string_erase(file, at, MIN(cut * cut, (int)file->len - at));
        if (g_rand_boolean(random))
            g_string_insert(file, at,
                            insertions[g_rand_int_range(random, 0, G_N_ELEMENTS(insertions))]);
    }
    FILE *out = fopen(path, "w");
    fputs(file->str, out);
    g_assert_cmpint(fclose(out), ==, 0);
}

static void check_jobs(RwWorkload *workload)
{
    rw_workload_prepare(workload, 64, &(RwAssumptions){1, 4, 1});
    for (guint i = 0; i < workload->jobs->len; i++) {
        const RwWork *work = rw_workload_job(workload, i);
        const RwAsk *ask = &work->ask;
        g_assert_true(0 < ask->min_ranks && ask->min_ranks <= ask->ranks);
        g_assert_true(ask->ranks <= ask->max_ranks && ask->min_ranks <= 64);
        g_assert_true(isfinite(ask->submit) && isfinite(ask->time_limit) && ask->time_limit >= 0);
        double seconds = rw_work_seconds(work, ask->max_ranks);
        g_assert_true(isfinite(seconds) && seconds > 0);
    }
}

static void test_workloads(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 4000; round++) {
        int edits = round / (int)G_N_ELEMENTS(workloads) % 4;
        g_autoptr(GError) error = NULL;
        write_damaged(workloads[round % G_N_ELEMENTS(workloads)], random, edits);
        g_autoptr(RwWorkload) workload = rw_workload_read(path, &error);
        g_assert_true((workload == NULL) == (error != NULL));
        g_assert_true(edits > 0 || (workload != NULL && workload->jobs->len > 0));
        if (workload != NULL)
            check_jobs(workload);
        else
            g_assert_nonnull(strstr(error->message, ": line "));
    }
}

static void test_runs(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 1000; round++) {
        int edits = round / (int)G_N_ELEMENTS(runs) % 4;
        g_autoptr(GError) error = NULL;
        write_damaged(runs[round % G_N_ELEMENTS(runs)], random, edits);
        rw_auto Rw__ImportAppsRequest *request = rw_runs_file_read(path, &error);
        g_assert_true((request == NULL) == (error != NULL));
        if (edits == 0)
            g_assert_cmpfloat(request->profiles[0]->runs[0]->seconds, ==, 92.5);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    close(g_file_open_tmp(NULL, &path, NULL));
    g_test_add_func("/files/workloads", test_workloads);
    g_test_add_func("/files/runs", test_runs);
    int status = g_test_run();
    unlink(path);
    return status;
}
