/* FCFS and EASY backfill. They share nothing with the core, so its faults cannot hide in them. */
#include "tools/simulate/schedulers.h"
#include "tools/simulate/speeds.h"

/* A job with no limit is planned with this one, as Slurm plans it. */
static const double UNLIMITED_SECONDS = 365 * 86400;

typedef struct {
    guint job;
    uint32_t ranks;
    double time;     /* its limit while it waits, then the end that the limit gives it */
    uint32_t *taken; /* cores by speed class, while it runs */
} Entry;

typedef struct {
    RwScheduler scheduler;
    bool backfill;
    uint32_t cores, free;
    GArray *classes; /* of RwSpeedClass, counting free cores */
    GArray *queue;   /* of Entry, oldest first */
    guint head;      /* the entries before it have left the queue */
    GArray *running; /* of Entry, by time */
    GArray *ends;    /* of double, by job: its time in `running` */
} Baseline;

/* When the first job that waits can start, and the cores that it will then leave over. */
typedef struct {
    double time;
    int64_t spare;
} Reservation;

static bool submitted(RwScheduler *scheduler, const RwAsk *ask, double now G_GNUC_UNUSED,
                      GError **error G_GNUC_UNUSED)
{
    Baseline *self = (Baseline *)scheduler;
    uint32_t ranks = MIN(ask->ranks, self->cores);
    double limit = ask->time_limit > 0 ? ask->time_limit : UNLIMITED_SECONDS;
    Entry entry = {self->ends->len, ranks, limit * ((double)ask->ranks / ranks)};
    g_array_append_val(self->queue, entry);
    g_array_set_size(self->ends, self->ends->len + 1);
    return true;
}

static guint first_not_before(const GArray *running, double time)
{
    guint low = 0, high = running->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(running, Entry, middle).time < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void ended(RwScheduler *scheduler, guint job, double now G_GNUC_UNUSED)
{
    Baseline *self = (Baseline *)scheduler;
    guint at = first_not_before(self->running, g_array_index(self->ends, double, job));
    while (g_array_index(self->running, Entry, at).job != job)
        at++;
    const Entry *entry = &g_array_index(self->running, Entry, at);
    for (guint i = 0; i < self->classes->len; i++)
        g_array_index(self->classes, RwSpeedClass, i).cores += entry->taken[i];
    self->free += entry->ranks;
    g_free(entry->taken);
    g_array_remove_index(self->running, at);
}

/* Returns the speed of the slowest. */
static double take_fastest_cores(Baseline *self, Entry *entry)
{
    double speed = 0;
    entry->taken = g_new0(uint32_t, self->classes->len);
    self->free -= entry->ranks;
    for (uint32_t i = 0, wanted = entry->ranks; wanted > 0; wanted -= entry->taken[i++]) {
        RwSpeedClass *class = &g_array_index(self->classes, RwSpeedClass, i);
        entry->taken[i] = MIN(wanted, class->cores);
        class->cores -= entry->taken[i];
        speed = class->speed;
    }
    return speed;
}

static void start(Baseline *self, RwWorld *world, Entry entry, double now)
{
    double speed = take_fastest_cores(self, &entry);
    entry.time += now;
    g_array_index(self->ends, double, entry.job) = entry.time;
    g_array_insert_val(self->running, first_not_before(self->running, entry.time), entry);
    rw_world_start(world, entry.job, entry.ranks, speed);
}

static Reservation reserve(const Baseline *self, uint32_t ranks)
{
    Reservation reservation = {0, (int64_t)self->free - ranks};
    for (guint i = 0; i < self->running->len; i++) {
        const Entry *entry = &g_array_index(self->running, Entry, i);
        if (reservation.spare >= 0 && entry->time > reservation.time)
            break;
        reservation = (Reservation){entry->time, reservation.spare + entry->ranks};
    }
    return reservation;
}

static void backfill(Baseline *self, RwWorld *world, double now)
{
    Reservation reservation = reserve(self, g_array_index(self->queue, Entry, self->head).ranks);
    for (guint i = self->head + 1; i < self->queue->len && self->free > 0; i++) {
        Entry entry = g_array_index(self->queue, Entry, i);
        int64_t lasting = now + entry.time > reservation.time ? entry.ranks : 0;
        if (entry.ranks > self->free || lasting > reservation.spare)
            continue;
        reservation.spare -= lasting;
        start(self, world, entry, now);
        g_array_remove_index(self->queue, i--);
    }
}

static void decide(RwScheduler *scheduler, RwWorld *world, double now)
{
    Baseline *self = (Baseline *)scheduler;
    while (self->head < self->queue->len &&
           g_array_index(self->queue, Entry, self->head).ranks <= self->free)
        start(self, world, g_array_index(self->queue, Entry, self->head++), now);
    if (self->backfill && self->head + 1 < self->queue->len)
        backfill(self, world, now);
}

static void free_baseline(RwScheduler *scheduler)
{
    Baseline *self = (Baseline *)scheduler;
    g_array_unref(self->classes);
    g_array_unref(self->queue);
    g_array_unref(self->running);
    g_array_unref(self->ends);
    g_free(self);
}

RwScheduler *rw_scheduler_new_baseline(const RwCluster *cluster, bool with_backfill)
{
    Baseline *self = g_new(Baseline, 1);
    uint32_t cores = (uint32_t)rw_cluster_cores(cluster);
    *self = (Baseline){
        .scheduler = {submitted, ended, decide, free_baseline},
        .backfill = with_backfill,
        .cores = cores,
        .free = cores,
        .classes = rw_speed_classes(cluster),
        .queue = g_array_new(FALSE, FALSE, sizeof(Entry)),
        .running = g_array_new(FALSE, FALSE, sizeof(Entry)),
        .ends = g_array_new(FALSE, FALSE, sizeof(double)),
    };
    return &self->scheduler;
}
