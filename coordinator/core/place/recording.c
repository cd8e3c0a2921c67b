#include "coordinator/core/place/recording.h"

#include "coordinator/core/place/habits.h"

/* Recording costs some 0.3 s to start. Each rank keeps the cost of its own messages down. */
static const double LEAST_SECONDS = 180;

/* Otherwise every order of the ranks is as good as any other. */
static bool order_matters(const RwJob *job, const RwCluster *cluster)
{
    const RwNode *node = rw_cluster_find(cluster, rw_job_allocation(job)->shares[0]->node);
    const RwMachine *machine = node->machine;
    return job->record->ranks > 2 &&
           (machine->n_domains > 1 ||
            hwloc_get_nbobjs_by_type(machine->topology, HWLOC_OBJ_L3CACHE) > 1);
}

/* By its latest run, as if that had scaled perfectly. */
static bool runs_long(const Rw__Profile *profile, uint32_t ranks)
{
    if (profile == NULL || profile->n_runs == 0)
        return false;
    const Rw__Profile__Run *run = profile->runs[profile->n_runs - 1];
    return run->seconds * MIN((double)run->ranks / ranks, 1) >= LEAST_SECONDS;
}

Rw__Task__Recording rw_recording_choose(const RwJob *job, const RwCluster *cluster,
                                        const RwModel *model)
{
    const Rw__Request *request = rw_job_request(job);
    if (request->resizable != RW__REQUEST__RESIZABLE__NO) /* a matrix is for one size */
        return RW__TASK__RECORDING__NO;
    if (request->record_traffic == RW__REQUEST__RECORD_TRAFFIC__ALWAYS)
        return RW__TASK__RECORDING__YES;
    const Rw__Profile *profile = rw_model_profile(model, request->app);
    bool worthwhile = request->record_traffic == RW__REQUEST__RECORD_TRAFFIC__WHEN_CHEAP &&
                      request->traffic == NULL && runs_long(profile, job->record->ranks) &&
                      rw_habits_traffic(model, request, job->record->ranks) == NULL &&
                      order_matters(job, cluster);
    return worthwhile ? RW__TASK__RECORDING__OVER_SHARED_MEMORY : RW__TASK__RECORDING__NO;
}
