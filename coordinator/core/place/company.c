#include "coordinator/core/place/company.h"

#include "coordinator/core/place/gauges.h"

enum {
    MOST_NEIGHBOURS = 16 /* named in one encounter */
};

static bool is_tracked(const RwJob *job)
{
    const Rw__Allocation *allocation = rw_job_allocation(job);
    return job->record->state == RW__JOB__STATE__RUNNING && allocation->score != NULL;
}

static Rw__Encounter *company_of(RwJob *job)
{
    return job->company = job->company ?: RW_NEW(encounter);
}

static double cores_of(const RwJob *job)
{
    double cores = 0;
    RW_EACH_FIELD (Rw__Share, share, rw_job_allocation(job), shares)
        cores += share->cores;
    return cores;
}

/* What the counters put down to this job alone, or a negative number if they cannot tell. */
static double measured_gbs(const RwNode *node, const RwJob *job, const Rw__Share *share)
{
    const Rw__Readings *readings = node->sample->readings;
    RW_EACH_FIELD (Rw__Readings__JobBandwidth, reading, readings, jobs)
        if (g_str_equal(reading->job, job->record->id))
            return reading->gbs;

    double gbs = 0;
    for (uint32_t domain = 0; domain < node->machine->n_domains; domain++) {
        if (rw_share_cores_in(share, domain) == 0)
            continue;
        RW_EACH (RwJob, other, node->jobs)
            if (other != job && rw_share_cores_in(rw_node_share_of(node, other), domain) > 0)
                return -1;
        gbs += rw_gauge_bandwidth_used(node, domain).own;
    }
    return readings->n_bandwidth > 0 ? gbs : -1;
}

void rw_company_observe(const RwNode *node)
{
    if (node->sample->readings == NULL)
        return;
    RW_EACH (RwJob, job, node->jobs) {
        const Rw__Share *share = rw_node_share_of(node, job);
        double gbs = is_tracked(job) && share->cores > 0 ? measured_gbs(node, job, share) : -1;
        if (gbs >= 0) {
            Rw__Encounter *company = company_of(job);
            company->samples++;
            company->measured_gbs +=
                (gbs / share->cores - company->measured_gbs) / company->samples;
        }
    }
}

/* Until the job ends, weights are sums over its cores and seconds. */
static void add_neighbour(RwJob *job, const Rw__Request *other, double weight)
{
    Rw__Encounter *company = company_of(job);
    if (other->bandwidth_per_rank > 0) {
        company->known_load += weight * other->bandwidth_per_rank / other->cores_per_rank;
        return;
    }
    /* Those beyond the limit go together, under no name. */
    const char *app = other->app;
    RW_EACH_FIELD (Rw__Encounter__Neighbour, neighbour, company, neighbours) {
        if (g_str_equal(neighbour->app, app) ||
            neighbour_at == company->neighbours + MOST_NEIGHBOURS - 1) {
            neighbour->weight += weight;
            return;
        }
    }
    Rw__Encounter__Neighbour *neighbour = RW_NEW(encounter__neighbour);
    rw_set_string(&neighbour->app, company->n_neighbours + 1 < MOST_NEIGHBOURS ? app : "");
    neighbour->weight = weight;
    RW_APPEND(company, neighbours, neighbour);
}

/* The load that `b` puts on the memory of `a` for each GB/s of appetite, summed over a's cores. It
 * is the same the other way round. */
static double overlap(const RwNode *node, const Rw__Share *a, const Rw__Share *b)
{
    double weight = 0;
    for (uint32_t domain = 0; domain < node->machine->n_domains; domain++)
        weight += (double)rw_share_cores_in(a, domain) * rw_share_cores_in(b, domain) /
                  rw_gauge_bandwidth(node, domain);
    return weight;
}

static void part_on_node(RwJob *job, const RwNode *node, const Rw__Share *share, double now)
{
    Rw__Encounter *company = company_of(job);
    double seconds = now - job->record->start_time;
    company->own_weight += seconds * overlap(node, share, share);
    for (uint32_t domain = 0; domain < node->machine->n_domains; domain++) {
        double cores = rw_share_cores_in(share, domain);
        company->density += seconds * cores * cores / node->machine->domains[domain].n_cores;
        company->known_load += seconds * cores * rw_gauge_bandwidth_used(node, domain).others /
                               rw_gauge_bandwidth(node, domain);
    }

    RW_EACH (RwJob, other, node->jobs) {
        if (other == job || !is_tracked(other))
            continue;
        double together = MIN(seconds, now - other->record->start_time);
        double weight = together * overlap(node, share, rw_node_share_of(node, other));
        if (weight > 0) {
            add_neighbour(job, rw_job_request(other), weight);
            add_neighbour(other, rw_job_request(job), weight);
        }
    }
}

void rw_company_part(RwJob *job, const RwCluster *cluster, double now)
{
    double core_seconds = is_tracked(job) ? cores_of(job) * (now - job->record->start_time) : 0;
    if (core_seconds <= 0) {
        rw_message_clear(&job->company);
        return;
    }
    RW_EACH_FIELD (Rw__Share, share, rw_job_allocation(job), shares) {
        const RwNode *node = rw_cluster_find(cluster, share->node);
        if (node != NULL)
            part_on_node(job, node, share, now);
    }
    Rw__Encounter *company = company_of(job);
    company->own_weight /= core_seconds;
    company->density /= core_seconds;
    company->known_load /= core_seconds;
    RW_EACH_FIELD (Rw__Encounter__Neighbour, neighbour, company, neighbours)
        neighbour->weight /= core_seconds;
}
