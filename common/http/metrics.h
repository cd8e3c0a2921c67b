/* Writes Prometheus's text format: a family, then its samples, then the next family. */
#pragma once
#include "common/base.h"

enum {
    RW_HISTOGRAM_BUCKETS = 10
};

typedef struct {
    GString *text;
    const char *name, *type, *help; /* of the family; it is left out if it gets no sample */
    bool declared;
} RwMetrics;

/* Each bucket's bound is four times the last. */
typedef struct {
    double first_bound;
    uint64_t counts[RW_HISTOGRAM_BUCKETS + 1]; /* the last has no bound */
    double sum;
} RwHistogram;

/* These start a family, and borrow their strings. */
void rw_metrics_gauge(RwMetrics *metrics, const char *name, const char *help);
void rw_metrics_counter(RwMetrics *metrics, const char *name, const char *help);

/* After the value come the name and the text of each label. The text may be any. */
#define rw_metrics_add(metrics, ...) rw_metrics_add_sample(metrics, __VA_ARGS__, NULL)
void rw_metrics_add_sample(RwMetrics *metrics, double value, ...) G_GNUC_NULL_TERMINATED;

void rw_histogram_observe(RwHistogram *histogram, double value);
/* A whole family. */
void rw_metrics_histogram(RwMetrics *metrics, const char *name, const char *help,
                          const RwHistogram *histogram);
