#include "coordinator/core/admit.h"

#include "common/error.h"
#include "common/options.h"
#include "common/units.h"
#include "coordinator/core/cluster/fit.h"
#include "coordinator/core/place/place.h"

enum {
    MAX_NAME_BYTES = 255,
    MAX_RULE_BYTES = 4096,
    MAX_REQUEST_BYTES = 1 << 20,
};
static const double MAX_TIME_LIMIT = 10 * 365 * 86400.0;
static const double MAX_RESIZE_DEADLINE = 86400;

static bool check_length(const char *field, const char *text, size_t most, GError **error)
{
    return strlen(text) <= most ||
           rw_fail(error, RW_ERROR_INVALID, "%s: longer than %zu bytes", field, most);
}

/* It counts the fields that this version does not know, which are kept and shown too. */
static bool check_size(const Rw__Request *request, GError **error)
{
    Rw__Request shown = *request;
    shown.traffic = NULL;
    return protobuf_c_message_get_packed_size(&shown.base) <= MAX_REQUEST_BYTES ||
           rw_fail(error, RW_ERROR_INVALID, "request: over %d MiB", MAX_REQUEST_BYTES >> 20);
}

static bool check_time_limit(double seconds, GError **error)
{
    return (seconds >= 0 && seconds <= MAX_TIME_LIMIT) ||
           rw_fail(error, RW_ERROR_INVALID, "time_limit: not between 0 and 10 years");
}

bool rw_admit_priority(int32_t priority, GError **error)
{
    return (priority >= -RW_MAX_PRIORITY && priority <= RW_MAX_PRIORITY) ||
           rw_fail(error, RW_ERROR_INVALID, "priority: not between %d and %d", -RW_MAX_PRIORITY,
                   RW_MAX_PRIORITY);
}

static bool check_limits(const Rw__Request *request, GError **error)
{
    if (request->batch_limit > 0 && *request->batch == '\0')
        return rw_fail(error, RW_ERROR_INVALID, "batch_limit: the job is in no batch");
    if (request->max_ranks > RW_MAX_RANKS)
        return rw_fail(error, RW_ERROR_INVALID, "max_ranks: over %d", RW_MAX_RANKS);
    if (request->cores_per_rank > RW_MAX_CORES_PER_RANK)
        return rw_fail(error, RW_ERROR_INVALID, "cores_per_rank: over %d", RW_MAX_CORES_PER_RANK);
    if (request->memory_per_rank >= RW_PLENTY)
        return rw_fail(error, RW_ERROR_INVALID, "memory_per_rank: more than any machine has");
    if (request->memory >= RW_PLENTY)
        return rw_fail(error, RW_ERROR_INVALID, "memory: more than any machine has");
    if (request->memory > 0 && request->pods != NULL)
        return rw_fail(error, RW_ERROR_INVALID,
                       "memory: give memory-per-rank, or the pods' own requests");
    if (!(request->allowed_slowdown >= 0 && request->allowed_slowdown <= 1))
        return rw_fail(error, RW_ERROR_INVALID, "allowed_slowdown: not between 0 and 1");
    if (!(request->resize_deadline >= 0 && request->resize_deadline <= MAX_RESIZE_DEADLINE))
        return rw_fail(error, RW_ERROR_INVALID, "resize_deadline: not between 0 and a day");
    if (request->pods != NULL && request->pods->worker == NULL)
        return rw_fail(error, RW_ERROR_INVALID, "pods.worker: missing");
    return rw_admit_priority(request->priority, error) && check_size(request, error) &&
           check_time_limit(request->time_limit, error) &&
           check_length("app", request->app, MAX_NAME_BYTES, error) &&
           check_length("input", request->input, MAX_NAME_BYTES, error) &&
           check_length("batch", request->batch, MAX_NAME_BYTES, error) &&
           check_length("after_batch", request->after_batch, MAX_NAME_BYTES, error) &&
           check_length("sizes", request->sizes, MAX_RULE_BYTES, error);
}

static bool check_run(const Rw__Profile__Run *run, GError **error)
{
    if (run->ranks == 0 || MAX(run->ranks, run->preferred_ranks) > RW_MAX_RANKS)
        return rw_fail(error, RW_ERROR_INVALID, "ranks: not between 1 and %d", RW_MAX_RANKS);
    if (!(run->seconds > 0 && run->seconds <= MAX_TIME_LIMIT))
        return rw_fail(error, RW_ERROR_INVALID, "seconds: not between 0 and 10 years");
    return check_time_limit(run->time_limit, error) &&
           check_length("input", run->input, MAX_NAME_BYTES, error);
}

bool rw_admit_profile(const Rw__Profile *profile, GError **error)
{
    if (*profile->app == '\0')
        return rw_fail(error, RW_ERROR_INVALID, "app: missing");
    for (size_t i = 0; i < profile->n_runs; i++)
        if (!check_run(profile->runs[i], error))
            return rw_fail_within(error, "run %zu: ", i + 1);
    return check_length("app", profile->app, MAX_NAME_BYTES, error);
}

static bool check_range(const Rw__Request *request, GError **error)
{
    uint32_t min = request->min_ranks, max = request->max_ranks;
    uint32_t preferred = request->preferred_ranks;
    if (min > max)
        return rw_fail(error, RW_ERROR_INVALID, "min_ranks: %u is above max_ranks, %u", min, max);
    if (min == 0 && max > 0)
        return rw_fail(error, RW_ERROR_INVALID, "min_ranks: needed with max_ranks");
    if (preferred > 0 && max == 0)
        return rw_fail(error, RW_ERROR_INVALID, "preferred_ranks: needs a range to lie in");
    if (preferred > 0 && (preferred < min || preferred > max))
        return rw_fail(error, RW_ERROR_INVALID, "preferred_ranks: %u lies outside %u..%u",
                       preferred, min, max);
    return true;
}

static uint32_t most_by_cores(const Rw__Request *request, const RwCluster *cluster)
{
    Rw__Request cores_only = *request;
    cores_only.memory = cores_only.memory_per_rank = cores_only.huge_pages_per_rank = 0;
    return rw_fit_most(&cores_only, cluster);
}

static bool never_fits(const Rw__Request *request, uint32_t ranks, const RwCluster *cluster,
                       GError **error)
{
    const char *where = cluster->nodes->len == 1 ? "this machine" : "the cluster";
    uint32_t by_cores = most_by_cores(request, cluster), each = request->cores_per_rank;
    int64_t cores = rw_cluster_cores(cluster);

    if (by_cores >= ranks && request->huge_pages_per_rank > 0)
        return rw_fail(error, RW_ERROR_NEVER_FITS,
                       "the job can never fit: it needs %u rank%s with %s of huge pages each, and "
                       "%s has huge pages and memory for %u",
                       ranks, rw_plural(ranks), rw_bytes_text(request->huge_pages_per_rank).text,
                       where, rw_fit_most(request, cluster));
    if (by_cores >= ranks && request->memory > 0)
        return rw_fail(error, RW_ERROR_NEVER_FITS,
                       "the job can never fit: it needs %s of memory, which is more than %s has",
                       rw_bytes_text((uint64_t)rw_fit_demand(request, ranks).memory).text,
                       cluster->nodes->len == 1 ? where : "any node");
    if (by_cores >= ranks)
        return rw_fail(error, RW_ERROR_NEVER_FITS,
                       "the job can never fit: it needs %u rank%s with %s of memory each, and %s "
                       "has memory for %u",
                       ranks, rw_plural(ranks), rw_bytes_text(request->memory_per_rank).text, where,
                       rw_fit_most(request, cluster));
    if (each > 1)
        return rw_fail(error, RW_ERROR_NEVER_FITS,
                       "the job can never fit: it needs %u rank%s of %u cores each, and %s, with "
                       "%" G_GINT64_FORMAT " core%s, has room for %u",
                       ranks, rw_plural(ranks), each, where, cores, rw_plural(cores), by_cores);
    return rw_fail(error, RW_ERROR_NEVER_FITS,
                   "the job can never fit: it needs %u core%s, and %s has %u", ranks,
                   rw_plural(ranks), where, by_cores);
}

bool rw_admit(Rw__Request *request, const RwCluster *cluster, GError **error)
{
    g_auto(RwSizes) sizes = {0};
    request->cores_per_rank = MAX(request->cores_per_rank, 1);
    if (!rw_place_admit(request, error) || !check_limits(request, error) ||
        !check_range(request, error) ||
        !rw_sizes_init(&sizes, MAX(request->min_ranks, 1), request->max_ranks ?: RW_MAX_RANKS,
                       request->sizes, error))
        return false;
    if (request->pods != NULL) {
        /* It waits even if it does not fit: nodes and other tenants come and go. */
        request->preferred_ranks = request->preferred_ranks ?: rw_sizes_floor(&sizes, sizes.max);
        return true;
    }
    if (cluster->nodes->len == 0)
        return rw_fail(error, RW_ERROR_UNAVAILABLE, "no node has joined yet");

    if (request->max_ranks == 0) {
        uint32_t every = rw_sizes_floor(&sizes, most_by_cores(request, cluster));
        sizes.min = sizes.max = every ?: rw_sizes_ceiling(&sizes, 1);
        request->min_ranks = request->max_ranks = sizes.max;
    }
    uint32_t largest = rw_sizes_floor(&sizes, rw_fit_up_to(request, cluster, sizes.max));
    if (largest == 0)
        return never_fits(request, rw_sizes_ceiling(&sizes, 1), cluster, error);
    if (request->preferred_ranks == 0)
        request->preferred_ranks = largest;
    return true;
}
