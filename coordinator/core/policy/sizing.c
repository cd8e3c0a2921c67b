#include "coordinator/core/policy/sizing.h"

#include <math.h>

#include "coordinator/core/cluster/fit.h"
#include "coordinator/core/place/place.h"

/* A rank that shares its core runs at half speed. Several lose more, since they spin while they
 * wait for each other's time slices: two ranks were measured at 5 to 10 times slower. */
static const double CROWDED_SLOWDOWN = 2, CROWDED_TEAM_SLOWDOWN = 8;
/* A trial may be expected to lose this part of the time of the runs before it, and at most one. */
static const double TRIAL_BUDGET = 0.05;
/* How far a little-known size is given the benefit of the doubt, in standard deviations. Many, as
 * codes that scale badly are rare, but lose a lot at every run. */
static const double OPTIMISM = 4;

enum {
    HINTS = 5
};

static void add_option(RwSizing *sizing, uint32_t ranks)
{
    size_t at = sizing->n_options;
    while (at > 0 && sizing->options[at - 1].ranks > ranks)
        at--;
    if (at > 0 && sizing->options[at - 1].ranks == ranks)
        return;
    memmove(&sizing->options[at + 1], &sizing->options[at],
            (sizing->n_options++ - at) * sizeof sizing->options[0]);
    sizing->options[at] = (Rw__Decision__Option)RW__DECISION__OPTION__INIT;
    sizing->options[at].ranks = ranks;
}

/* A ladder over the range, and the sizes that the moment suggests. */
static void list_options(RwSizing *sizing, const RwJob *job, uint32_t most,
                         const uint32_t hints[HINTS])
{
    uint32_t ladder[RW_MAX_OPTIONS - HINTS];
    size_t steps = rw_job_ladder(job, most, ladder, G_N_ELEMENTS(ladder));
    sizing->n_options = 0;
    for (size_t i = 0; i < steps; i++)
        add_option(sizing, ladder[i]);
    for (size_t i = 0; steps > 1 && i < HINTS; i++)
        if (hints[i] > ladder[0] && hints[i] < ladder[steps - 1])
            add_option(sizing, rw_sizes_floor(&job->sizes, hints[i]));
}

/* A size that needs slow cores or a second zone may be no faster for being larger. */
static void allow_for_place(RwSizing *sizing, const RwJob *job, const RwCluster *cluster,
                            const RwOutlook *outlook)
{
    if (rw_cluster_is_pool(cluster) || rw_job_request(job)->pods != NULL)
        return;
    g_autofree uint32_t *rooms = g_new(uint32_t, cluster->nodes->len);
    rw_outlook_room(outlook, rw_job_request(job), 0, rooms);
    rw_place_adjust(job, cluster, rooms, sizing->options, sizing->n_options);
}

bool rw_sizing_list(RwSizing *sizing, const RwJob *job, const RwCluster *cluster,
                    const RwOutlook *outlook, int64_t allowance, uint32_t wanted)
{
    const Rw__Request *request = rw_job_request(job);
    uint32_t each = request->cores_per_rank, most = rw_fit_up_to(request, cluster, job->sizes.max);
    sizing->crowded = rw_cluster_crowded_cores(cluster);
    uint32_t room = rw_outlook_room_up_to(outlook, request, 0, most + sizing->crowded);
    sizing->capped = allowance / each < most;
    uint32_t quiet = room - MIN(room, (sizing->crowded + each - 1) / each);
    list_options(sizing, job, (uint32_t)MIN(most, allowance / each),
                 (uint32_t[HINTS]){request->preferred_ranks, wanted, room, quiet,
                                   rw_outlook_room_up_to(outlook, request, INFINITY, most)});

    for (size_t i = 0; i < sizing->n_options; i++) {
        Rw__Decision__Option *option = &sizing->options[i];
        option->run_seconds = rw_job_seconds(job, option->ranks);
        if (sizing->crowded > 0 && option->ranks > quiet)
            option->run_seconds *= option->ranks > 1 ? CROWDED_TEAM_SLOWDOWN : CROWDED_SLOWDOWN;
    }
    if (sizing->n_options > 1 && sizing->options[0].ranks <= room)
        allow_for_place(sizing, job, cluster, outlook);
    rw_outlook_set_waits(outlook, job, sizing->options, sizing->n_options);
    return sizing->n_options > 0 && isfinite(sizing->options[0].wait_seconds);
}

static double cost_of(const RwSizing *sizing, const RwJob *job, const Rw__Decision__Option *option)
{
    return rw_price_cost(&sizing->price, rw_job_cores(job, option->ranks), option->wait_seconds,
                         option->run_seconds);
}

void rw_sizing_choose(RwSizing *sizing, const RwJob *job, RwPrice price)
{
    double least = INFINITY;
    sizing->price = price;
    sizing->chosen_by = RW_CHOSEN_BY_PRICE;
    sizing->chosen = 0;
    for (size_t i = 0; i < sizing->n_options; i++) {
        const Rw__Decision__Option *option = &sizing->options[i];
        double cost = cost_of(sizing, job, option);
        double worthwhile = rw_sizing_choice(sizing)->run_seconds * RW_WORTH_GROWING;
        if (cost < least && (i == 0 || option->run_seconds < worthwhile)) {
            least = cost;
            sizing->chosen = i;
        }
    }
}

void rw_sizing_impose(RwSizing *sizing, uint32_t ranks)
{
    sizing->price = (RwPrice){0};
    sizing->chosen_by = RW_CHOSEN_FOR_BATCH;
    sizing->chosen = 0;
    for (size_t i = 0; i < sizing->n_options; i++)
        if (sizing->options[i].ranks <= ranks && isfinite(sizing->options[i].wait_seconds))
            sizing->chosen = i;
}

void rw_sizing_take_share(RwSizing *sizing, uint32_t ranks, double patience)
{
    sizing->chosen_by = RW_CHOSEN_AS_SHARE;
    sizing->chosen = 0;
    for (size_t i = 1; i < sizing->n_options; i++) {
        const Rw__Decision__Option *option = &sizing->options[i];
        if (option->ranks <= ranks && option->wait_seconds <= patience &&
            option->run_seconds < rw_sizing_choice(sizing)->run_seconds)
            sizing->chosen = i;
    }
}

static bool is_on_trial(const char *app, const RwCluster *cluster)
{
    RW_EACH (RwJob, job, cluster->holders)
        if (job->trial && g_str_equal(rw_job_request(job)->app, app))
            return true;
    return false;
}

/* Starts now, and is in no danger from the time limit. */
static bool is_safe_to_try(const RwJob *job, const Rw__Decision__Option *option)
{
    double limit = rw_job_time_limit(job, option->ranks);
    return option->wait_seconds == 0 &&
           (limit == 0 || rw_job_seconds_at_most(job, option->ranks) < limit);
}

void rw_sizing_consider_trial(RwSizing *sizing, const RwJob *job, const RwCluster *cluster)
{
    const Rw__Decision__Option *usual = rw_sizing_choice(sizing);
    if (job->curve.n_points == 0 || rw_curve_is_erratic(&job->curve) || usual->wait_seconds > 0)
        return;
    double usual_cost = cost_of(sizing, job, usual);
    double affordable = usual_cost * (1 + MIN(TRIAL_BUDGET * job->curve.runs, 1));
    double known_doubt = rw_curve_doubt(&job->curve, usual->ranks);
    double best = usual_cost * (1 - TRIAL_BUDGET);
    size_t trial = sizing->chosen;

    for (size_t i = 0; i < sizing->n_options; i++) {
        const Rw__Decision__Option *option = &sizing->options[i];
        double cost = cost_of(sizing, job, option);
        double hope =
            cost * exp(OPTIMISM * (known_doubt - rw_curve_doubt(&job->curve, option->ranks)));
        if (cost <= affordable && hope < best && is_safe_to_try(job, option)) {
            best = hope;
            trial = i;
        }
    }
    if (trial != sizing->chosen && !is_on_trial(rw_job_request(job)->app, cluster)) {
        sizing->chosen = trial;
        sizing->chosen_by = RW_CHOSEN_AS_TRIAL;
    }
}
