/* One MPIJob or gang that the controller is working on. Nothing here needs to outlive a restart. */
#pragma once
#include "coordinator/kube/controller.h"
#include "coordinator/kube/spec.h"
#include "coordinator/kube/stock.h"

/* What all work shares. */
typedef struct {
    RwEngine *engine;
    RwCore *core;
    RwCluster *cluster;
    RwKube *kube;
    const RwKubeSettings *settings;
    RwMirror *mirror;
    RwStock *stock;
    char *seal_key;
    json_t *shim;
    json_t *shim_times; /* a namespace's UID -> when the shim was last sent there */
    GHashTable *writes; /* an object's path -> the write to it that is under way */
    GQueue due;         /* of RwWork */
    GSequence *asleep;  /* of RwWork, by when to wake; thousands of timers would slow the loop */
    GQueue unweighed;   /* of RwWork, whose jobs the next pass will see */
    GSource *drain;     /* works through `due` when it is made ready */
    double start_time;
    bool recovering; /* in the first look at everything */
    bool settled;    /* agents have had time to join */
} RwDesk;

typedef struct {
    char *reason; /* a word, as in a condition; NULL if there is nothing to say */
    char *message;
} RwRemark;

/* What is known of a resize that is under way. Times are as for rw_work_has_waited. */
typedef struct {
    uint64_t id;
    bool reading; /* the steward's log */
    double read_time, start_time, settle_time, silent_time;
    char state[16]; /* as the steward last told it */
    double pause;
} RwResizing;

typedef struct {
    RwDesk *desk;
    char *id;
    char **parts; /* of the ID, which the next three point into */
    const char *space, *name, *uid;
    bool is_due;
    GSequenceIter *asleep;
    gint64 wake_time; /* monotonic */
    unsigned calls;   /* under way; the work is not freed until there are none */
    json_t *kept;     /* see rw_work_keep */

    RwJob *job; /* NULL unless it is unfinished in the core */
    RwInterest *workers, *launcher;
    bool weighed; /* a pass has seen the job */
    double explain_time, refusal_time, unfit_time;
    RwRemark trouble; /* what last went wrong */
    double retry_time;
    unsigned strikes;
    bool leaving;     /* its pods are being taken back, after which it waits again */
    bool lost;        /* that is because it has lost a node */
    RwRemark verdict; /* it has failed, which its status may not say yet */
    json_t *told;     /* its events so far, as keys */

    /* For an MPIJob. */
    RwSpec *spec;
    json_t *admitted; /* by role, its pods as the API server would make them */
    bool probed;
    unsigned probes;
    json_t *ended_launcher; /* kept in case its time to live is very short */
    json_t *last_words;     /* how its launcher's container last ended */
    double launcher_time;   /* since when its Job has had no pod */
    RwResizing resizing;
} RwWork;

/* NULL if the ID is not one. */
RwWork *rw_work_new(RwDesk *desk, const char *id);
void rw_work_free(RwWork *work);

/* Has it looked at again, now or after a while. */
void rw_work_touch(RwWork *work);
void rw_work_wake(RwWork *work, double seconds);
/* Makes the work due whose time has come. Returns when to call again, as a GSource's ready time. */
gint64 rw_desk_rouse(RwDesk *desk);
/* Whether `seconds` have passed since *since, which starts now if it is 0. If not, it is woken. */
bool rw_work_has_waited(RwWork *work, double *since, double seconds);

static inline bool rw_work_holds_cores(const RwWork *work)
{
    return work->job != NULL && work->job->record->state != RW__JOB__STATE__QUEUED &&
           !rw_job_has_ended(work->job->record);
}

/* Gives up the present attempt, if any, and waits a while, longer each time. */
void rw_work_stumble(RwWork *work, const char *reason, const char *message);
void rw_work_forgive(RwWork *work);
/* The first verdict stands. */
void rw_work_condemn(RwWork *work, const char *reason, const char *format, ...) G_GNUC_PRINTF(3, 4);

void rw_remark_set(RwRemark *remark, const char *reason, const char *message);
void rw_remark_clear(RwRemark *remark);

/* Records an event on an object, which is of `kind` "MPIJob" or "Pod". */
void rw_desk_tell(RwDesk *desk, const json_t *object, const char *kind, bool warning,
                  const char *reason, const char *message);
/* A warning, unless the work has had the same one. */
void rw_work_tell(RwWork *work, const json_t *object, const char *kind, const char *reason,
                  const char *message);
