/* How fast a job gets on with its work.
 *
 * A waiting MPI rank spins, so neither its CPU time nor its instructions fall when it is held up.
 * Two signs are honest: what the program reports itself, and its traffic to memory, of which a
 * spinning rank has none. With neither, nothing is known. */
#pragma once
#include "agent/power/governor.h"
#include "agent/power/packages.h"

typedef enum {
    RW_SIGN_NONE,
    RW_SIGN_REPORTS,
    RW_SIGN_TRAFFIC,
} RwSign;

typedef struct {
    double gbs;         /* negative if unknown */
    bool is_exact;      /* nobody else's is mixed in */
    double lag_seconds; /* by which the reading may be older than its sample */
    double sensitivity; /* as in Rw__Energy; negative if unknown */
} RwMemoryUse;

/* In the sample that `packages` observed last. `calibration` may be NULL. */
RwMemoryUse rw_memory_use_of(const RwPackages *packages, const Rw__Calibration *calibration,
                             const char *job, const RwCpuSet *cpus, bool alone);

/* Zero it to begin. */
typedef struct {
    RwSign sign;
    double done, reported; /* the last report, and its time */
    double gap;            /* the time before that report */
    double joules, seconds;
} RwProgress;

/* Sets `sign`, and returns whether the sample completes a span. `sample` has its times and watts.
 */
bool rw_progress_read(RwProgress *progress, const Rw__TaskStatus *status, RwMemoryUse memory,
                      double cores, RwSpan *sample);
