#include "agent/power/progress.h"

#include "agent/sensors/hardware.h"
#include "common/calibration.h"

/* Well above what spinning, and a node's own services, send to memory. */
static const double LEAST_GBS_PER_CORE = 0.5;
/* pcm-memory keeps its own time. */
static const double TOTALS_LAG_SECONDS = 1;
/* A program has stopped reporting after this many of its usual gaps, and this long. */
static const double SILENT_GAPS = 3, SILENT_SECONDS = 3;
static const double LEAST_SENSITIVITY = 0.1;

static double peak_gbs_of(const Rw__Calibration *calibration, unsigned numa_node)
{
    for (size_t i = 0; calibration != NULL && i < calibration->n_curves; i++)
        if (calibration->curves[i]->numa_node == numa_node)
            return rw_curve_peak_gbs(calibration->curves[i]);
    return 0;
}

/* Sums over the NUMA nodes of a job. */
typedef struct {
    double own;  /* the job's traffic, by its part of our busy time */
    double fair; /* its cores' even share of the peak */
    double all, peak;
    bool known;
} Contention;

static void add_node(const RwPackages *packages, const Rw__Calibration *calibration,
                     const Rw__Readings__Bandwidth *used, const RwCpuSet *cpus, Contention *sum)
{
    double cores = 0, held = 0, busy = 0, job_busy = 0;
    RW_EACH_CORE (core, packages->topology) {
        if (hwloc_bitmap_first(core->nodeset) != (int)used->numa_node)
            continue;
        bool is_held = hwloc_bitmap_intersects(core->cpuset, cpus);
        double own = packages->sample->cores[core->logical_index]->own;
        cores++;
        held += is_held;
        busy += own;
        job_busy += is_held ? own : 0;
    }
    if (held == 0)
        return;
    double peak = peak_gbs_of(calibration, used->numa_node);
    *sum = (Contention){sum->own + (busy > 0 ? used->own_gbs * job_busy / busy : 0),
                        sum->fair + peak * held / cores,
                        sum->all + used->own_gbs + used->others_gbs, sum->peak + peak, true};
}

RwMemoryUse rw_memory_use_of(const RwPackages *packages, const Rw__Calibration *calibration,
                             const char *job, const RwCpuSet *cpus, bool alone)
{
    const Rw__Readings *readings = packages->sample->readings;
    Contention sum = {0};
    RW_EACH_FIELD (Rw__Readings__Bandwidth, used, readings, bandwidth)
        add_node(packages, calibration, used, cpus, &sum);
    RwMemoryUse use = {sum.known ? sum.own : -1, sum.known && alone, TOTALS_LAG_SECONDS, -1};
    RW_EACH_FIELD (Rw__Readings__JobBandwidth, counted, readings, jobs)
        if (g_str_equal(counted->job, job))
            use = (RwMemoryUse){counted->gbs, true, 0, -1};
    /* A job waits for memory if it takes its share, and the more so the fuller the memory is. */
    if (sum.peak > 0)
        use.sensitivity = 1 - (1 - LEAST_SENSITIVITY) * MIN(use.gbs / sum.fair, 1) *
                                  (1 + MIN(sum.all / sum.peak, 1)) / 2;
    return use;
}

static bool read_report(RwProgress *progress, const Rw__TaskStatus *status, RwSpan *span)
{
    progress->joules += span->watts * (span->end - span->start);
    progress->seconds += span->end - span->start;
    /* The time is the program's word too. */
    if (status->progress_time <= progress->reported || status->progress_time > span->end)
        return false;
    RwProgress before = *progress;
    bool advanced = before.reported > 0 && status->progress > before.done;
    *progress = (RwProgress){before.sign, status->progress, status->progress_time,
                             advanced ? status->progress_time - before.reported : 0};
    if (advanced)
        *span = (RwSpan){before.reported, progress->reported,
                         (progress->done - before.done) / progress->gap,
                         before.joules / before.seconds};
    return advanced;
}

bool rw_progress_read(RwProgress *progress, const Rw__TaskStatus *status, RwMemoryUse memory,
                      double cores, RwSpan *sample)
{
    double now = sample->end;
    bool reported = read_report(progress, status, sample);
    double patience = SILENT_SECONDS + SILENT_GAPS * progress->gap;
    if (progress->gap > 0 && now - progress->reported < patience) {
        progress->sign = RW_SIGN_REPORTS;
        return reported;
    }
    bool telling = memory.is_exact && memory.gbs >= LEAST_GBS_PER_CORE * cores;
    progress->sign = telling ? RW_SIGN_TRAFFIC : RW_SIGN_NONE;
    sample->lag = memory.lag_seconds;
    sample->rate = memory.gbs;
    return telling;
}
