#include "agent/power/consumer.h"

#include "common/error.h"

/* Each forecaster takes a ten-thousandth of a core. */
enum {
    MOST_FORECASTERS = 4
};
/* Below the first a job counts as bound by memory, and then until it is above the second. */
static const double BOUND_BELOW = 0.4, UNBOUND_ABOVE = 0.6;
static const double SENSITIVITY_SAMPLES = 5;

RwConsumer *rw_consumer_new(const char *name, const Rw__Energy *earlier)
{
    RwConsumer *consumer = g_new(RwConsumer, 1);
    *consumer = (RwConsumer){g_strdup(name),
                             RW_NEW(energy),
                             .claimed = rw_cpuset_new(),
                             .cpus = rw_cpuset_new(),
                             .governor = rw_governor_new(),
                             .verdict = {1, 1}};
    if (earlier != NULL) {
        consumer->is_counted = true;
        consumer->energy->joules = earlier->joules;
        consumer->energy->lost_seconds = consumer->other_lost = earlier->lost_seconds;
        consumer->energy->grace_seconds = consumer->other_grace = earlier->grace_seconds;
    }
    return consumer;
}

void rw_consumer_free(RwConsumer *consumer)
{
    g_free(consumer->name);
    rw_message_free(consumer->energy);
    hwloc_bitmap_free(consumer->claimed);
    hwloc_bitmap_free(consumer->cpus);
    g_clear_pointer(&consumer->pace, rw_forecaster_free);
    rw_governor_free(consumer->governor);
    g_free(consumer);
}

static void tally(RwConsumer *consumer)
{
    Rw__Energy *energy = consumer->energy;
    energy->lost_seconds = consumer->other_lost + consumer->verdict.lost_seconds;
    /* A deadline that was given is not taken back. */
    energy->grace_seconds =
        MAX(energy->grace_seconds, consumer->other_grace + consumer->verdict.most_lost_seconds);
    energy->proposed_level = (float)consumer->verdict.proposal;
    energy->slowdown = (float)consumer->verdict.slowdown;
    energy->has_slowdown_case = consumer->means != RW_MEANS_NONE
                                    ? RW__ENERGY__HAS_SLOWDOWN_SLOWDOWN
                                    : RW__ENERGY__HAS_SLOWDOWN__NOT_SET;
}

void rw_consumer_release(RwConsumer *consumer)
{
    consumer->verdict = rw_governor_interrupt(consumer->governor, consumer->counted_to);
    consumer->means = RW_MEANS_NONE;
    consumer->free_khz = 0;
    g_clear_pointer(&consumer->pace, rw_forecaster_free);
    consumer->energy->has_predicted_pace_case = RW__ENERGY__HAS_PREDICTED_PACE__NOT_SET;
    tally(consumer);
}

static bool has_neighbour_on(const RwConsumer *consumer, const RwPowerScene *scene,
                             const RwCpuSet *cpus)
{
    RW_EACH (RwConsumer, other, scene->consumers)
        if (other != consumer && (hwloc_bitmap_intersects(other->cpus, cpus) ||
                                  hwloc_bitmap_intersects(other->claimed, cpus)))
            return true;
    return false;
}

bool rw_consumer_is_alone(const RwConsumer *consumer, const RwPowerScene *scene)
{
    const RwCpuSet *seen = hwloc_topology_get_topology_cpuset(scene->packages.topology);
    RW_EACH (RwPackage, package, scene->packages.all)
        if (hwloc_bitmap_intersects(package->cpus, consumer->cpus) &&
            (package->has_strangers || !hwloc_bitmap_isincluded(package->cpus, seen) ||
             has_neighbour_on(consumer, scene, package->cpus)))
            return false;
    return true;
}

static double sensitivity_of(const RwConsumer *consumer)
{
    return consumer->energy->has_sensitivity_case ? consumer->energy->sensitivity : 1;
}

static void note_sensitivity(Rw__Energy *energy, double sensitivity)
{
    if (sensitivity < 0)
        return;
    double weight = energy->has_sensitivity_case ? 1 / SENSITIVITY_SAMPLES : 1;
    energy->sensitivity += (float)(weight * (sensitivity - energy->sensitivity));
    energy->has_sensitivity_case = RW__ENERGY__HAS_SENSITIVITY_SENSITIVITY;
}

/* A budget is never lifted to see what it costs, so the loss is worked out, not measured. */
static void charge_budget(RwConsumer *consumer, const RwPowerScene *scene, double seconds)
{
    double likely = 1, worst = 1;
    RW_EACH (RwPackage, package, scene->packages.all) {
        if (!hwloc_bitmap_intersects(package->cpus, consumer->cpus) ||
            !rw_package_is_throttled(package))
            continue;
        likely = MIN(likely, package->cap / rw_package_appetite(package));
        worst = MIN(worst, package->cap / package->peak);
    }
    double slowdown = rw_guess_slowdown(sensitivity_of(consumer), likely);
    consumer->other_lost += seconds * slowdown / (1 + slowdown);
    consumer->other_grace += seconds * rw_worst_loss(worst);
}

static void predict_pace(RwConsumer *consumer, const RwPowerScene *scene, RwSpan span)
{
    if (consumer->pace == NULL) {
        int forecasters = 0;
        RW_EACH (RwConsumer, other, scene->consumers)
            forecasters += other->pace != NULL;
        if (forecasters == MOST_FORECASTERS)
            return;
        consumer->pace = rw_forecaster_new(RW_FORECAST_SECONDS);
    }
    RwForecast forecast =
        rw_forecaster_step(consumer->pace, span.end, span.rate, scene->circumstances);
    consumer->energy->predicted_pace = (float)(forecast.value / span.rate);
    consumer->energy->has_predicted_pace_case = RW__ENERGY__HAS_PREDICTED_PACE_PREDICTED_PACE;
}

/* A cap lets the processor choose what to slow, and it slows the path to memory too. So a job that
 * is bound by memory has only its cores slowed, as has one with neighbours. */
static RwMeans choose_means(const RwConsumer *consumer, const RwPowerScene *scene, bool alone,
                            GError **error)
{
    g_autoptr(GError) no_cap = NULL, no_clock = NULL;
    bool cap = rw_controls_can_cap(scene->controls, &no_cap) &&
               (alone || rw_fail(&no_cap, RW_ERROR_REFUSED, "a cap would slow its neighbours"));
    bool clock = rw_controls_can_clock(scene->controls, consumer->cpus, &no_clock);
    bool bound = sensitivity_of(consumer) <
                 (consumer->means == RW_MEANS_CLOCK ? UNBOUND_ABOVE : BOUND_BELOW);
    if (cap || clock)
        return clock && (bound || !cap) ? RW_MEANS_CLOCK : RW_MEANS_CAP;
    g_set_error(error, RW_ERROR, RW_ERROR_REFUSED, "%s, and %s", no_cap->message,
                no_clock->message);
    return RW_MEANS_NONE;
}

static double lowest_level(RwConsumer *consumer, const RwPowerScene *scene)
{
    if (consumer->means == RW_MEANS_CLOCK && consumer->verdict.level == 1) {
        /* A busy core seldom reaches its limit, so the level is a fraction of what it does reach.
         */
        RwClock clock = rw_controls_read_clock(scene->controls, consumer->cpus);
        consumer->free_khz = ((consumer->free_khz ?: clock.present) + clock.present) / 2;
        consumer->lowest_khz = clock.lowest;
    }
    if (consumer->means == RW_MEANS_CLOCK)
        return consumer->lowest_khz / MAX(consumer->free_khz, 1);
    double lowest = 0;
    RW_EACH (RwPackage, package, scene->packages.all)
        if (hwloc_bitmap_intersects(package->cpus, consumer->cpus))
            lowest = MAX(lowest, rw_package_least_watts(package) / package->free_watts);
    return lowest;
}

static void describe(RwConsumer *consumer)
{
    const RwVerdict *verdict = &consumer->verdict;
    char **state = &consumer->energy->state;
    if (verdict->level < 1 && consumer->means == RW_MEANS_CAP)
        rw_set_printf(state, "capped at %.0f%% of its power", 100 * verdict->level);
    else if (verdict->level < 1)
        rw_set_printf(state, "its cores are held to %.1f GHz",
                      verdict->level * consumer->free_khz / 1e6);
    else if (verdict->worthwhile)
        rw_set_string(state, "at full speed for now");
    else
        rw_set_string(state, "not slowed: that would save no energy within its allowance");
}

static bool check_slowable(const RwConsumer *consumer, const RwPowerScene *scene,
                           RwFootprint footprint, GError **error)
{
    if (footprint.has_strangers || has_neighbour_on(consumer, scene, consumer->cpus))
        return rw_fail(error, RW_ERROR_REFUSED, "other work runs on its cores");
    return consumer->progress.sign != RW_SIGN_NONE ||
           rw_fail(error, RW_ERROR_REFUSED,
                   "it reports no progress, and no memory traffic of its own is seen");
}

/* `span` is NULL if this sample completed none. */
static void govern(RwConsumer *consumer, const RwPowerScene *scene, RwFootprint footprint,
                   bool alone, const RwSpan *span)
{
    g_autoptr(GError) error = NULL;
    RwMeans means = choose_means(consumer, scene, alone, &error);
    if (means != RW_MEANS_NONE && !check_slowable(consumer, scene, footprint, &error))
        means = RW_MEANS_NONE;
    if (means != consumer->means)
        rw_consumer_release(consumer);
    consumer->means = means;
    if (means == RW_MEANS_NONE) {
        rw_set_printf(&consumer->energy->state, "not slowed: %s", error->message);
        return;
    }
    RwTerms terms = {consumer->allowed, lowest_level(consumer, scene), sensitivity_of(consumer),
                     consumer->agreed};
    if (span != NULL)
        consumer->verdict =
            rw_governor_step(consumer->governor, terms, *span, consumer->counted_to);
    describe(consumer);
}

void rw_consumer_step(RwConsumer *consumer, const RwPowerScene *scene, const Rw__TaskStatus *status,
                      double seconds)
{
    Rw__Energy *energy = consumer->energy;
    double now = scene->packages.sample->time;
    RwFootprint footprint = rw_packages_footprint(&scene->packages, consumer->cpus);
    energy->watts = (float)footprint.watts;
    energy->joules += footprint.watts * seconds;
    consumer->is_counted = true;
    consumer->counted_to = now;

    bool alone = rw_consumer_is_alone(consumer, scene);
    RwMemoryUse memory =
        rw_memory_use_of(&scene->packages, scene->calibration, status->job, consumer->cpus, alone);
    note_sensitivity(energy, memory.sensitivity);
    charge_budget(consumer, scene, seconds);

    RwSign sign = consumer->progress.sign;
    RwSpan span = {now - seconds, now, .watts = footprint.watts};
    bool spanned = rw_progress_read(&consumer->progress, status, memory, footprint.cores, &span);
    if (consumer->progress.sign != sign)
        rw_consumer_release(consumer);
    if (spanned)
        predict_pace(consumer, scene, span);
    if (consumer->allowed > 0)
        govern(consumer, scene, footprint, alone, spanned ? &span : NULL);
    tally(consumer);
}
