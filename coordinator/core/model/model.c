#include "coordinator/core/model/model.h"

#include <math.h>

#include "coordinator/core/model/history.h"

static const double GUESSED_SECONDS = 600;
static const double SHORTEST_SECONDS = 1e-3;

typedef struct {
    Rw__Profile *profile;
    uint64_t version;
} App;

struct RwModel {
    GHashTable *apps; /* name -> App */
    uint64_t version;
};

static void app_free(gpointer data)
{
    App *app = data;
    rw_message_free(app->profile);
    g_free(app);
}

RwModel *rw_model_new(void)
{
    RwModel *model = g_new0(RwModel, 1);
    model->apps = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, app_free);
    return model;
}

void rw_model_free(RwModel *model)
{
    g_hash_table_unref(model->apps);
    g_free(model);
}

static Rw__Profile *empty_profile(const char *name)
{
    Rw__Profile *profile = RW_NEW(profile);
    rw_set_string(&profile->app, name);
    return profile;
}

void rw_model_restore(RwModel *model, Rw__Profile *profile)
{
    App *app = g_new(App, 1);
    *app = (App){profile, profile->n_runs};
    model->version++;
    g_hash_table_replace(model->apps, profile->app, app);
}

static Rw__Profile *change(RwModel *model, const char *name, size_t runs)
{
    if (!g_hash_table_contains(model->apps, name))
        rw_model_restore(model, empty_profile(name));
    App *app = g_hash_table_lookup(model->apps, name);
    app->version += runs;
    model->version++;
    return app->profile;
}

Rw__Profile *rw_model_learn(RwModel *model, const char *app, const Rw__Profile__Run *run)
{
    Rw__Profile *profile = change(model, app, 1);
    Rw__Profile__Run *copy = rw_message_copy(run);
    copy->seconds = MAX(copy->seconds, SHORTEST_SECONDS);
    RW_APPEND(profile, runs, copy);
    rw_history_trim(profile);
    return profile;
}

Rw__Profile *rw_model_forget(RwModel *model, const char *app)
{
    Rw__Profile *profile = rw_model_profile(model, app);
    if (profile == NULL)
        return NULL;
    change(model, app, profile->n_runs);
    rw_auto Rw__Profile *old = g_memdup2(profile, sizeof *profile);
    rw__profile__init(profile);
    profile->app = g_steal_pointer(&old->app);
    return profile;
}

Rw__Profile *rw_model_profile(const RwModel *model, const char *app)
{
    const App *found = g_hash_table_lookup(model->apps, app);
    return found != NULL && found->profile->n_runs > 0 ? found->profile : NULL;
}

static int by_name(gconstpointer a, gconstpointer b)
{
    return strcmp((*(Rw__Profile *const *)a)->app, (*(Rw__Profile *const *)b)->app);
}

GPtrArray *rw_model_list(const RwModel *model)
{
    GPtrArray *profiles = g_ptr_array_new();
    GHashTableIter each;
    App *app;
    g_hash_table_iter_init(&each, model->apps);
    while (g_hash_table_iter_next(&each, NULL, (gpointer *)&app))
        if (app->profile->n_runs > 0)
            g_ptr_array_add(profiles, app->profile);
    g_ptr_array_sort(profiles, by_name);
    return profiles;
}

uint64_t rw_model_version(const RwModel *model, const char *app)
{
    if (app == NULL)
        return model->version;
    const App *found = g_hash_table_lookup(model->apps, app);
    return found != NULL ? found->version : 0;
}

/* The user knows this job, and we only know others: it will not take longer than they allow. */
static void keep_within(RwCurve *curve, double limit)
{
    for (uint32_t i = 0; i < curve->n_points; i++)
        curve->points[i].log_seconds += (float)log(limit / curve->seconds);
    curve->seconds = limit;
}

static RwCurve without_runs(const Rw__Request *request, double limit)
{
    return (RwCurve){.basis = limit > 0 ? RW_BASIS_TIME_LIMIT : RW_BASIS_GUESS,
                     .preferred_ranks = request->preferred_ranks,
                     .seconds = limit > 0 ? limit : GUESSED_SECONDS};
}

/* What erratic runs say of time is worth less than the limit. What they say of memory stands. */
static RwCurve by_limit_alone(const RwCurve *learned, const Rw__Request *request, double limit)
{
    RwCurve curve = without_runs(request, limit);
    curve.runs = learned->runs;
    curve.memory_fixed = learned->memory_fixed;
    curve.memory_divided = learned->memory_divided;
    return curve;
}

RwCurve rw_model_predict(const RwModel *model, const Rw__Request *request)
{
    const Rw__Profile *profile = rw_model_profile(model, request->app);
    double limit = request->time_limit > 0 ? MAX(request->time_limit, SHORTEST_SECONDS) : 0;
    if (profile == NULL)
        return without_runs(request, limit);
    RwCurve curve = rw_history_predict(profile, request);
    if (limit > 0 && rw_curve_is_erratic(&curve))
        return by_limit_alone(&curve, request, limit);
    if (limit > 0 && curve.seconds > limit)
        keep_within(&curve, limit);
    return curve;
}
