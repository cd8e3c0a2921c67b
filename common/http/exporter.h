/* Serves a daemon's /metrics to whoever has the metrics token, which opens nothing else. */
#pragma once
#include "common/http/metrics.h"

typedef struct {
    int port;    /* on loopback, or at a pod's address; with 0 there is no exporter */
    char *token; /* the file, which is read at each scrape; NULL for the state directory's */
} RwExporterOptions;

/* Two entries for an array of GOptionEntry. */
/* clang-format off */
#define RW_EXPORTER_OPTIONS(options)                                                               \
    {"metrics-port", 0, 0, G_OPTION_ARG_INT, &(options)->port,                                     \
     "Serve Prometheus metrics there (default: nowhere)", "PORT"},                                 \
    {"metrics-token", 0, 0, G_OPTION_ARG_FILENAME, &(options)->token,                              \
     "What a scraper must send (default: the state directory's metrics-token)", "FILE"}
/* clang-format on */

typedef struct RwExporter RwExporter;
typedef void (*RwCollect)(RwMetrics *metrics, void *data);

/* Borrows the options. Adds the metrics of the process to what is collected. */
RwExporter *rw_exporter_new(const RwExporterOptions *options, RwCollect collect, void *data,
                            GError **error);
void rw_exporter_free(RwExporter *exporter);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwExporter, rw_exporter_free)
