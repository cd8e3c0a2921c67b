#include "coordinator/core/place/habits.h"

#include "common/traffic.h"
#include "coordinator/core/place/inference.h"

/* For placing an app of which nothing is known: enough to keep it from memory that is in demand. */
static const double ASSUMED_GBS = 0.5;
/* Shorter runs are mostly start-up. */
static const double SHORTEST_SECONDS = 30;

enum {
    TRAFFIC_SIZES_KEPT = 4,
    MOST_TRIALS = 2,
};

/* Counters tell without a trial. */
static bool is_worth_a_trial(const Rw__Habits *habits, const Rw__Request *request)
{
    uint32_t comparable = 0;
    RW_EACH_FIELD (Rw__Encounter, encounter, habits, encounters) {
        if (encounter->samples > 0)
            return false;
        comparable += g_str_equal(encounter->input, request->input);
    }
    return request->layout == RW__REQUEST__LAYOUT__AUTO && comparable > 0 &&
           comparable <= MOST_TRIALS && habits->n_encounters < RW_MAX_ENCOUNTERS;
}

RwAppetite rw_habits_appetite(const RwModel *model, const Rw__Request *request)
{
    if (request->bandwidth_per_rank > 0)
        return (RwAppetite){
            rw_typical_traits(request->bandwidth_per_rank / request->cores_per_rank), true};
    const Rw__Habits *habits = rw_habits_of(model, request->app);
    bool on_trial = habits != NULL && is_worth_a_trial(habits, request);
    if (habits != NULL && habits->appetite > 0)
        return (RwAppetite){rw_traits_of(habits), true, on_trial};
    return (RwAppetite){rw_typical_traits(ASSUMED_GBS), false, on_trial};
}

const Rw__RecordedTraffic *rw_habits_traffic(const RwModel *model, const Rw__Request *request,
                                             uint32_t ranks)
{
    if (request->traffic != NULL && request->traffic->ranks == ranks)
        return request->traffic;
    const Rw__Habits *habits = rw_habits_of(model, request->app);
    for (size_t i = 0; habits != NULL && i < habits->n_traffic; i++)
        if (habits->traffic[i]->ranks == ranks)
            return habits->traffic[i];
    return NULL;
}

static void note_change(GPtrArray *changed, Rw__Profile *profile)
{
    if (!g_ptr_array_find(changed, profile, NULL))
        g_ptr_array_add(changed, profile);
}

static void drop_message(void *messages, size_t *count, size_t index)
{
    void **items = messages;
    rw_message_free(items[index]);
    memmove(items + index, items + index + 1, (--*count - index) * sizeof *items);
}

static void keep_traffic(Rw__Habits *habits, const Rw__RecordedTraffic *traffic)
{
    for (size_t i = habits->n_traffic; i-- > 0;)
        if (habits->traffic[i]->ranks == traffic->ranks)
            drop_message(habits->traffic, &habits->n_traffic, i);
    if (habits->n_traffic >= TRAFFIC_SIZES_KEPT)
        drop_message(habits->traffic, &habits->n_traffic, 0);
    RW_APPEND(habits, traffic, rw_message_copy(traffic));
}

static void keep_encounter(Rw__Habits *habits, const RwJob *job, double seconds)
{
    const Rw__Score *score = rw_job_allocation(job)->score;
    Rw__Encounter *encounter = rw_message_copy(job->company);
    rw_set_string(&encounter->input, rw_job_request(job)->input);
    encounter->ranks = job->record->ranks;
    encounter->seconds = seconds / score->pace / score->distance;
    if (habits->n_encounters >= RW_MAX_ENCOUNTERS)
        drop_message(habits->encounters, &habits->n_encounters, 0);
    RW_APPEND(habits, encounters, encounter);
}

void rw_habits_learn(const RwModel *model, const RwJob *job, const Rw__Outcome *outcome,
                     GPtrArray *changed)
{
    Rw__Profile *profile = rw_model_profile(model, rw_job_request(job)->app);
    bool telling = job->company != NULL && outcome->run_seconds >= SHORTEST_SECONDS;
    bool recorded = outcome->traffic != NULL && rw_traffic_check(outcome->traffic, NULL);
    if (profile == NULL || !(telling || recorded))
        return;
    profile->habits = profile->habits ?: RW_NEW(habits);
    note_change(changed, profile);
    if (recorded)
        keep_traffic(profile->habits, outcome->traffic);
    if (!telling)
        return;

    keep_encounter(profile->habits, job, outcome->run_seconds);
    rw_inference_update(model, profile->habits);
    /* The run also says something about its larger neighbours. */
    RW_EACH_FIELD (Rw__Encounter__Neighbour, neighbour, job->company, neighbours) {
        Rw__Profile *other = rw_model_profile(model, neighbour->app);
        if (other != NULL && other != profile && other->habits != NULL &&
            neighbour->weight >= job->company->own_weight / 2) {
            rw_inference_update(model, other->habits);
            note_change(changed, other);
        }
    }
}
