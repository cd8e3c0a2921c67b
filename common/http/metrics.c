#include "common/http/metrics.h"

#include <math.h>

#include "common/units.h"

void rw_metrics_gauge(RwMetrics *metrics, const char *name, const char *help)
{
    *metrics = (RwMetrics){metrics->text, name, "gauge", help};
}

void rw_metrics_counter(RwMetrics *metrics, const char *name, const char *help)
{
    *metrics = (RwMetrics){metrics->text, name, "counter", help};
}

static void declare(RwMetrics *metrics)
{
    if (!metrics->declared)
        g_string_append_printf(metrics->text, "# HELP %s %s\n# TYPE %s %s\n", metrics->name,
                               metrics->help, metrics->name, metrics->type);
    metrics->declared = true;
}

static void add_label(GString *text, const char *name, const char *value)
{
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    g_string_append_printf(text, "%s=\"", name);
    for (const char *at = valid; *at != '\0'; at++) {
        if (strchr("\\\"\n", *at) != NULL)
            g_string_append_c(text, '\\');
        g_string_append_c(text, *at == '\n' ? 'n' : *at);
    }
    g_string_append_c(text, '"');
}

void rw_metrics_add_sample(RwMetrics *metrics, double value, ...)
{
    declare(metrics);
    g_string_append(metrics->text, metrics->name);
    va_list labels;
    va_start(labels, value);
    bool labelled = false;
    for (const char *name; (name = va_arg(labels, const char *)) != NULL; labelled = true) {
        g_string_append_c(metrics->text, labelled ? ',' : '{');
        add_label(metrics->text, name, va_arg(labels, const char *));
    }
    va_end(labels);
    g_string_append_printf(metrics->text, "%s %.15g\n", labelled ? "}" : "", value);
}

static double bound_of(const RwHistogram *histogram, int bucket)
{
    return ldexp(histogram->first_bound, 2 * bucket);
}

void rw_histogram_observe(RwHistogram *histogram, double value)
{
    int bucket = 0;
    while (bucket < RW_HISTOGRAM_BUCKETS && value > bound_of(histogram, bucket))
        bucket++;
    histogram->counts[bucket]++;
    histogram->sum += value;
}

void rw_metrics_histogram(RwMetrics *metrics, const char *name, const char *help,
                          const RwHistogram *histogram)
{
    *metrics = (RwMetrics){metrics->text, name, "histogram", help};
    declare(metrics);
    double count = 0;
    for (int bucket = 0; bucket <= RW_HISTOGRAM_BUCKETS; bucket++) {
        RwText bound = rw_text("%g", bound_of(histogram, bucket));
        count += (double)histogram->counts[bucket];
        g_string_append_printf(metrics->text, "%s_bucket{le=\"%s\"} %.0f\n", name,
                               bucket < RW_HISTOGRAM_BUCKETS ? bound.text : "+Inf", count);
    }
    g_string_append_printf(metrics->text, "%s_sum %.15g\n%s_count %.0f\n", name, histogram->sum,
                           name, count);
}
