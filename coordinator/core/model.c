#include "coordinator/core/model.h"

#include <math.h>

/* Until runs say otherwise: Amdahl's law, with this share of the time at the preferred size spent
 * in parallel. */
static const double PRIOR_PARALLEL = 0.8;
static const double GUESSED_SECONDS = 600;

enum {
    RUNS_KEPT = 128,
    RUNS_PER_POINT = 5,
};

struct RwModel {
    GHashTable *profiles; /* app -> Rw__Profile */
};

RwModel *rw_model_new(void)
{
    RwModel *model = g_new(RwModel, 1);
    model->profiles = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, rw_message_free);
    return model;
}

void rw_model_free(RwModel *model)
{
    g_hash_table_unref(model->profiles);
    g_free(model);
}

void rw_model_restore(RwModel *model, Rw__Profile *profile)
{
    g_hash_table_replace(model->profiles, profile->app, profile);
}

const Rw__Profile *rw_model_learn(RwModel *model, const Rw__Request *request, uint32_t ranks,
                                  double seconds)
{
    if (*request->app == '\0')
        return NULL;
    Rw__Profile *profile = g_hash_table_lookup(model->profiles, request->app);
    if (profile == NULL) {
        profile = RW_NEW(profile);
        rw_set_string(&profile->app, request->app);
        rw_model_restore(model, profile);
    }
    if (profile->n_runs >= RUNS_KEPT) {
        rw_message_free(profile->runs[0]);
        memmove(profile->runs, profile->runs + 1, --profile->n_runs * sizeof *profile->runs);
    }
    Rw__Profile__Run *run = RW_NEW(profile__run);
    rw_set_string(&run->input, request->input);
    run->ranks = ranks;
    run->seconds = MAX(seconds, 1e-3);
    RW_APPEND(profile, runs, run);
    return profile;
}

static double prior_shape(const RwCurve *curve, uint32_t ranks)
{
    return 1 - PRIOR_PARALLEL + PRIOR_PARALLEL * curve->preferred_ranks / ranks;
}

double rw_curve_seconds(const RwCurve *curve, uint32_t ranks)
{
    uint32_t i = 0;
    while (i + 1 < curve->n_points && curve->points[i + 1].ranks <= ranks)
        i++;
    uint32_t known = curve->points[i].ranks;
    double seconds = curve->points[i].seconds;
    if (ranks <= known || i + 1 == curve->n_points)
        return seconds * prior_shape(curve, ranks) / prior_shape(curve, known);

    double along = log((double)ranks / known) / log((double)curve->points[i + 1].ranks / known);
    return seconds * pow(curve->points[i + 1].seconds / seconds, along);
}

/* Gives each size the geometric mean of its latest runs on one input. */
static void add_points(RwCurve *curve, const Rw__Profile *profile, const char *input)
{
    uint32_t counts[RW_CURVE_POINTS] = {0};
    for (size_t r = profile->n_runs; r-- > 0;) {
        const Rw__Profile__Run *run = profile->runs[r];
        uint32_t i = 0;
        while (i < curve->n_points && curve->points[i].ranks != run->ranks)
            i++;
        if (!g_str_equal(run->input, input) || i == RW_CURVE_POINTS || counts[i] == RUNS_PER_POINT)
            continue;
        curve->n_points = MAX(curve->n_points, i + 1);
        curve->points[i].ranks = run->ranks;
        curve->points[i].seconds += log(run->seconds);
        counts[i]++;
        curve->runs++;
    }
    for (uint32_t i = 0; i < curve->n_points; i++)
        curve->points[i].seconds = exp(curve->points[i].seconds / counts[i]);
}

static int by_ranks(const void *a, const void *b)
{
    return (int)*(const uint32_t *)a - (int)*(const uint32_t *)b;
}

static void set_single_point(RwCurve *curve, RwBasis basis, double seconds)
{
    curve->basis = basis;
    curve->n_points = 1;
    curve->points[0].ranks = curve->preferred_ranks;
    curve->points[0].seconds = seconds;
}

/* Runs on different inputs say how long the app tends to take, but nothing of how it scales. */
static double typical_seconds(const RwCurve *curve, const Rw__Profile *profile)
{
    double sum = 0;
    RW_EACH_FIELD (Rw__Profile__Run, run, profile, runs)
        sum += log(run->seconds / prior_shape(curve, run->ranks));
    return exp(sum / (double)profile->n_runs);
}

RwCurve rw_model_predict(const RwModel *model, const Rw__Request *request)
{
    RwCurve curve = {.preferred_ranks = request->preferred_ranks, .basis = RW_BASIS_SAME_INPUT};
    const Rw__Profile *profile = g_hash_table_lookup(model->profiles, request->app);
    if (profile != NULL)
        add_points(&curve, profile, request->input);

    if (curve.n_points > 0) {
        qsort(curve.points, curve.n_points, sizeof curve.points[0], by_ranks);
    } else if (request->time_limit > 0) {
        set_single_point(&curve, RW_BASIS_TIME_LIMIT, request->time_limit);
    } else if (profile != NULL && profile->n_runs > 0) {
        set_single_point(&curve, RW_BASIS_OTHER_INPUTS, typical_seconds(&curve, profile));
        curve.runs = (uint32_t)profile->n_runs;
    } else {
        set_single_point(&curve, RW_BASIS_GUESS, GUESSED_SECONDS);
    }
    return curve;
}
