#include "coordinator/engine/summary.h"

#include <math.h>

#include "common/calibration.h"
#include "coordinator/core/power/meter.h"

static const double STALE_SECONDS = 15;

const Rw__Sample *rw_recent_sample(const RwNode *node, double now)
{
    bool recent = node->online && node->sample != NULL && now - node->sample->time < STALE_SECONDS;
    return recent ? node->sample : NULL;
}

static void add_bandwidth(Rw__NodeSummary__Domain *shown, const RwDomain *domain,
                          const Rw__Readings *readings)
{
    RW_EACH_FIELD (Rw__Readings__Bandwidth, used, readings, bandwidth) {
        if (hwloc_bitmap_isset(domain->mems, used->numa_node)) {
            shown->has_bandwidth_case = RW__NODE_SUMMARY__DOMAIN__HAS_BANDWIDTH_BANDWIDTH_GBS;
            shown->bandwidth_gbs += roundf(used->own_gbs + used->others_gbs);
        }
    }
}

static void add_peak(Rw__NodeSummary__Domain *shown, const RwDomain *domain,
                     const Rw__Calibration *calibration)
{
    RW_EACH_FIELD (Rw__Calibration__Curve, curve, calibration, curves) {
        if (hwloc_bitmap_isset(domain->mems, curve->numa_node)) {
            shown->has_peak_case = RW__NODE_SUMMARY__DOMAIN__HAS_PEAK_PEAK_GBS;
            shown->peak_gbs += roundf(rw_curve_peak_gbs(curve));
        }
    }
}

static Rw__NodeSummary__Domain *summarize_domain(const RwNode *node, const RwDomain *domain,
                                                 const Rw__Sample *sample)
{
    Rw__NodeSummary__Domain *shown = RW_NEW(node_summary__domain);
    rw_take_string(&shown->mems, rw_cpuset_format(domain->mems));
    rw_take_string(&shown->cores, rw_cpuset_format(domain->cores));
    if (sample != NULL && sample->readings != NULL)
        add_bandwidth(shown, domain, sample->readings);
    if (node->survey != NULL && node->survey->calibration != NULL)
        add_peak(shown, domain, node->survey->calibration);
    return shown;
}

static char digit_of(float load)
{
    return (char)('0' + CLAMP(lroundf(load * 9), 0, 9));
}

static void add_loads(Rw__NodeSummary *shown, const Rw__Sample *sample)
{
    char *own = g_malloc0(sample->n_cores + 1), *others = g_malloc0(sample->n_cores + 1);
    for (size_t core = 0; core < sample->n_cores; core++) {
        own[core] = digit_of(sample->cores[core]->own);
        others[core] = digit_of(sample->cores[core]->others);
    }
    rw_take_string(&shown->own_load, own);
    rw_take_string(&shown->others_load, others);
}

static void add_power(Rw__NodeSummary *shown, const Rw__Power *power)
{
    shown->has_watts_case = RW__NODE_SUMMARY__HAS_WATTS_WATTS;
    shown->watts = roundf(power->watts);
    if (power->has_cap_watts_case) {
        shown->has_cap_watts_case = RW__NODE_SUMMARY__HAS_CAP_WATTS_CAP_WATTS;
        shown->cap_watts = roundf(power->cap_watts);
    }
}

Rw__NodeSummary *rw_summarize_node(const RwNode *node, double now)
{
    const RwMachine *machine = node->machine;
    const Rw__Sample *sample = rw_recent_sample(node, now);
    Rw__NodeSummary *shown = RW_NEW(node_summary);
    rw_set_string(&shown->name, node->name);
    rw_take_string(&shown->free_cores, rw_cpuset_format(node->idle));
    rw_set_string(&shown->zone, node->zone ?: "");
    shown->drained = node->drained;
    shown->online = node->online;
    shown->cores = (uint32_t)node->capacity.cores;
    shown->memory = machine->memory < RW_PLENTY ? machine->memory : 0;
    for (uint32_t i = 0; i < machine->n_domains; i++)
        RW_APPEND(shown, domains, summarize_domain(node, &machine->domains[i], sample));
    if (sample != NULL)
        add_loads(shown, sample);
    if (sample != NULL && rw_meter_power(node) != NULL)
        add_power(shown, sample->power);
    return shown;
}

static Rw__JobSummary__Holding *summarize_share(const Rw__Share *share, const RwCluster *cluster)
{
    const RwNode *node = rw_cluster_find(cluster, share->node);
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(share->cpus, NULL);
    Rw__JobSummary__Holding *holding = RW_NEW(job_summary__holding);
    rw_set_string(&holding->node, share->node);
    if (node != NULL && cpus != NULL) {
        g_autoptr(RwCpuSet) cores = rw_machine_cores_of(node->machine, cpus);
        rw_take_string(&holding->cores, rw_cpuset_format(cores));
    }
    return holding;
}

static Rw__JobSummary__Stretch *summarize_stretch(const Rw__Allocation *allocation, double end,
                                                  const RwCluster *cluster)
{
    Rw__JobSummary__Stretch *stretch = RW_NEW(job_summary__stretch);
    stretch->ranks = allocation->ranks;
    stretch->end_time = end;
    RW_EACH_FIELD (Rw__Share, share, allocation, shares)
        RW_APPEND(stretch, holdings, summarize_share(share, cluster));
    return stretch;
}

static void add_stretches(Rw__JobSummary *shown, const Rw__Job *record, const RwCluster *cluster)
{
    static const size_t MOST = 32;
    size_t index = 0;
    RW_EACH_FIELD (Rw__Resize, resize, record, resizes) {
        if (!rw_resize_was_carried_out(resize))
            continue;
        const Rw__Allocation *allocation = record->allocations[index++];
        if (index + MOST >= record->n_allocations)
            RW_APPEND(shown, stretches, summarize_stretch(allocation, resize->end_time, cluster));
    }
}

Rw__JobSummary *rw_summarize_record(const Rw__Job *record, const RwCluster *cluster)
{
    const Rw__Allocation *allocation = rw_record_holding(record);
    Rw__JobSummary *shown = RW_NEW(job_summary);
    rw_set_string(&shown->id, record->id);
    rw_set_string(&shown->app, record->request->app);
    rw_set_string(&shown->owner, record->owner);
    if (record->state != RW__JOB__STATE__QUEUED)
        rw_set_string(&shown->reason, record->reason);
    shown->state = record->state;
    shown->ranks = record->ranks;
    shown->min_ranks = record->request->min_ranks;
    shown->max_ranks = record->request->max_ranks;
    shown->submit_time = round(record->submit_time);
    shown->start_time = record->start_time;
    shown->end_time = record->end_time;
    shown->held = record->held;
    shown->cancelling = record->cancelling;
    for (size_t i = 0; allocation != NULL && i < allocation->n_shares; i++)
        RW_APPEND(shown, holdings, summarize_share(allocation->shares[i], cluster));
    add_stretches(shown, record, cluster);
    return shown;
}

void rw_summary_add_outlook(Rw__JobSummary *summary, const RwCore *core, const RwJob *job,
                            double now)
{
    bool predictable = job->curve.basis != RW_BASIS_GUESS;
    if (job->record->state != RW__JOB__STATE__QUEUED) {
        summary->end_time = predictable ? round(now + rw_job_seconds_left(job, now)) : 0;
        return;
    }
    rw_take_string(&summary->reason, rw_core_explain_wait(core, job, now));
    summary->ranks = job->waiting.ranks;
    summary->start_time = round(job->waiting.start_time);
    if (predictable && summary->start_time > 0 && summary->ranks > 0)
        summary->end_time = summary->start_time + round(rw_job_seconds(job, summary->ranks));
}
