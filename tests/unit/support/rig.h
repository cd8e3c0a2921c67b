/* One sensor on a made-up machine: a synthetic topology, and a folder in place of /sys and /proc.
 * The test says how much time passes. */
#pragma once
#include "agent/sensors/sensor.h"

typedef struct {
    const RwSensor *sensor;
    void *state;
    RwSensorHost host;
    Rw__Sample *sample; /* the test sets its loads, and finds its readings */
    Rw__Report *tasks;
    GError *absence; /* of the last reading */
} TestRig;

TestRig *test_rig_new(const RwSensor *sensor, const char *description);
void test_rig_free(TestRig *rig);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TestRig, test_rig_free)

/* Writes an executable file under the root, and its folders. */
void test_rig_put(const TestRig *rig, const char *text, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Returns whether the sensor is present. */
bool test_rig_read(TestRig *rig, double seconds);
/* Whether the sensor is absent, for a reason that matches the pattern. */
bool test_rig_is_absent(TestRig *rig, double seconds, const char *pattern);

/* Such as "0:1.0+2.5 1:0.0+0.0": for each NUMA node, our GB/s and others'. It lives for ever. */
const char *test_rig_bandwidth(const TestRig *rig);
