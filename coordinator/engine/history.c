#include "coordinator/engine/history.h"

#include <math.h>

#include "coordinator/core/power/budget.h"
#include "coordinator/core/power/meter.h"
#include "coordinator/engine/summary.h"

enum {
    FINE_POINTS = 360,
    COARSE_POINTS = 288,
    FINE_PER_COARSE = 60,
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
    double time;
    float values[N_MEASURES]; /* NAN where not measured */
} Point;

/* Two rings. A coarse point is added whenever enough fine ones have come. */
typedef struct {
    Point fine[FINE_POINTS];
    Point coarse[COARSE_POINTS];
    size_t count; /* of fine points, ever */
} Series;

struct RwHistory {
    GHashTable *series; /* by node name */
};

RwHistory *rw_history_new(void)
{
    RwHistory *history = g_new(RwHistory, 1);
    history->series = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    return history;
}

void rw_history_free(RwHistory *history)
{
    g_hash_table_unref(history->series);
    g_free(history);
}

static Point blank(double time)
{
    Point point = {time};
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
    Point point = blank(now);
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

static Point mean_of(const Point *points, size_t count)
{
    Point mean = blank(points[count - 1].time);
    for (Measure measure = 0; measure < N_MEASURES; measure++) {
        float known = 0;
        for (size_t i = 0; i < count; i++) {
            add(&mean, measure, points[i].values[measure]);
            known += isnan(points[i].values[measure]) ? 0 : 1;
        }
        mean.values[measure] /= MAX(known, 1);
    }
    return mean;
}

static void push(RwHistory *history, const char *name, const Point *point)
{
    G_STATIC_ASSERT(FINE_POINTS % FINE_PER_COARSE == 0);
    Series *series = g_hash_table_lookup(history->series, name);
    if (series == NULL) {
        series = g_new0(Series, 1);
        g_hash_table_insert(history->series, g_strdup(name), series);
    }
    series->fine[series->count++ % FINE_POINTS] = *point;
    if (series->count % FINE_PER_COARSE == 0) {
        size_t first = series->count - FINE_PER_COARSE;
        series->coarse[first / FINE_PER_COARSE % COARSE_POINTS] =
            mean_of(&series->fine[first % FINE_POINTS], FINE_PER_COARSE);
    }
}

static gboolean is_gone(gpointer name, gpointer series G_GNUC_UNUSED, gpointer cluster)
{
    return *(const char *)name != '\0' && rw_cluster_find(cluster, name) == NULL;
}

void rw_history_record(RwHistory *history, const RwCore *core, double now)
{
    RwCluster *cluster = rw_core_cluster(core);
    Point total = blank(now);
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
}

static void append(Rw__History *shown, const Point *point)
{
    RW_APPEND(shown, time, point->time);
    RW_APPEND(shown, cores, point->values[CORES]);
    RW_APPEND(shown, held_cores, point->values[HELD_CORES]);
    RW_APPEND(shown, own_load, point->values[OWN_LOAD]);
    RW_APPEND(shown, others_load, point->values[OTHERS_LOAD]);
    RW_APPEND(shown, memory, point->values[MEMORY]);
    RW_APPEND(shown, bandwidth_gbs, point->values[BANDWIDTH]);
    RW_APPEND(shown, waiting_jobs, point->values[WAITING_JOBS]);
    RW_APPEND(shown, watts, point->values[WATTS]);
    RW_APPEND(shown, limit_watts, point->values[LIMIT_WATTS]);
}

Rw__History *rw_history_read(const RwHistory *history, const char *node)
{
    const Series *series = g_hash_table_lookup(history->series, node);
    Rw__History *shown = RW_NEW(history);
    if (series == NULL)
        return shown;
    size_t first_fine = series->count - MIN(series->count, FINE_POINTS);
    size_t n_coarse = series->count / FINE_PER_COARSE;
    for (size_t i = n_coarse - MIN(n_coarse, COARSE_POINTS); i < first_fine / FINE_PER_COARSE; i++)
        append(shown, &series->coarse[i % COARSE_POINTS]);
    for (size_t i = first_fine; i < series->count; i++)
        append(shown, &series->fine[i % FINE_POINTS]);
    return shown;
}
