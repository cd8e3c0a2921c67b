#include "coordinator/core/policy/explain.h"

#include <math.h>

#include "common/units.h"
#include "coordinator/core/cluster/fit.h"
#include "coordinator/core/place/account.h"
#include "coordinator/core/pods/shortage.h"
#include "coordinator/core/power/verdict.h"

static void add_basis(GString *text, const RwCurve *curve)
{
    if (curve->basis == RW_BASIS_GUESS)
        g_string_append(text, "; no run time is known yet, so times are guesses");
    else if (curve->basis == RW_BASIS_TIME_LIMIT)
        g_string_append(text, ", going by its time limit");
    else
        g_string_append_printf(text, ", going by %u earlier run%s%s", curve->runs,
                               rw_plural(curve->runs),
                               curve->basis == RW_BASIS_OTHER_INPUTS ? " on other inputs" : "");
}

static void add_why_not_larger(GString *text, const RwSizing *sizing)
{
    const Rw__Decision__Option *chosen = rw_sizing_choice(sizing);
    const Rw__Decision__Option *largest = &sizing->options[sizing->n_options - 1];
    uint32_t queued = sizing->price.rivals.queued;

    if (largest->run_seconds >= chosen->run_seconds * 0.95 && sizing->crowded > 0)
        g_string_append_printf(text, "other programs keep %u core%s busy", sizing->crowded,
                               rw_plural(sizing->crowded));
    else if (largest->run_seconds >= chosen->run_seconds * 0.95)
        g_string_append_printf(text, "%u would be no faster", largest->ranks);
    else if (sizing->lacks_power && largest->wait_seconds > chosen->wait_seconds)
        g_string_append_printf(text, "the power budget has no room for %u", largest->ranks);
    else if (queued > 0)
        g_string_append_printf(text, "the %u other waiting job%s can put more cores to better use",
                               queued, rw_plural(queued));
    else if (largest->wait_seconds > chosen->wait_seconds)
        g_string_append_printf(text, "it is not worth waiting for room for %u", largest->ranks);
    else
        g_string_append(text, "more would gain little, and other jobs are likely to come");
}

static char *explain_size(const RwJob *job, const RwSizing *sizing)
{
    const Rw__Decision__Option *chosen = rw_sizing_choice(sizing);
    const RwSizes *sizes = &job->sizes;
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%u rank%s", chosen->ranks, rw_plural(chosen->ranks));
    if (sizes->min == sizes->max)
        return g_string_free(g_string_append(text, ", a fixed size"), FALSE);

    g_string_append_printf(text, " of %u..%u: ", sizes->min, sizes->max);
    if (sizing->n_options == 1 && !sizing->capped)
        g_string_append(text, "the only size that fits");
    else if (sizing->chosen_by == RW_CHOSEN_FOR_BATCH)
        g_string_append(text, "the size at which its batch finishes soonest");
    else if (sizing->chosen_by == RW_CHOSEN_AS_SHARE)
        g_string_append(text, "its share of the cores for now, as it can be resized");
    else if (sizing->chosen_by == RW_CHOSEN_AS_TRIAL)
        g_string_append(text, "a trial, as this size is little known and may do better");
    else if (sizing->chosen + 1 < sizing->n_options)
        add_why_not_larger(text, sizing);
    else if (sizing->capped)
        g_string_append(text, "the most that its owner's limit on cores allows");
    else if (sizing->price.rivals.queued == 0)
        g_string_append(text, "the fastest size, and no other job waits");
    else
        g_string_append(text, "the fastest size, and it makes good use of its cores");
    if (job->curve.basis != RW_BASIS_GUESS)
        g_string_append_printf(text, "; expected to take %s",
                               rw_duration_text(chosen->run_seconds).text);
    add_basis(text, &job->curve);
    if (job->fewest_by_memory > sizes->min)
        g_string_append_printf(text, "; with fewer than %u, each rank would need too much memory",
                               job->fewest_by_memory);
    return g_string_free(text, FALSE);
}

Rw__Decision *rw_explain_decision(const RwJob *job, const RwSizing *sizing,
                                  const Rw__Allocation *allocation, const RwCluster *cluster)
{
    Rw__Decision *decision = RW_NEW(decision);
    if (rw_cluster_is_pool(cluster))
        return decision;
    rw_take_string(&decision->why_size, explain_size(job, sizing));
    if (allocation != NULL)
        rw_take_string(&decision->why_place,
                       rw_account_explain(rw_job_request(job), allocation, cluster));
    if (job->curve.basis != RW_BASIS_GUESS)
        decision->predicted_seconds = rw_sizing_choice(sizing)->run_seconds;
    decision->ranks = rw_sizing_choice(sizing)->ranks;
    for (size_t i = 0; i < sizing->n_options; i++)
        if (isfinite(sizing->options[i].wait_seconds))
            RW_APPEND(decision, options, rw_message_copy(&sizing->options[i]));
    return decision;
}

static void add_closed_nodes(GString *text, uint32_t count, const char *state)
{
    if (count > 0)
        g_string_append_printf(text, "; %u node%s %s", count, count == 1 ? " is" : "s are", state);
}

static void add_shortage(GString *text, const RwJob *job, const RwCluster *cluster)
{
    uint32_t smallest = rw_job_fewest_ranks(job), ranks = job->waiting.ranks ?: smallest;
    RwRoom need = rw_fit_demand(rw_job_request(job), ranks), free = {0};
    uint32_t fit = 0, offline = 0, drained = 0;
    RW_EACH (RwNode, node, cluster->nodes) {
        offline += !node->online;
        drained += node->online && node->drained;
        if (rw_node_is_open(node)) {
            free.cores += MAX(rw_pods_cores_in(node, &node->free), 0);
            free.memory = MAX(free.memory, node->free.memory);
            fit += rw_fit_ranks(rw_job_request(job), node, node->free);
        }
    }

    g_string_append_printf(text, "%s %ld core%s, and %ld of %ld %s free",
                           ranks > smallest ? "would finish sooner with" : "needs",
                           (long)need.cores, rw_plural(need.cores), (long)free.cores,
                           (long)rw_cluster_cores(cluster), free.cores == 1 ? "is" : "are");
    if (free.cores >= need.cores && fit < ranks && need.memory > 0)
        g_string_append_printf(
            text, ", but it needs %s of memory, and %s is not promised to others",
            rw_bytes_text(need.memory).text, rw_bytes_text(MAX(free.memory, 0)).text);
    else if (free.cores >= need.cores && fit < ranks)
        g_string_append(text, ", but scattered over too many nodes");
    else if (fit >= ranks && job->waiting.behind > 0)
        g_string_append_printf(text, ", but kept for job %" G_GUINT64_FORMAT, job->waiting.behind);
    add_closed_nodes(text, offline, "offline");
    add_closed_nodes(text, drained, "drained");
}

static bool rests_on_a_guess(const RwCluster *cluster)
{
    RW_EACH (RwJob, job, cluster->holders)
        if (job->curve.basis == RW_BASIS_GUESS)
            return true;
    return false;
}

static void add_turn(GString *text, const RwWaiting *waiting, double now)
{
    if (waiting->position > 1)
        g_string_append_printf(text, "; %u job%s ahead of it", waiting->position - 1,
                               rw_plural(waiting->position - 1));
    if (waiting->start_time > 0)
        g_string_append_printf(text, "; expected to start in about %s",
                               rw_duration_text(MAX(waiting->start_time - now, 0)).text);
}

char *rw_explain_briefly(const RwJob *job, bool stuck, double now)
{
    if (job->obstacle != NULL || stuck)
        return g_strdup(job->obstacle ?: "too few of the nodes that are open suit it");
    GString *text = g_string_new("waits for its turn");
    add_turn(text, &job->waiting, now);
    return g_string_free(text, FALSE);
}

char *rw_explain_wait(const RwJob *job, const RwCluster *cluster, double now)
{
    const RwWaiting *waiting = &job->waiting;
    g_autofree char *power = rw_verdict_why_wait(job, cluster);
    GString *text = g_string_new(NULL);
    if (rw_job_cores(job, job->sizes.min) > rw_owner_allowance(job->owner))
        g_string_append_printf(text, "would take %s past the limit of %" G_GINT64_FORMAT " core%s",
                               job->owner->name, job->owner->max_cores,
                               rw_plural(job->owner->max_cores));
    else if (power != NULL)
        g_string_append(text, power);
    else if (rw_job_request(job)->pods != NULL)
        rw_shortage_explain(text, job, cluster);
    else
        add_shortage(text, job, cluster);
    add_turn(text, waiting, now);
    if (waiting->start_time > 0 && rests_on_a_guess(cluster))
        g_string_append(text, ", a guess, as a running job has no time limit or earlier run");
    return g_string_free(text, FALSE);
}
