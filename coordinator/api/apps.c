#include "coordinator/api/apps.h"

#include "common/error.h"
#include "coordinator/core/admit.h"

static void *not_known(const char *app, GError **error)
{
    g_set_error(error, RW_ERROR, RW_ERROR_NOT_FOUND, "nothing is known of an app '%s'", app);
    return NULL;
}

/* Adds the size if it is new, keeping the order. */
static Rw__App__Point *point_at(Rw__App *app, uint32_t ranks)
{
    size_t at = 0;
    while (at < app->n_curve && app->curve[at]->ranks < ranks)
        at++;
    if (at < app->n_curve && app->curve[at]->ranks == ranks)
        return app->curve[at];
    Rw__App__Point *point = RW_NEW(app__point);
    point->ranks = ranks;
    RW_APPEND(app, curve, point);
    memmove(app->curve + at + 1, app->curve + at, (app->n_curve - at - 1) * sizeof(void *));
    return app->curve[at] = point;
}

static void add_curve(Rw__App *app, const RwModel *model)
{
    const Rw__Profile__Run *latest = app->runs[app->n_runs - 1];
    RW_EACH_FIELD (Rw__Profile__Run, run, app, runs)
        if (g_str_equal(run->input, latest->input))
            point_at(app, run->ranks)->runs++;
    uint32_t least = app->curve[0]->ranks / 2, most = app->curve[app->n_curve - 1]->ranks * 2;
    for (uint32_t ranks = 1; ranks <= most; ranks *= 2)
        if (ranks >= least)
            point_at(app, ranks);

    Rw__Request request = RW__REQUEST__INIT;
    request.app = app->app;
    request.input = latest->input;
    request.min_ranks = app->curve[0]->ranks;
    request.max_ranks = app->curve[app->n_curve - 1]->ranks;
    request.preferred_ranks =
        CLAMP(latest->preferred_ranks ?: latest->ranks, request.min_ranks, request.max_ranks);
    request.time_limit = latest->time_limit;
    RwCurve curve = rw_model_predict(model, &request);
    RW_EACH_FIELD (Rw__App__Point, point, app, curve) {
        point->seconds = rw_curve_seconds(&curve, point->ranks);
        point->spread = rw_curve_spread(&curve, point->ranks);
        point->peak_memory = (uint64_t)rw_curve_memory(&curve, point->ranks);
    }
}

static Rw__App *describe(const RwModel *model, const Rw__Profile *profile)
{
    Rw__App *app = RW_NEW(app);
    rw_set_string(&app->app, profile->app);
    RW_EACH_FIELD (Rw__Profile__Run, run, profile, runs)
        RW_APPEND(app, runs, rw_message_copy(run));
    add_curve(app, model);
    return app;
}

void *rw_method_list_apps(RwAdmin *admin, RwCall *call, GError **error)
{
    const char *wanted = ((const Rw__AppRef *)call->request)->app;
    const RwModel *model = rw_core_model(rw_engine_core(admin->engine));
    if (*wanted != '\0' && rw_model_profile(model, wanted) == NULL)
        return not_known(wanted, error);
    g_autoptr(GPtrArray) profiles = rw_model_list(model);
    Rw__AppList *list = RW_NEW(app_list);
    RW_EACH (Rw__Profile, profile, profiles)
        if (*wanted == '\0' || g_str_equal(profile->app, wanted))
            RW_APPEND(list, apps, describe(model, profile));
    return list;
}

static void *reply_done(RwAdmin *admin G_GNUC_UNUSED, RwCall *call G_GNUC_UNUSED,
                        GError **error G_GNUC_UNUSED)
{
    return RW_NEW(empty);
}

void *rw_method_import_apps(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__ImportAppsRequest *asked = call->request;
    RW_EACH_FIELD (Rw__Profile, profile, asked, profiles) {
        if (!rw_admit_profile(profile, error)) {
            g_prefix_error(error, "app '%.40s': ", profile->app);
            return NULL;
        }
    }
    RW_EACH_FIELD (Rw__Profile, profile, asked, profiles)
        rw_core_import(rw_engine_core(admin->engine), profile, NULL);
    return rw_call_commit(call, reply_done);
}

void *rw_method_forget_app(RwAdmin *admin, RwCall *call, GError **error)
{
    const Rw__AppRef *asked = call->request;
    if (!rw_core_forget(rw_engine_core(admin->engine), asked->app))
        return not_known(asked->app, error);
    return rw_call_commit(call, reply_done);
}
