/* What every sensor looks like. To add one, define an RwSensor and list it in sensors.c. */
#pragma once
#include "agent/sensors/bandwidth.h"
#include "agent/sensors/usage.h"
#include "common/error.h"

/* What sensors share. It outlives them. */
typedef struct {
    RwTopology *topology;
    const char *root;          /* the folder that holds /sys and /proc; usually "" */
    const char *probe_address; /* where to answer other nodes, or NULL */
    Rw__Survey *survey;        /* for findings that change seldom */
} RwSensorHost;

/* The time since the last sample, as far as the sensors before this one have described it. */
typedef struct {
    double seconds;
    const Rw__Report *tasks; /* NULL if the sensors are only being tried */
    Rw__Sample *sample;      /* with its cores, its memory, and `readings` to fill */
    RwBandwidth *bandwidth;
} RwInterval;

typedef struct {
    const char *name, *measures;
    const char *remedy; /* what usually makes it present */

    /* Adds what it measured, or fails with the reason why it is absent. RW_ERROR_UNAVAILABLE says
     * that it only needs more time, and RW_ERROR_REFUSED that the remedy does not apply. */
    bool (*read)(void *state, const RwSensorHost *host, RwInterval *interval, GError **error);

    /* The rest is optional. The state starts as zeros. */
    size_t state_size;
    void (*clear)(void *state);
    /* Before each sample, for a sensor whose own work must not count as other people's. */
    void (*charge)(void *state, RwUsage *usage);
    /* Before the executor sees the assignment. */
    void (*assign)(void *state, const RwSensorHost *host, const Rw__Assignment *assignment);
} RwSensor;

extern const RwSensor rw_sensor_pcm, rw_sensor_resctrl, rw_sensor_perf;
extern const RwSensor rw_sensor_powercap, rw_sensor_hwmon, rw_sensor_pcm_server;
extern const RwSensor rw_sensor_frequency, rw_sensor_pressure;
extern const RwSensor rw_sensor_calibration, rw_sensor_latency;

/* RANKWISE_SYSROOT, or else "". */
const char *rw_sensor_root(void);

/* A kernel file without its final newline, or NULL. */
char *rw_sensor_text(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* Fails unless the file holds one whole number. */
bool rw_sensor_number(uint64_t *number, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Seconds on a clock that never jumps. */
static inline double rw_sensor_clock(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}
