/* What changes the model: jobs that succeed, and runs that are imported or forgotten. */
#include "coordinator/core/admit.h"
#include "coordinator/core/core_internal.h"
#include "coordinator/core/place/habits.h"
#include "coordinator/core/power/meter.h"

static void note_profile(RwCore *core, Rw__Profile *profile)
{
    if (!g_ptr_array_find(core->effects.profiles, profile, NULL))
        g_ptr_array_add(core->effects.profiles, profile);
}

static void learn_run(RwCore *core, const Rw__Request *request, RwPace pace, uint64_t peak_memory)
{
    Rw__Profile__Run run = RW__PROFILE__RUN__INIT;
    run.input = request->input;
    /* A fixed size may be one point of a scaling study, and is no sign of another input. */
    if (*request->input != '\0' || request->min_ranks < request->max_ranks)
        run.preferred_ranks = request->preferred_ranks;
    run.time_limit = request->time_limit;
    run.ranks = pace.ranks;
    run.seconds = pace.seconds;
    run.peak_memory = peak_memory;
    if (*request->app != '\0')
        note_profile(core, rw_model_learn(core->model, request->app, &run));
}

/* The outcome of a run at several sizes says nothing of any one, but its progress may. */
void rw_core_learn(RwCore *core, const RwJob *job, const Rw__Outcome *outcome)
{
    if (job->record->n_allocations > 1) {
        for (size_t i = 0; i < job->paces.count; i++)
            learn_run(core, rw_job_request(job), job->paces.at[i], 0);
        return;
    }
    RwPace pace = {job->record->ranks, outcome->run_seconds / rw_job_slowdown(job)};
    learn_run(core, rw_job_request(job), pace, outcome->peak_memory);
    rw_habits_learn(core->model, job, outcome, core->effects.profiles);
    rw_meter_learn(job, core->model);
}

const RwModel *rw_core_model(const RwCore *core)
{
    return core->model;
}

bool rw_core_import(RwCore *core, const Rw__Profile *profile, GError **error)
{
    if (!rw_admit_profile(profile, error))
        return false;
    RW_EACH_FIELD (Rw__Profile__Run, run, profile, runs)
        note_profile(core, rw_model_learn(core->model, profile->app, run));
    return true;
}

bool rw_core_forget(RwCore *core, const char *app)
{
    Rw__Profile *profile = rw_model_forget(core->model, app);
    if (profile != NULL)
        note_profile(core, profile);
    return profile != NULL;
}
