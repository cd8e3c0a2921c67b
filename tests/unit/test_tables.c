/* Tables as spreadsheets save them mean what the clean ones do, or the message names the cause. */
#include "common/file.h"
#include "tools/offline/runs_file.h"
#include "tools/offline/series_file.h"
#include "tools/simulate/read.h"

static char *folder, *path;

typedef char *(*Reader)(GError **error);

/* Each case is a file, and a pattern for what is read from it or for the message. */
static void check(Reader read, const char *const (*cases)[2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        g_autoptr(GError) error = NULL;
        g_assert_true(rw_file_write_text(path, cases[i][0], NULL));
        g_autofree char *found = read(&error) ?: g_strdup(error->message);
        if (!g_pattern_match_simple(cases[i][1], found))
            g_error("%s gave %s, not %s", cases[i][0], found, cases[i][1]);
    }
}

static char *read_series(GError **error)
{
    g_autoptr(GArray) rows = rw_series_file_read(path, error);
    const RwSeriesRow *row = rows != NULL ? (RwSeriesRow *)rows->data : NULL;
    return row != NULL ? g_strdup_printf("%.0f %g", row->seconds, row->watts) : NULL;
}

static void test_series(void)
{
    static const char *const cases[][2] = {
        {"t,W\n\"1,700,000,010\",\"1,200.5\"\n", "1700000010 1200.5"},
        {"t;W\n1.700.000.010;1.200,5\n", "1700000010 1200.5"},
        {"t;W\n1\u00a0700\u00a0000\u00a0010;1 200,5\n", "1700000010 1200.5"},
        {"Power of 13.03.2024\nt;W\n1;1.200\n2;980,5\n", "1 1200"},
        {"t\tW\n1\t1,200\n2\t980.5\n", "1 1200"},
        {"t\tW\n1\t1,200\n2\t980,5\n", "1 1.2"},
        {"t;W\n1;210.125\n", "1 210.125"},
        {"W,t\n200,1\n100,2\n", "*line 3: *put seconds in the first column*"},
        {"1,NaN\n", "*line 1: 'NaN' is not a number of watts"},
    };
    check(read_series, cases, G_N_ELEMENTS(cases));
}

static char *read_runs(GError **error)
{
    rw_auto Rw__ImportAppsRequest *request = rw_runs_file_read(path, error);
    if (request == NULL)
        return NULL;
    const Rw__Profile *profile = request->profiles[0];
    return g_strdup_printf("%s %u %g", profile->app, profile->runs[0]->ranks,
                           profile->runs[0]->seconds);
}

static void test_runs(void)
{
    static const char *const cases[][2] = {
        {"sep=;\r\napp;ranks;seconds\r\na;1.024;1192,5\r\n", "a 1024 1192.5"},
        {"Runs,,\n,,\nApp,Ranks,Seconds\na,1024.0,\"1,192.5\"\n", "a 1024 1192.5"},
        {"app,ranks,seconds\n\"a \"\"b\"\", c\",2,1.192\n", "a \"b\", c 2 1.192"},
        {"app,ranks,seconds\nTotal,2,3\na,2,3\n", "a 2 3"},
        {"app,ranks,seconds\n5\" disk,2,3\n", "5\" disk 2 3"},
        {"{\"app\": \"a\", \"runs\": [{\"ranks\": 4.0, \"seconds\": 3}]}", "a 4 3"},
        {"app;ranks;seconds\na;2;1.192\n", "*line 2: seconds: '1.192' may be 1.192 or 1192;*"},
        {"app,ranks,seconds\n\"a\nb\",2,3\n", "*line 2: a quote is left open*"},
        {"app,ranks,seconds\na,2.5,3\n", "*line 2: ranks: '2.5' is not a whole number*"},
        {"name,ranks,seconds\na,2,3\n", "*line 1: no column 'app'*"},
    };
    check(read_runs, cases, G_N_ELEMENTS(cases));
}

static char *read_workload(GError **error)
{
    g_autoptr(RwWorkload) workload = rw_workload_read(path, error);
    return workload != NULL ? g_strdup_printf("%u", rw_workload_job(workload, 0)->ask.ranks) : NULL;
}

#define HEADER "JobID,Submit,Elapsed,AllocCPUS\n"
#define JOB "7,2024-03-13T14:05:00,01:00:00,"

static void test_sacct(void)
{
    static const char *const cases[][2] = {
        {"sep=,\n" HEADER JOB "\"1,024\"\n", "1024"},
        {"March,,,\nExported by ann,,,\n,,,\n" HEADER JOB "1K\n", "1024"},
        {"March\nApril\n", "*line 1: 'March' does not begin*"},
    };
    check(read_workload, cases, G_N_ELEMENTS(cases));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    folder = g_dir_make_tmp("rankwise-XXXXXX", NULL);
    path = g_build_filename(folder, "table.csv", NULL);
    g_test_add_func("/tables/series", test_series);
    g_test_add_func("/tables/runs", test_runs);
    g_test_add_func("/tables/sacct", test_sacct);
    int status = g_test_run();
    rw_remove_tree(folder);
    return status;
}
