/* One task as a user of energy: its account, and how energy mode treats it. */
#pragma once
#include "agent/forecast/forecaster.h"
#include "agent/power/controls.h"
#include "agent/power/progress.h"

/* How far ahead power and progress are predicted. */
#define RW_FORECAST_SECONDS 10

typedef enum {
    RW_MEANS_NONE,
    RW_MEANS_CAP,
    RW_MEANS_CLOCK,
} RwMeans;

typedef struct {
    char *name; /* of the task */
    Rw__Energy *energy;
    bool is_counted;   /* it has been in a sample */
    double counted_to; /* Unix seconds */

    /* From the assignment. */
    bool is_assigned;
    double allowed, agreed; /* as in RwTerms */
    RwCpuSet *claimed;      /* where it runs, or is about to */
    /* From the report. */
    bool is_reported;
    RwCpuSet *cpus; /* empty unless it runs */

    RwProgress progress;
    RwForecaster *pace; /* or NULL */
    RwGovernor *governor;
    RwVerdict verdict;
    RwMeans means;
    double free_khz, lowest_khz;
    double other_lost, other_grace; /* to a budget, or under an earlier agent */
} RwConsumer;

/* What consumers share. */
typedef struct {
    RwControls *controls;
    RwPackages packages;
    GPtrArray *consumers;
    const Rw__Calibration *calibration;
    RwCircumstances circumstances;
} RwPowerScene;

/* Goes on from an earlier account, unless that is NULL. */
RwConsumer *rw_consumer_new(const char *name, const Rw__Energy *earlier);
void rw_consumer_free(RwConsumer *consumer);

/* Charges it for the sample that the packages observed last, and decides on its level. */
void rw_consumer_step(RwConsumer *consumer, const RwPowerScene *scene, const Rw__TaskStatus *status,
                      double seconds);
/* Lets it run free, until energy mode has measured it afresh. */
void rw_consumer_release(RwConsumer *consumer);
/* Whether no other work is on its packages, or on its way there. */
bool rw_consumer_is_alone(const RwConsumer *consumer, const RwPowerScene *scene);
