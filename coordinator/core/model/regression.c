#include "coordinator/core/model/regression.h"

#include <gsl/gsl_blas.h>
#include <gsl/gsl_linalg.h>
#include <math.h>

/* A shape is 1/size + serial + overhead * size, scaled to be 1 at the preferred size. */
typedef struct {
    double value, prior;
} Term;

static const Term SERIAL[] = {{0.001, 1}, {0.004, 1.5}, {0.012, 2}, {0.035, 4}, {0.1, 8}, {0.2, 10},
                              {0.4, 10},  {0.9, 6},     {2.5, 2},   {8, 0.7},   {40, 0.3}};
static const Term OVERHEAD[] = {{0, 85},  {0.002, 5}, {0.016, 4}, {0.125, 3},
                                {1, 1.5}, {8, 0.5},   {64, 0.2},  {512, 0.1}};

/* Standard deviations of logarithms. Inputs are alike (the shots of a survey), or they are not. */
static const double INPUT_SPREADS[] = {1.5, 0.3, 0.05};
static const double LEVEL_SPREAD = 10, HINT_SPREAD = 0.4;
static const double DEPARTURE_SPREAD = 0.12, DEPARTURE_DOUBLINGS = 2.5;
static const double SLOPE_SPREAD = 0.03, INPUT_SLOPE_SPREAD = 0.03; /* for each doubling */
/* Runs that contradict each other must not lead to a time of 0 or infinity. */
static const double MOST_LOG_SECONDS = 21;

enum {
    SHAPES = G_N_ELEMENTS(SERIAL) * G_N_ELEMENTS(OVERHEAD),
    MOST = RW_MAX_OBSERVATIONS,
};

typedef struct {
    const RwObservation *observations;
    size_t count;
    double input_spread;
    double factor[MOST * MOST];      /* L, of the observations' covariance L L' */
    double residuals[SHAPES * MOST]; /* a row for each shape: what it leaves over, times 1/L */
    double weights[SHAPES];          /* these add up to 1 */
    double evidence;                 /* the logarithm of the likelihood */
} Posterior;

static const Term *serial_of(size_t shape)
{
    return &SERIAL[shape % G_N_ELEMENTS(SERIAL)];
}

static const Term *overhead_of(size_t shape)
{
    return &OVERHEAD[shape / G_N_ELEMENTS(SERIAL)];
}

static double log_shape(size_t shape, double size)
{
    double serial = serial_of(shape)->value, overhead = overhead_of(shape)->value;
    return log((1 / size + serial + overhead * size) / (1 + serial + overhead));
}

static double square(double value)
{
    return value * value;
}

static double covariance(const RwObservation *a, const RwObservation *b, double input_spread)
{
    double x = log2(a->size), y = log2(b->size);
    double apart = sqrt(3) * fabs(x - y) / DEPARTURE_DOUBLINGS;
    double shared = square(LEVEL_SPREAD) + square(HINT_SPREAD) * a->hint * b->hint +
                    square(SLOPE_SPREAD) * x * y +
                    square(DEPARTURE_SPREAD) * (1 + apart) * exp(-apart); /* Matérn 3/2 */
    if (a->input != b->input)
        return shared;
    return shared + square(input_spread) + square(INPUT_SLOPE_SPREAD) * x * y;
}

static void factorise(Posterior *posterior)
{
    const RwObservation *seen = posterior->observations;
    size_t n = posterior->count;
    for (size_t i = 0; i < n; i++)
        for (size_t j = 0; j <= i; j++)
            posterior->factor[i * n + j] = covariance(&seen[i], &seen[j], posterior->input_spread) +
                                           (i == j ? seen[i].variance : 0);
    gsl_matrix_view factor = gsl_matrix_view_array(posterior->factor, n, n);
    gsl_linalg_cholesky_decomp1(&factor.matrix);
}

/* Takes the correlation out of each row of `values`, so that dot products of rows mean something.
 */
static void whiten(const Posterior *posterior, double *values, size_t rows)
{
    size_t n = posterior->count;
    gsl_matrix_const_view factor = gsl_matrix_const_view_array(posterior->factor, n, n);
    gsl_matrix_view matrix = gsl_matrix_view_array(values, rows, n);
    gsl_blas_dtrsm(CblasRight, CblasLower, CblasTrans, CblasNonUnit, 1, &factor.matrix,
                   &matrix.matrix);
}

static double dot(const double *a, const double *b, size_t count)
{
    return cblas_ddot((int)count, a, 1, b, 1);
}

static void weigh_shapes(Posterior *posterior)
{
    size_t n = posterior->count;
    double misfits[SHAPES], least = INFINITY, total = 0;
    for (size_t shape = 0; shape < SHAPES; shape++) {
        const double *row = &posterior->residuals[shape * n];
        misfits[shape] = dot(row, row, n) / 2;
        least = MIN(least, misfits[shape]);
    }
    for (size_t shape = 0; shape < SHAPES; shape++)
        total += posterior->weights[shape] =
            serial_of(shape)->prior * overhead_of(shape)->prior * exp(least - misfits[shape]);
    cblas_dscal(SHAPES, 1 / total, posterior->weights, 1);

    posterior->evidence = log(total) - least;
    for (size_t i = 0; i < n; i++)
        posterior->evidence -= log(posterior->factor[i * n + i]);
}

static void infer(Posterior *posterior, const double *residuals)
{
    factorise(posterior);
    memcpy(posterior->residuals, residuals, SHAPES * posterior->count * sizeof *residuals);
    whiten(posterior, posterior->residuals, SHAPES);
    weigh_shapes(posterior);
}

static void predict(const Posterior *posterior, double size, double level, RwCurvePoint *point)
{
    const RwObservation wanted = {.size = size};
    size_t n = posterior->count;
    double links[MOST], mean = 0, mean_square = 0;
    for (size_t i = 0; i < n; i++)
        links[i] = covariance(&wanted, &posterior->observations[i], posterior->input_spread);
    whiten(posterior, links, 1);

    for (size_t shape = 0; shape < SHAPES; shape++) {
        if (posterior->weights[shape] < 1e-7)
            continue;
        double value = log_shape(shape, size) + dot(links, &posterior->residuals[shape * n], n);
        mean += posterior->weights[shape] * value;
        mean_square += posterior->weights[shape] * square(value);
    }
    double within = covariance(&wanted, &wanted, posterior->input_spread) - dot(links, links, n);
    point->log_seconds = (float)CLAMP(level + mean, -MOST_LOG_SECONDS, MOST_LOG_SECONDS);
    point->doubt = (float)sqrt(MAX(within + mean_square - square(mean), 0));
}

void rw_regress(RwCurve *curve, const RwObservation *observations, size_t count)
{
    double level = observations[0].log_seconds - observations[0].hint, residuals[SHAPES * MOST];
    bool one_input = true;
    for (size_t i = 0; i < count; i++) {
        const RwObservation *seen = &observations[i];
        one_input = one_input && seen->input == observations[0].input;
        for (size_t shape = 0; shape < SHAPES; shape++)
            residuals[shape * count + i] =
                seen->log_seconds - seen->hint - level - log_shape(shape, seen->size);
    }

    Posterior tried[G_N_ELEMENTS(INPUT_SPREADS)], *best = tried;
    for (size_t i = 0; i < (one_input ? 1 : G_N_ELEMENTS(tried)); i++) {
        tried[i] = (Posterior){observations, count, INPUT_SPREADS[i]};
        infer(&tried[i], residuals);
        if (tried[i].evidence > best->evidence)
            best = &tried[i];
    }
    for (RwCurvePoint *point = curve->points; point < curve->points + curve->n_points; point++)
        predict(best, (double)point->ranks / curve->preferred_ranks, level, point);
}
