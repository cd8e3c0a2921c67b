/* All of a node's sensors, behind the sampler. */
#pragma once
#include "agent/sensors/sampler.h"

typedef struct RwSensors RwSensors;

/* Borrows its arguments. Other nodes can time round trips to `probe_address`, an IP:PORT, unless it
 * is NULL. The environment's RANKWISE_SYSROOT names another place for the sensors' /sys and /proc.
 */
RwSensors *rw_sensors_new(RwTopology *topology, RwSampler *sampler, const char *probe_address);
void rw_sensors_free(RwSensors *sensors);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwSensors, rw_sensors_free)

/* Takes the sampler's sample, and adds every sensor's readings. Without `tasks`, the sensors are
 * only tried: they change nothing on the node. */
Rw__Sample *rw_sensors_sample(RwSensors *sensors, const Rw__Report *tasks);

const Rw__Survey *rw_sensors_survey(const RwSensors *sensors);
/* Whether the last sample changed the survey. */
bool rw_sensors_have_news(const RwSensors *sensors);
/* Whether the last sample found no sensor that only needs more time. */
bool rw_sensors_are_settled(const RwSensors *sensors);

/* Call it before the executor, so that a calibration is gone by the time that a job starts. */
void rw_sensors_assign(RwSensors *sensors, const Rw__Assignment *assignment);
