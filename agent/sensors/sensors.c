#include "agent/sensors/sensors.h"

#include "agent/sensors/hardware.h"
#include "agent/sensors/sensor.h"

/* Of those that measure the same, the best comes first. */
static const RwSensor *const SENSORS[] = {
    &rw_sensor_pcm,         &rw_sensor_resctrl,    &rw_sensor_perf,      &rw_sensor_powercap,
    &rw_sensor_hwmon,       &rw_sensor_pcm_server, &rw_sensor_frequency, &rw_sensor_pressure,
    &rw_sensor_calibration, &rw_sensor_latency,
};

enum {
    N_SENSORS = G_N_ELEMENTS(SENSORS)
};

struct RwSensors {
    RwSensorHost host;
    RwSampler *sampler;
    void *states[N_SENSORS];
    double sampled_at;
    GBytes *packed_survey;
    bool news, settled;
};

RwSensors *rw_sensors_new(RwTopology *topology, RwSampler *sampler, const char *probe_address)
{
    Rw__Survey *survey = RW_NEW(survey);
    survey->hardware = rw_hardware_describe(topology);
    RwSensors *sensors = g_new(RwSensors, 1);
    *sensors = (RwSensors){{topology, rw_sensor_root(), probe_address, survey},
                           sampler,
                           .sampled_at = rw_sensor_clock(),
                           .packed_survey = g_bytes_new(NULL, 0)};
    for (int i = 0; i < N_SENSORS; i++) {
        Rw__SensorStatus *status = RW_NEW(sensor_status);
        rw_set_string(&status->name, SENSORS[i]->name);
        rw_set_string(&status->measures, SENSORS[i]->measures);
        RW_APPEND(survey, sensors, status);
        sensors->states[i] = g_malloc0(SENSORS[i]->state_size);
    }
    return sensors;
}

void rw_sensors_free(RwSensors *sensors)
{
    for (int i = 0; i < N_SENSORS; i++) {
        if (SENSORS[i]->clear != NULL)
            SENSORS[i]->clear(sensors->states[i]);
        g_free(sensors->states[i]);
    }
    rw_message_free(sensors->host.survey);
    g_bytes_unref(sensors->packed_survey);
    g_free(sensors);
}

static void read_sensor(RwSensors *sensors, int i, RwInterval *interval)
{
    Rw__SensorStatus *status = sensors->host.survey->sensors[i];
    g_autoptr(GError) error = NULL;
    bool present = SENSORS[i]->read(sensors->states[i], &sensors->host, interval, &error);
    bool early = !present && error->code == RW_ERROR_UNAVAILABLE;
    bool curable = !present && !early && error->code != RW_ERROR_REFUSED;

    if (status->present && curable)
        g_warning("lost the sensor %s: %s", status->name, error->message);
    status->present = present;
    rw_set_string(&status->reason, present ? "" : error->message);
    rw_set_string(&status->remedy, curable ? SENSORS[i]->remedy : "");
    sensors->settled &= !early;
}

static void look_for_news(RwSensors *sensors)
{
    g_autoptr(GBytes) before = sensors->packed_survey;
    sensors->packed_survey = rw_message_pack(sensors->host.survey);
    sensors->news = !g_bytes_equal(before, sensors->packed_survey);
}

Rw__Sample *rw_sensors_sample(RwSensors *sensors, const Rw__Report *tasks)
{
    for (int i = 0; i < N_SENSORS; i++)
        if (SENSORS[i]->charge != NULL)
            SENSORS[i]->charge(sensors->states[i], rw_sampler_usage(sensors->sampler));
    Rw__Sample *sample = rw_sampler_take(sensors->sampler);
    sample->readings = RW_NEW(readings);

    double now = rw_sensor_clock();
    g_autoptr(RwBandwidth) bandwidth = rw_bandwidth_new(sensors->host.topology, sample);
    RwInterval interval = {now - sensors->sampled_at, tasks, sample, bandwidth};
    sensors->sampled_at = now;
    sensors->settled = true;
    for (int i = 0; i < N_SENSORS; i++)
        read_sensor(sensors, i, &interval);
    rw_bandwidth_report(bandwidth, sample->readings);
    look_for_news(sensors);
    return sample;
}

const Rw__Survey *rw_sensors_survey(const RwSensors *sensors)
{
    return sensors->host.survey;
}

bool rw_sensors_have_news(const RwSensors *sensors)
{
    return sensors->news;
}

bool rw_sensors_are_settled(const RwSensors *sensors)
{
    return sensors->settled;
}

void rw_sensors_assign(RwSensors *sensors, const Rw__Assignment *assignment)
{
    for (int i = 0; i < N_SENSORS; i++)
        if (SENSORS[i]->assign != NULL)
            SENSORS[i]->assign(sensors->states[i], &sensors->host, assignment);
}
