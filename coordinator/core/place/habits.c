#include "coordinator/core/place/habits.h"

#include "common/traffic.h"
#include "coordinator/core/place/factors.h"

/* For placing an app of which nothing is known: enough to keep it from memory that is in demand. */
static const double ASSUMED_GBS = 0.5;
/* The prior is log-normal. */
static const double PRIOR_GBS = 1.5, PRIOR_SPREAD = 1.2;
/* An estimate counts once runs have narrowed the prior's spread to this. */
static const double KNOWN_SPREAD = 0.95;
/* Of the logarithms of run times and of counter readings. */
static const double TIME_NOISE = 0.06, COUNTER_NOISE = 0.2;
/* Shorter runs are mostly start-up. */
static const double SHORTEST_SECONDS = 30;
static const double LEAST_GBS = 0.1, MOST_GBS = 30;

enum {
    ENCOUNTERS_KEPT = 16,
    TRAFFIC_SIZES_KEPT = 4,
    MOST_TRIALS = 2,
    CANDIDATES = 24,
};

static Rw__Habits *habits_of(const RwModel *model, const char *app)
{
    const Rw__Profile *profile = rw_model_profile(model, app);
    return profile != NULL ? profile->habits : NULL;
}

static bool is_worth_a_trial(const Rw__Habits *habits, const Rw__Request *request)
{
    uint32_t comparable = 0;
    RW_EACH_FIELD (Rw__Encounter, encounter, habits, encounters)
        comparable += g_str_equal(encounter->input, request->input);
    return request->layout == RW__REQUEST__LAYOUT__AUTO && comparable > 0 &&
           comparable <= MOST_TRIALS;
}

RwAppetite rw_habits_appetite(const RwModel *model, const Rw__Request *request)
{
    if (request->bandwidth_per_rank > 0)
        return (RwAppetite){request->bandwidth_per_rank / request->cores_per_rank, true};
    const Rw__Habits *habits = habits_of(model, request->app);
    if (habits != NULL && habits->appetite > 0)
        return (RwAppetite){habits->appetite, true};
    return (RwAppetite){ASSUMED_GBS, false, habits != NULL && is_worth_a_trial(habits, request)};
}

const Rw__RecordedTraffic *rw_habits_traffic(const RwModel *model, const Rw__Request *request,
                                             uint32_t ranks)
{
    if (request->traffic != NULL && request->traffic->ranks == ranks)
        return request->traffic;
    const Rw__Habits *habits = habits_of(model, request->app);
    for (size_t i = 0; habits != NULL && i < habits->n_traffic; i++)
        if (habits->traffic[i]->ranks == ranks)
            return habits->traffic[i];
    return NULL;
}

/* The posterior of one app's appetite, with those of all others held as they are. */
typedef struct {
    const RwModel *model;
    const Rw__Habits *subject;
    double gbs[CANDIDATES];
    double surprise[CANDIDATES]; /* negative log density */
} Fit;

/* An encounter's load is `fixed + weight * the subject's appetite`. */
typedef struct {
    double fixed, weight;
    uint32_t group; /* the first encounter that did the same work */
} Term;

static double believed(const Rw__Habits *habits)
{
    return habits != NULL && habits->appetite > 0 ? habits->appetite : PRIOR_GBS;
}

static void add_load(const Fit *fit, Term *term, const Rw__Habits *of, double weight)
{
    if (of == fit->subject)
        term->weight += weight;
    else
        term->fixed += weight * believed(of);
}

static Term term_of(const Fit *fit, const Rw__Habits *habits, const Rw__Encounter *encounter)
{
    Term term = {encounter->known_load};
    add_load(fit, &term, habits, encounter->own_weight);
    RW_EACH_FIELD (Rw__Encounter__Neighbour, neighbour, encounter, neighbours)
        add_load(fit, &term, habits_of(fit->model, neighbour->app), neighbour->weight);
    while (habits->encounters[term.group]->ranks != encounter->ranks ||
           !g_str_equal(habits->encounters[term.group]->input, encounter->input))
        term.group++;
    return term;
}

/* Heavy-tailed, so that one run that was slow for other reasons decides nothing. */
static double surprise_at(double error, double noise)
{
    return 2.5 * log1p(error * error / (4 * noise * noise));
}

/* With contention divided out, runs of the same work should have taken the same time. */
static double surprise_of(const Fit *fit, const Rw__Habits *habits, const Term *terms, double gbs)
{
    double own = habits == fit->subject ? gbs : believed(habits), surprise = 0;
    double clean[ENCOUNTERS_KEPT], sums[ENCOUNTERS_KEPT] = {0}, sizes[ENCOUNTERS_KEPT] = {0};
    size_t count = MIN(habits->n_encounters, ENCOUNTERS_KEPT);
    for (size_t i = 0; i < count; i++) {
        const Rw__Encounter *encounter = habits->encounters[i];
        double load = terms[i].fixed + terms[i].weight * gbs;
        clean[i] = log(encounter->seconds / rw_contention(own, load));
        sums[terms[i].group] += clean[i];
        sizes[terms[i].group]++;
        if (encounter->samples > 0 && habits == fit->subject)
            surprise += surprise_at(
                log(MAX(encounter->measured_gbs, LEAST_GBS) * rw_memory_delay(load) / gbs),
                COUNTER_NOISE);
    }
    for (size_t i = 0; i < count; i++)
        surprise +=
            surprise_at(clean[i] - sums[terms[i].group] / sizes[terms[i].group], TIME_NOISE);
    return surprise;
}

static void weigh_evidence(Fit *fit, const Rw__Habits *witness)
{
    Term terms[ENCOUNTERS_KEPT] = {0};
    for (size_t i = 0; i < MIN(witness->n_encounters, ENCOUNTERS_KEPT); i++)
        terms[i] = term_of(fit, witness, witness->encounters[i]);
    for (int i = 0; i < CANDIDATES; i++)
        fit->surprise[i] += surprise_of(fit, witness, terms, fit->gbs[i]);
}

/* The posterior's geometric mean, or 0 if it is hardly narrower than the prior. */
static double conclude(const Fit *fit)
{
    double least = INFINITY, total = 0, mean = 0, square = 0;
    for (int i = 0; i < CANDIDATES; i++)
        least = MIN(least, fit->surprise[i]);
    for (int i = 0; i < CANDIDATES; i++) {
        double weight = exp(least - fit->surprise[i]), x = log(fit->gbs[i]);
        total += weight;
        mean += weight * x;
        square += weight * x * x;
    }
    mean /= total;
    return square / total - mean * mean < KNOWN_SPREAD * KNOWN_SPREAD ? exp(mean) : 0;
}

static void add_once(GPtrArray *list, gpointer item)
{
    if (item != NULL && !g_ptr_array_find(list, item, NULL))
        g_ptr_array_add(list, item);
}

static void estimate(const RwModel *model, Rw__Habits *subject)
{
    Fit fit = {model, subject};
    for (int i = 0; i < CANDIDATES; i++) {
        fit.gbs[i] = LEAST_GBS * pow(MOST_GBS / LEAST_GBS, i / (CANDIDATES - 1.0));
        fit.surprise[i] = pow(log(fit.gbs[i] / PRIOR_GBS) / PRIOR_SPREAD, 2) / 2;
    }
    g_autoptr(GPtrArray) witnesses = g_ptr_array_new();
    add_once(witnesses, subject);
    RW_EACH_FIELD (Rw__Encounter, encounter, subject, encounters)
        RW_EACH_FIELD (Rw__Encounter__Neighbour, neighbour, encounter, neighbours)
            add_once(witnesses, habits_of(model, neighbour->app));
    RW_EACH (Rw__Habits, witness, witnesses)
        weigh_evidence(&fit, witness);
    subject->appetite = conclude(&fit);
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
    if (habits->n_encounters >= ENCOUNTERS_KEPT)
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
    add_once(changed, profile);
    if (recorded)
        keep_traffic(profile->habits, outcome->traffic);
    if (!telling)
        return;

    keep_encounter(profile->habits, job, outcome->run_seconds);
    estimate(model, profile->habits);
    RW_EACH_FIELD (Rw__Encounter__Neighbour, neighbour, job->company, neighbours) {
        Rw__Profile *other = rw_model_profile(model, neighbour->app);
        if (other != NULL && other != profile && other->habits != NULL) {
            estimate(model, other->habits);
            add_once(changed, other);
        }
    }
}
