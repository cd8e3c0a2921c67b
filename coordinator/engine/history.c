#include "coordinator/engine/history.h"

#include <math.h>

#include "coordinator/core/power/budget.h"
#include "coordinator/core/power/meter.h"
#include "coordinator/engine/summary.h"

enum {
    FINE_POINTS = 360,
    COARSE_POINTS = 288,
    FINE_PER_COARSE = 60,
    /* Two rings, one after the other. A coarse point is added whenever enough fine ones have come.
     */
    SLOTS = FINE_POINTS + COARSE_POINTS,
};

typedef enum {
    CORES,
    HELD_CORES,
    OWN_LOAD,
    OTHERS_LOAD,
    MEMORY,
    BANDWIDTH,
    WAITING_JOBS,
    WATTS,
    LIMIT_WATTS,
    N_MEASURES,
} Measure;

typedef struct {
    float values[N_MEASURES]; /* NAN where not measured */
} Point;

/* Many measures never change, such as the watts of a node that has no meter. */
typedef struct {
    float steady;
    float *slots; /* NULL for as long as every value was `steady` */
} Track;

typedef struct {
    size_t first_step;
    Track tracks[N_MEASURES];
} Series;

struct RwHistory {
    GHashTable *series; /* by node name */
    double times[SLOTS];
    size_t steps;
};

static size_t fine_slot(size_t step)
{
    return step % FINE_POINTS;
}

static size_t coarse_slot(size_t step)
{
    return FINE_POINTS + step / FINE_PER_COARSE % COARSE_POINTS;
}

static bool ends_coarse_point(size_t step)
{
    return (step + 1) % FINE_PER_COARSE == 0;
}

static float value_at(const Track *track, size_t slot)
{
    return track->slots != NULL ? track->slots[slot] : track->steady;
}

static void series_free(gpointer data)
{
    g_autofree Series *series = data;
    for (Measure measure = 0; measure < N_MEASURES; measure++)
        g_free(series->tracks[measure].slots);
}

RwHistory *rw_history_new(void)
{
    RwHistory *history = g_new0(RwHistory, 1);
    history->series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, series_free);
    return history;
}

void rw_history_free(RwHistory *history)
{
    g_hash_table_unref(history->series);
    g_free(history);
}

static Point blank(void)
{
    Point point;
    for (Measure measure = 0; measure < N_MEASURES; measure++)
        point.values[measure] = NAN;
    return point;
}

static void add(Point *point, Measure measure, float amount)
{
    float *sum = &point->values[measure];
    if (!isnan(amount))
        *sum = isnan(*sum) ? amount : *sum + amount;
}

static void add_sample(Point *point, const Rw__Sample *sample)
{
    RW_EACH_FIELD (Rw__Sample__Core, core, sample, cores) {
        add(point, OWN_LOAD, core->own);
        add(point, OTHERS_LOAD, core->others);
    }
    RW_EACH_FIELD (Rw__Sample__Memory, memory, sample, memory)
        add(point, MEMORY, (float)(memory->own + memory->others));
    if (sample->readings != NULL)
        RW_EACH_FIELD (Rw__Readings__Bandwidth, used, sample->readings, bandwidth)
            add(point, BANDWIDTH, used->own_gbs + used->others_gbs);
}

static Point measure_node(const RwNode *node, double now)
{
    Point point = blank();
    const Rw__Sample *sample = rw_recent_sample(node, now);
    if (node->online) {
        point.values[CORES] = (float)node->capacity.cores;
        point.values[HELD_CORES] = (float)(node->capacity.cores - node->free.cores);
    }
    if (sample != NULL)
        add_sample(&point, sample);
    if (sample != NULL && rw_meter_power(node) != NULL)
        point.values[WATTS] = sample->power->watts;
    point.values[LIMIT_WATTS] = (float)node->power.cap_watts ?: NAN;
    return point;
}

static float mean_of(const Track *track, size_t first_step, size_t last_step)
{
    float sum = 0, known = 0;
    for (size_t step = first_step; step <= last_step; step++) {
        float value = value_at(track, fine_slot(step));
        sum += isnan(value) ? 0 : value;
        known += isnan(value) ? 0 : 1;
    }
    return known > 0 ? sum / known : NAN;
}

static void note(Track *track, size_t first_step, size_t step, float value)
{
    if (step == first_step)
        track->steady = value;
    if (track->slots == NULL) {
        if (value == track->steady || (isnan(value) && isnan(track->steady)))
            return;
        track->slots = g_new(float, SLOTS);
        for (size_t slot = 0; slot < SLOTS; slot++)
            track->slots[slot] = track->steady;
    }
    track->slots[fine_slot(step)] = value;
    if (ends_coarse_point(step))
        track->slots[coarse_slot(step)] =
            mean_of(track, MAX(first_step, step + 1 - FINE_PER_COARSE), step);
}

static void push(RwHistory *history, const char *name, const Point *point)
{
    Series *series = g_hash_table_lookup(history->series, name);
    if (series == NULL) {
        series = g_memdup2(&(Series){history->steps}, sizeof *series);
        g_hash_table_insert(history->series, g_strdup(name), series);
    }
    for (Measure measure = 0; measure < N_MEASURES; measure++)
        note(&series->tracks[measure], series->first_step, history->steps, point->values[measure]);
}

static gboolean is_gone(gpointer name, gpointer series G_GNUC_UNUSED, gpointer cluster)
{
    return *(const char *)name != '\0' && rw_cluster_find(cluster, name) == NULL;
}

void rw_history_record(RwHistory *history, const RwCore *core, double now)
{
    RwCluster *cluster = rw_core_cluster(core);
    Point total = blank();
    RW_EACH (RwNode, node, cluster->nodes) {
        Point point = measure_node(node, now);
        push(history, node->name, &point);
        for (Measure measure = 0; measure < N_MEASURES; measure++)
            add(&total, measure, point.values[measure]);
    }
    total.values[LIMIT_WATTS] = (float)cluster->budget->settings->budget_watts ?: NAN;
    total.values[WAITING_JOBS] = (float)(rw_core_count(core) - cluster->holders->len);
    push(history, "", &total);
    g_hash_table_foreach_remove(history->series, is_gone, cluster);
    history->times[fine_slot(history->steps)] = now;
    if (ends_coarse_point(history->steps))
        history->times[coarse_slot(history->steps)] = now;
    history->steps++;
}

static void append(Rw__History *shown, const RwHistory *history, const Series *series, size_t slot)
{
    float values[N_MEASURES];
    for (Measure measure = 0; measure < N_MEASURES; measure++)
        values[measure] = value_at(&series->tracks[measure], slot);
    RW_APPEND(shown, time, history->times[slot]);
    RW_APPEND(shown, cores, values[CORES]);
    RW_APPEND(shown, held_cores, values[HELD_CORES]);
    RW_APPEND(shown, own_load, values[OWN_LOAD]);
    RW_APPEND(shown, others_load, values[OTHERS_LOAD]);
    RW_APPEND(shown, memory, values[MEMORY]);
    RW_APPEND(shown, bandwidth_gbs, values[BANDWIDTH]);
    RW_APPEND(shown, waiting_jobs, values[WAITING_JOBS]);
    RW_APPEND(shown, watts, values[WATTS]);
    RW_APPEND(shown, limit_watts, values[LIMIT_WATTS]);
}

Rw__History *rw_history_read(const RwHistory *history, const char *node)
{
    const Series *series = g_hash_table_lookup(history->series, node);
    Rw__History *shown = RW_NEW(history);
    if (series == NULL)
        return shown;
    size_t kept = MIN(history->steps - series->first_step, (size_t)COARSE_POINTS * FINE_PER_COARSE);
    size_t first_fine = history->steps - MIN(kept, FINE_POINTS);
    for (size_t step = history->steps - kept; step < first_fine; step++)
        if (ends_coarse_point(step))
            append(shown, history, series, coarse_slot(step));
    for (size_t step = first_fine; step < history->steps; step++)
        append(shown, history, series, fine_slot(step));
    return shown;
}
