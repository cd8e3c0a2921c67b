/* Leaves each size of some published scaling curves out in turn, and predicts it from the others.
 * Prints the errors, beside those of Amdahl's law fitted to the same points. */
#include <math.h>

#include "coordinator/core/model/model.h"

#define FOLDER "../shared/data/scaling/"

typedef struct {
    uint32_t ranks;
    double seconds;
} Point;

typedef struct {
    double ours, amdahl;
    int count;
} Errors;

/* The columns before `size` name the curve; the time follows the size. */
static void read_curves(GHashTable *curves, const char *text, guint size)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines + 1; *line != NULL && **line != '\0'; line++) {
        g_auto(GStrv) fields = g_strsplit(*line, ",", -1);
        Point point = {(uint32_t)g_ascii_strtoull(fields[size], NULL, 10),
                       g_ascii_strtod(fields[size + 1], NULL)};
        g_autofree char *name = g_strjoin(",", fields[0], fields[1], fields[2], NULL);
        if (!g_hash_table_contains(curves, name))
            g_hash_table_insert(curves, g_strdup(name), g_array_new(FALSE, FALSE, sizeof(Point)));
        g_array_append_val(g_hash_table_lookup(curves, name), point);
    }
}

static double predict_ours(const Point *points, guint count, guint left_out)
{
    g_autoptr(RwModel) model = rw_model_new();
    Rw__Request request = RW__REQUEST__INIT;
    request.app = "app";
    request.min_ranks = request.max_ranks = points[left_out].ranks;
    for (guint i = 0; i < count; i++) {
        Rw__Profile__Run run = RW__PROFILE__RUN__INIT;
        run.ranks = points[i].ranks;
        run.seconds = points[i].seconds;
        request.min_ranks = MIN(request.min_ranks, run.ranks);
        request.max_ranks = MAX(request.max_ranks, run.ranks);
        if (i != left_out)
            rw_model_learn(model, "app", &run);
    }
    request.preferred_ranks = request.max_ranks;
    RwCurve curve = rw_model_predict(model, &request);
    return rw_curve_seconds(&curve, points[left_out].ranks);
}

/* serial + parallel / ranks, by least squares of the relative error, with serial at least 0. */
static double predict_amdahl(const Point *points, guint count, guint left_out)
{
    double uu = 0, uv = 0, vv = 0, u_sum = 0, v_sum = 0;
    for (guint i = 0; i < count; i++) {
        double u = i != left_out ? 1 / points[i].seconds : 0, v = u / points[i].ranks;
        uu += u * u;
        uv += u * v;
        vv += v * v;
        u_sum += u;
        v_sum += v;
    }
    double serial = MAX((u_sum * vv - v_sum * uv) / (uu * vv - uv * uv), 0);
    return serial + (v_sum - serial * uv) / vv / points[left_out].ranks;
}

static void leave_each_out(const GArray *curve, Errors *between, Errors *beyond)
{
    const Point *points = (const Point *)curve->data;
    for (guint i = 0; curve->len >= 3 && i < curve->len; i++) {
        guint smaller = 0;
        for (guint j = 0; j < curve->len; j++)
            smaller += points[j].ranks < points[i].ranks;
        Errors *errors = smaller == 0 || smaller == curve->len - 1 ? beyond : between;
        errors->ours += fabs(predict_ours(points, curve->len, i) / points[i].seconds - 1);
        errors->amdahl += fabs(predict_amdahl(points, curve->len, i) / points[i].seconds - 1);
        errors->count++;
    }
}

static void report(const char *what, Errors errors)
{
    g_test_message("%d sizes %s the others: mean error %.1f%%, and Amdahl's %.1f%%", errors.count,
                   what, 100 * errors.ours / errors.count, 100 * errors.amdahl / errors.count);
}

static void check_file(const char *path, guint size_column, double most_of_amdahl)
{
    g_autoptr(GHashTable) curves =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    g_autofree char *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL)) {
        g_test_skip(FOLDER " is not there");
        return;
    }
    read_curves(curves, text, size_column);

    Errors between = {0}, beyond = {0};
    g_autoptr(GList) all = g_hash_table_get_values(curves);
    for (const GList *curve = all; curve != NULL; curve = curve->next)
        leave_each_out(curve->data, &between, &beyond);
    report("between", between);
    report("beyond", beyond);
    g_assert_cmpfloat(between.ours + beyond.ours, <,
                      most_of_amdahl * (between.amdahl + beyond.amdahl));
}

static void test_applications(void)
{
    check_file(FOLDER "app_scaling_best.csv", 4, 1);
}

static void test_benchmarks(void)
{
    check_file(FOLDER "npb_spec_compact_scaling.csv", 3, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/measured-curves/applications", test_applications);
    g_test_add_func("/measured-curves/benchmarks", test_benchmarks);
    return g_test_run();
}
