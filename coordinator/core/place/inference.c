#include "coordinator/core/place/inference.h"

/* The priors: appetite is log-normal, sensitivity normal around what is typical of that appetite,
 * and crowding exponential. */
static const double USUAL_GBS = 2, GBS_SPREAD = 1, SENSITIVITY_SPREAD = 0.3, USUAL_CROWDING = 0.15;
/* Of the logarithms of run times and of counter readings. */
static const double TIME_NOISE = 0.04, COUNTER_NOISE = 0.2;
/* Runs say something once the same work has met loads or densities that differ by this much. */
static const double TELLING_CONTRAST = 0.1;
static const double LEAST_GBS = 0.1, MOST_GBS = 25, MOST_CROWDING = 0.75;

enum {
    GBS_STEPS = 20,
    SENSITIVITY_STEPS = 5,
    CROWDING_STEPS = 6,
    MOST_WITNESSES = 8, /* the latest neighbours */
};

/* One app's encounters, as they bear on the subject's appetite. */
typedef struct {
    size_t count;
    struct {
        const Rw__Encounter *encounter;
        double fixed, weight; /* the load is `fixed + weight * the subject's appetite` */
        size_t group;         /* the first encounter that did the same work */
    } terms[RW_MAX_ENCOUNTERS];
} Evidence;

static RwTraits believed(const Rw__Habits *habits)
{
    return habits != NULL && habits->appetite > 0 ? rw_traits_of(habits)
                                                  : rw_typical_traits(USUAL_GBS);
}

static bool did_same_work(const Rw__Encounter *a, const Rw__Encounter *b)
{
    return a->ranks == b->ranks && g_str_equal(a->input, b->input);
}

static void add_load(Evidence *evidence, size_t i, const Rw__Habits *of, const Rw__Habits *subject,
                     double weight)
{
    if (of == subject)
        evidence->terms[i].weight += weight;
    else
        evidence->terms[i].fixed += weight * believed(of).gbs;
}

static Evidence gather(const RwModel *model, const Rw__Habits *witness, const Rw__Habits *subject)
{
    Evidence evidence = {MIN(witness->n_encounters, RW_MAX_ENCOUNTERS)};
    for (size_t i = 0; i < evidence.count; i++) {
        const Rw__Encounter *encounter = evidence.terms[i].encounter = witness->encounters[i];
        evidence.terms[i].fixed = encounter->known_load;
        add_load(&evidence, i, witness, subject, encounter->own_weight);
        RW_EACH_FIELD (Rw__Encounter__Neighbour, neighbour, encounter, neighbours)
            add_load(&evidence, i, rw_habits_of(model, neighbour->app), subject, neighbour->weight);
        while (!did_same_work(witness->encounters[evidence.terms[i].group], encounter))
            evidence.terms[i].group++;
    }
    return evidence;
}

static double load_in(const Evidence *evidence, size_t i, double gbs)
{
    return evidence->terms[i].fixed + evidence->terms[i].weight * gbs;
}

/* Whether the same work has met different densities, and different loads. */
typedef struct {
    bool density, load;
} Contrast;

/* A counter tells as much about appetite as a change of load does. */
static Contrast contrast_in(const Evidence *own)
{
    Contrast contrast = {false};
    for (size_t i = 0; i < own->count; i++) {
        size_t first = own->terms[i].group;
        double denser = own->terms[i].encounter->density - own->terms[first].encounter->density;
        double fuller = load_in(own, i, USUAL_GBS) - load_in(own, first, USUAL_GBS);
        contrast.density |= fabs(denser) > TELLING_CONTRAST;
        contrast.load |= fabs(fuller) > TELLING_CONTRAST || own->terms[i].encounter->samples > 0;
    }
    return contrast;
}

/* A negative log density with heavy tails, so that one run that was slow for other reasons decides
 * nothing. */
static double surprise_at(double error, double noise)
{
    return 2.5 * log1p(error * error / (4 * noise * noise));
}

/* The logarithms of the run times, with the wait for memory divided out. */
static void clean_times(const Evidence *evidence, double sensitivity, double subject_gbs,
                        double *clean)
{
    for (size_t i = 0; i < evidence->count; i++)
        clean[i] = log(evidence->terms[i].encounter->seconds /
                       rw_contention((RwTraits){.sensitivity = sensitivity},
                                     load_in(evidence, i, subject_gbs), 0));
}

/* With crowding divided out too, runs of the same work should have taken the same time. */
static double surprise_of_times(const Evidence *evidence, const double *clean, double crowding)
{
    double times[RW_MAX_ENCOUNTERS], sums[RW_MAX_ENCOUNTERS] = {0}, sizes[RW_MAX_ENCOUNTERS] = {0};
    for (size_t i = 0; i < evidence->count; i++) {
        times[i] = clean[i] - crowding * evidence->terms[i].encounter->density;
        sums[evidence->terms[i].group] += times[i];
        sizes[evidence->terms[i].group]++;
    }
    double surprise = 0;
    for (size_t i = 0; i < evidence->count; i++) {
        size_t group = evidence->terms[i].group;
        if (sizes[group] > 1)
            surprise += surprise_at(times[i] - sums[group] / sizes[group], TIME_NOISE);
    }
    return surprise;
}

/* A program gets what it wants, less what the delay of memory takes. */
static double surprise_of_counters(const Evidence *own, double gbs)
{
    double surprise = 0;
    for (size_t i = 0; i < own->count; i++) {
        const Rw__Encounter *encounter = own->terms[i].encounter;
        double expected = gbs / rw_memory_delay(load_in(own, i, gbs));
        if (encounter->samples > 0)
            surprise +=
                surprise_at(log(MAX(encounter->measured_gbs, LEAST_GBS) / expected), COUNTER_NOISE);
    }
    return surprise;
}

static double gbs_at(int step)
{
    return LEAST_GBS * pow(MOST_GBS / LEAST_GBS, step / (GBS_STEPS - 1.0));
}

/* Adds what the subject's neighbours say to the surprise at each appetite. */
static void hear_neighbours(const RwModel *model, const Rw__Habits *subject, double *surprises)
{
    g_autoptr(GHashTable) heard = g_hash_table_new(NULL, NULL);
    for (size_t i = subject->n_encounters; i-- > 0 && g_hash_table_size(heard) < MOST_WITNESSES;) {
        RW_EACH_FIELD (Rw__Encounter__Neighbour, neighbour, subject->encounters[i], neighbours) {
            Rw__Habits *witness = rw_habits_of(model, neighbour->app);
            if (witness == NULL || witness == subject || !g_hash_table_add(heard, witness))
                continue;
            Evidence evidence = gather(model, witness, subject);
            RwTraits traits = believed(witness);
            for (int step = 0; step < GBS_STEPS; step++) {
                double clean[RW_MAX_ENCOUNTERS];
                clean_times(&evidence, traits.sensitivity, gbs_at(step), clean);
                surprises[step] += surprise_of_times(&evidence, clean, traits.crowding);
            }
        }
    }
}

/* Weighted sums of traits, with appetite as a logarithm. They are scaled by the least surprise so
 * far, which keeps the weights from vanishing. */
typedef struct {
    double least, weight;
    RwTraits sum;
} Posterior;

static void accumulate(Posterior *posterior, RwTraits traits, double surprise)
{
    double least = MIN(posterior->least, surprise);
    double kept = exp(least - posterior->least), weight = exp(least - surprise);
    RwTraits sum = posterior->sum;
    *posterior = (Posterior){least,
                             kept * posterior->weight + weight,
                             {kept * sum.gbs + weight * log(traits.gbs),
                              kept * sum.sensitivity + weight * traits.sensitivity,
                              kept * sum.crowding + weight * traits.crowding}};
}

static void try_appetite(Posterior *posterior, const Evidence *own, double gbs, double surprise)
{
    surprise += pow(log(gbs / USUAL_GBS) / GBS_SPREAD, 2) / 2 + surprise_of_counters(own, gbs);
    for (int i = 0; i < SENSITIVITY_STEPS; i++) {
        double sensitivity = i / (SENSITIVITY_STEPS - 1.0), clean[RW_MAX_ENCOUNTERS];
        double odd = (sensitivity - rw_typical_traits(gbs).sensitivity) / SENSITIVITY_SPREAD;
        clean_times(own, sensitivity, gbs, clean);
        for (int j = 0; j < CROWDING_STEPS; j++) {
            double crowding = MOST_CROWDING * j / (CROWDING_STEPS - 1);
            accumulate(posterior, (RwTraits){gbs, sensitivity, crowding},
                       surprise + odd * odd / 2 + crowding / USUAL_CROWDING +
                           surprise_of_times(own, clean, crowding));
        }
    }
}

void rw_inference_update(const RwModel *model, Rw__Habits *habits)
{
    Evidence own = gather(model, habits, habits);
    Contrast contrast = contrast_in(&own);
    if (!contrast.density && !contrast.load)
        return;
    double surprises[GBS_STEPS] = {0};
    hear_neighbours(model, habits, surprises);
    Posterior posterior = {INFINITY};
    for (int step = 0; step < GBS_STEPS; step++)
        try_appetite(&posterior, &own, gbs_at(step), surprises[step]);
    habits->appetite = exp(posterior.sum.gbs / posterior.weight);
    habits->sensitivity = posterior.sum.sensitivity / posterior.weight;
    /* The prior alone is no reason to spread a job. */
    habits->crowding = contrast.density ? posterior.sum.crowding / posterior.weight : 0;
}
