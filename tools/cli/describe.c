#include "tools/cli/describe.h"

#include <stdio.h>

#include "common/array.h"
#include "common/command.h"
#include "common/units.h"
#include "tools/cli/client.h"
#include "tools/cli/print.h"

static void add_decision(RwTable *facts, const Rw__Decision *decision)
{
    if (decision == NULL)
        return;
    rw_table_add_fact(facts, "Size", "%s", decision->why_size);
    rw_table_add_fact(facts, "Place", "%s", decision->why_place);
}

static void print_options(const Rw__Decision *decision)
{
    if (decision == NULL || decision->n_options < 2)
        return;
    RwTable *table = rw_table_new("RANKS\tWAIT\tRUN\t");
    RW_EACH_FIELD (Rw__Decision__Option, option, decision, options) {
        rw_table_add(table, "%u", option->ranks);
        rw_table_add(table, "%s", rw_duration_text(option->wait_seconds).text);
        rw_table_add(table, "%s", rw_duration_text(option->run_seconds).text);
        rw_table_add(table, "%s", option->ranks == decision->ranks ? "chosen" : "");
    }
    putchar('\n');
    rw_table_print(table);
}

static void print_resizes(const Rw__Job *job)
{
    if (job->n_resizes == 0)
        return;
    RwTable *table = rw_table_new("AFTER\tRESIZE\tWHY\tRESULT");
    RW_EACH_FIELD (Rw__Resize, resize, job, resizes) {
        rw_table_add(table, "%s", rw_duration_text(resize->offer_time - job->start_time).text);
        rw_table_add(table, "%u to %u", resize->from_ranks, resize->to_ranks);
        rw_table_add(table, "%s", resize->reason);
        if (resize->end_time == 0)
            rw_table_add(table, "under way");
        else if (*resize->refusal != '\0')
            rw_table_add(table, "not done: %s", resize->refusal);
        else
            rw_table_add(table, "paused for %s", rw_duration_text(resize->pause_seconds).text);
    }
    putchar('\n');
    rw_table_print(table);
}

static void add_resizing(RwTable *facts, const Rw__Job *job)
{
    Rw__Request__Resizable way = job->request->resizable;
    if (way != RW__REQUEST__RESIZABLE__NO)
        rw_table_add_fact(facts, "Resizable", "%s%s",
                          way == RW__REQUEST__RESIZABLE__MEMORY ? "in memory" : "by restart",
                          job->size_held ? ", but held at its size" : "");
    if (job->progress > 0)
        rw_table_add_fact(facts, "Progress", "%.0f%%", 100 * job->progress);
}

static void add_energy(RwTable *facts, const Rw__Job *job)
{
    const Rw__Energy *energy = job->energy;
    if (energy == NULL)
        return;
    bool ended = rw_job_has_ended(job);
    double watts = ended ? energy->joules / MAX(rw_job_elapsed(job), 1e-3) : energy->watts;
    rw_table_add_fact(facts, "Energy", "%s, at %s %s", rw_joules_text(energy->joules).text,
                      rw_watts_text(watts).text, ended ? "on average" : "now");
    rw_table_add_fact(facts, "Energy mode", "%s", energy->state);
    if (energy->grace_seconds >= 0.1)
        rw_table_add_fact(facts, "Lost to caps", "about %s%s",
                          rw_duration_text(energy->lost_seconds).text,
                          job->time_limit > 0 ? ", which does not count against its limit" : "");
}

static void print_placement(Rw__Binding **placement, size_t count)
{
    if (count == 0)
        return;
    RwTable *table = rw_table_new("RANK\tNODE\tCPUS\tMEMS");
    RW_EACH_OF (Rw__Binding, binding, placement, count) {
        rw_table_add(table, "%u", binding->rank);
        rw_table_add(table, "%s", binding->node);
        rw_table_add(table, "%s", binding->cpus);
        rw_table_add(table, "%s", binding->mems);
    }
    putchar('\n');
    rw_table_print(table);
}

double rw_job_elapsed(const Rw__Job *job)
{
    return (job->end_time ?: rw_now()) - (job->start_time ?: job->submit_time);
}

static void add_times(RwTable *facts, const Rw__Job *job)
{
    g_autoptr(GDateTime) submitted = g_date_time_new_from_unix_local((gint64)job->submit_time);
    g_autofree char *when = g_date_time_format(submitted, "%F %T");
    double waited = (job->start_time ?: job->end_time ?: rw_now()) - job->submit_time;
    rw_table_add_fact(facts, "Submitted", "%s by %s", when, job->owner);
    rw_table_add_fact(facts, "Waited", "%s", rw_duration_text(waited).text);
    if (job->start_time > 0)
        rw_table_add_fact(facts, "Ran", "%s", rw_duration_text(rw_job_elapsed(job)).text);
    if (job->time_limit > 0)
        rw_table_add_fact(facts, "Time limit", "%s", rw_duration_text(job->time_limit).text);
}

static void add_use(RwTable *facts, const Rw__Job *job)
{
    if (job->cpu_efficiency > 0)
        rw_table_add_fact(facts, "CPU efficiency", "%.0f%%", 100 * job->cpu_efficiency);
    if (job->peak_memory > 0)
        rw_table_add_fact(facts, "Peak memory", "%s", rw_bytes_text(job->peak_memory).text);
    rw_table_add_fact(facts, "Advice", "%s", job->advice);
}

char *rw_job_cluster_name(const Rw__Job *job)
{
    g_auto(GStrv) key = g_strsplit(job->key, "/", 3);
    bool named = g_getenv(RW_RELAY_VARIABLE) != NULL && g_strv_length(key) == 3;
    return named ? g_strjoin("/", key[0], key[1], NULL) : NULL;
}

void rw_describe_job(const Rw__Job *job)
{
    g_autofree char *name = rw_job_cluster_name(job);
    RwTable *facts = rw_table_new(NULL);
    rw_table_add_fact(facts, "Job", "%s", job->id);
    rw_table_add_fact(facts, "Name", "%s", name ?: "");
    rw_table_add_fact(facts, "State", "%s%s", rw_enum_name(&rw__job__state__descriptor, job->state),
                      job->cancelling ? ", being cancelled" : "");
    rw_table_add_fact(facts, "Reason", "%s", job->reason);
    if (job->has_exit_code_case == RW__JOB__HAS_EXIT_CODE_EXIT_CODE)
        rw_table_add_fact(facts, "Exit code", "%d", job->exit_code);
    rw_table_add_fact(facts, "App", "%s", job->request->app);
    rw_table_add_fact(facts, "Batch", "%s", job->request->batch);
    if (rw_array_is_member(job->request))
        rw_table_add_fact(facts, "Index", "%u", job->request->array_index);
    if (g_str_has_prefix(job->key, RW_RERUN_KEY))
        rw_table_add_fact(facts, "Rerun of", "%s", job->key + strlen(RW_RERUN_KEY));
    if (job->command != NULL) {
        g_autofree char *command = rw_command_format(job->command);
        g_autofree char *directory = rw_bytes_to_string(job->command->directory);
        rw_table_add_fact(facts, "Command", "%s", command);
        if (job->command->image != NULL) {
            g_autofree char *image = rw_bytes_to_string(job->command->image->path);
            rw_table_add_fact(facts, "Image", "%s %.19s", image, job->command->image->digest);
        }
        rw_table_add_fact(facts, "Directory", "%s", directory);
    }
    add_times(facts, job);
    add_energy(facts, job);
    add_use(facts, job);
    add_resizing(facts, job);
    add_decision(facts, job->decision);
    rw_table_print(facts);
    print_options(job->decision);
    print_resizes(job);
    print_placement(job->placement, job->n_placement);
}

void rw_describe_plan(const Rw__Plan *plan)
{
    RwTable *facts = rw_table_new(NULL);
    rw_table_add_fact(facts, "Start", "%s%s", *plan->reason ? "later: it " : "now", plan->reason);
    add_decision(facts, plan->decision);
    rw_table_print(facts);
    print_options(plan->decision);
    RwTable *drawing = rw_table_new("CORES");
    RW_EACH_FIELD (char, line, plan, drawing)
        rw_table_add(drawing, "%s", line);
    putchar('\n');
    rw_table_print(drawing);
    print_placement(plan->placement, plan->n_placement);
}
