/* What people type into an option or an annotation. */
#include <math.h>

#include "common/array.h"
#include "common/options.h"
#include "common/power_options.h"
#include "common/sbatch.h"
#include "common/slurm.h"
#include "common/units.h"
#include "coordinator/core/job/sizes.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/support/core.h"
#include "tools/cli/moment.h"

static bool run_duration(const FuzzInput *input, GError **error)
{
    double seconds, again;
    if (!rw_parse_duration(input->text, &seconds, error))
        return false;
    g_assert_true(seconds > 0 && isfinite(seconds));
    if (seconds >= 1 && seconds <= 1e12) {
        g_assert_true(rw_parse_duration(rw_duration_text(seconds).text, &again, NULL));
        g_assert_cmpfloat_with_epsilon(again / seconds, 1, 0.06);
    }
    return true;
}

static bool run_bytes(const FuzzInput *input, GError **error)
{
    uint64_t bytes, again;
    if (!rw_parse_bytes(input->text, &bytes, error))
        return false;
    if (bytes >= 1024 && bytes < (uint64_t)1 << 50) {
        g_assert_true(rw_parse_bytes(rw_bytes_text(bytes).text, &again, NULL));
        g_assert_cmpfloat_with_epsilon((double)again / (double)bytes, 1, 0.06);
    }
    return true;
}

static bool run_moment(const FuzzInput *input, GError **error)
{
    double time;
    if (!rw_cli_parse_moment("--since", input->text, &time, error))
        return false;
    g_assert_true(time >= 1 && isfinite(time));
    return true;
}

static bool run_cpus(const FuzzInput *input, GError **error)
{
    g_autoptr(RwCpuSet) set = rw_cpuset_parse(input->text, error);
    if (set == NULL)
        return false;
    g_autofree char *text = rw_cpuset_format(set);
    g_autoptr(RwCpuSet) again = rw_cpuset_parse(text, NULL);
    g_assert_true(again != NULL && hwloc_bitmap_isequal(set, again));
    return true;
}

static bool run_array(const FuzzInput *input, GError **error)
{
    uint32_t limit = 1;
    g_autoptr(GArray) indexes = rw_array_parse(input->text, &limit, error);
    if (indexes == NULL)
        return false;
    g_assert_true(limit > 0 && indexes->len > 0 && indexes->len <= RW_MAX_BATCH_JOBS);
    for (guint i = 1; i < indexes->len; i++)
        g_assert_cmpuint(g_array_index(indexes, uint32_t, i - 1), <,
                         g_array_index(indexes, uint32_t, i));
    return true;
}

static bool run_script(const FuzzInput *input, GError **error)
{
    g_auto(RwSbatch) sbatch = {0};
    if (!rw_sbatch_parse(&sbatch, input->text, input->size, error))
        return false;
    rw_auto Rw__Request *request = RW_NEW(request);
    rw_sbatch_apply(&sbatch, request);
    g_assert_true(request->min_ranks > 0 && request->max_ranks <= RW_MAX_RANKS);
    g_free(rw_slurm_file_name(input->text, (char *[]){"SLURM_JOB_ID=7", NULL}));
    fuzz_check_reply(sbatch.script);
    return true;
}

static bool run_sizes(const FuzzInput *input, GError **error)
{
    g_auto(RwSizes) sizes = {0};
    if (!rw_sizes_init(&sizes, 2, 100, input->text, error))
        return false;
    for (uint32_t ranks = 2; ranks <= 100; ranks += 7) {
        uint32_t below = rw_sizes_floor(&sizes, ranks), above = rw_sizes_ceiling(&sizes, ranks);
        g_assert_true(below <= ranks && (above == 0 || above >= ranks) && below + above > 0);
        g_assert_true((below == ranks) == (above == ranks));
    }
    return true;
}

static bool run_owners(const FuzzInput *input, GError **error)
{
    RwOwners *owners = rw_owners_new();
    bool accepted = rw_owners_configure(owners, input->text, NULL, error) &&
                    rw_owners_configure(owners, NULL, input->text, error);
    const RwOwner *owner = rw_owners_get(owners, "alice");
    g_assert_true(owner->max_cores >= 0 && owner->share > 0 && isfinite(owner->share));
    rw_owners_free(owners);
    return accepted;
}

static bool run_power(const FuzzInput *input, GError **error)
{
    g_auto(GStrv) lines = g_strsplit(input->text, "\n", 4);
    if (g_strv_length(lines) < 4)
        return false;
    rw_auto Rw__PowerSettings *settings =
        rw_power_options_parse(&(RwPowerOptions){lines[0], lines[1], lines[2], lines[3]}, error);
    if (settings != NULL)
        fuzz_check_reply(settings);
    return settings != NULL;
}

/* A line has an option's name, a space and its value. What is accepted must be fit to plan. */
static bool run_options(const FuzzInput *input, GError **error)
{
    rw_auto Rw__Request *request = RW_NEW(request);
    g_auto(GStrv) lines = g_strsplit(input->text, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        char *value = *line, *name = strsep(&value, " ");
        if (!rw_request_set_option(request, name, value ?: "", error))
            return false;
    }
    g_autoptr(RwCore) core = test_core_new("numa:2 core:4 pu:2", 2);
    rw_auto Rw__Plan *plan = rw_core_plan(core, "", request, 1000, error);
    if (plan != NULL)
        fuzz_check_reply(plan);
    return plan != NULL;
}

const FuzzTarget fuzz_words[] = {
    {"duration", run_duration, SEEDS("90s", "1h 30m", "1.5 days", "2-08:30:00", "250ms")},
    {"bytes", run_bytes, SEEDS("512M", "1.5 GiB", "2gb", "1023.99G")},
    {"moment", run_moment, SEEDS("2d", "2026-03-01", "2026-03-01T12:30", "2026-03-01T12:30:00Z")},
    {"cpus", run_cpus, SEEDS("0-3,8", " 1, 5 - 9\n", "65535")},
    {"array", run_array, SEEDS("1-500", "1,4,7%2", "0-90:10%20")},
    {"script", run_script,
     SEEDS("#!/bin/sh\n#SBATCH -N 2 --ntasks-per-node=4 -t 1-2:03 # c\nsrun a $SLURM_JOBID",
           "#SBATCH -J 'a b' -o %x-%4j --mem=2G -a 1-9%2\r\n#SBATCH -d afterok:1 --export=A=b")},
    {"sizes", run_sizes, SEEDS("pow2", "square", "multiple:12", "4,9,16")},
    {"owners", run_owners, SEEDS("alice=128", "alice=2,bo=3")},
    {"power", run_power, SEEDS("12kW\n400W,n1=0.3kW,n2=none\nyes\n5%", "none\nnone\nno\n0%")},
    {"options", run_options,
     SEEDS("ranks 2..16\nprefer 4\nsizes pow2\ntime 90m\napp a\npriority -3\nlayout spread",
           "ranks 2\ncores-per-rank 2\nmemory-per-rank 2G\nbandwidth-per-rank 7.5\nnear gpu",
           "ranks 1..8\nresizable memory\nresize-deadline 5s\nbatch b\nbatch-limit 2")},
    {NULL},
};
