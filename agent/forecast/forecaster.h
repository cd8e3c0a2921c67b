/* Predicts a positive series, such as a node's power, a fixed time ahead. An LSTM learns online
 * from a rolling window; a simpler predictor answers in its place while that has been doing better.
 * Samples may be unevenly spaced. */
#pragma once
#include "common/base.h"

/* What else was going on at a sample. Each is about 0 to 1, and 0 where it is not measured. */
typedef struct {
    float load, bandwidth, frequency, power;
} RwCircumstances;

typedef struct {
    double value;
    const char *predictor; /* the name of the one that gave it */
    double lstm;           /* what the LSTM said */
    double error;          /* of that predictor lately, as a fraction of the truth */
} RwForecast;

typedef struct RwForecaster RwForecaster;

RwForecaster *rw_forecaster_new(double ahead_seconds);
void rw_forecaster_free(RwForecaster *forecaster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwForecaster, rw_forecaster_free)

/* Learns from a sample, which must not be older than the last, and predicts from there. */
RwForecast rw_forecaster_step(RwForecaster *forecaster, double time, double value,
                              RwCircumstances circumstances);
