#include "agent/power/governor.h"

#include <math.h>

/* The timetable, in beats: seconds, unless a job on one node gives rarer signs of progress. */
enum {
    BLOCK_BEATS = 20,
    REFERENCE_BEATS = 5,
    YOUTH_BEATS = 120, /* after this, only every other block has a reference */
};
enum {
    FIRST_REFERENCE_SPANS = 4,
    LEAST_TRIAL_SPANS = 2,
};
static const double SETTLING_SECONDS = 0.5;
/* Another node acts on the timetable at its next sample. */
static const double LATEST_NODE_SECONDS = 1;

/* Fans, disks and power supplies are not measured, and draw for as long as the job runs. */
static const double UNMEASURED_POWER = 0.35;
static const double LEAST_SAVING = 0.015;
/* The fraction of a job's energy that trials may waste. */
static const double TRIALS_ALLOWANCE = 0.003;
static const double LEVEL_STEP = 0.01, BOLDEST_STEP = 0.2;
/* Time that the job ran free may be spent later, but only this much faster than it is earned. */
static const double FASTEST_SPENDING = 1.5;
static const double STANDARD_ERRORS = 2;
static const double KEPT_PER_STRETCH = 0.6, NOISE_MEMORY = 30, QUIETEST = 0.005;
/* A guess weighs as much as a trial at a level of 0.9 that was 10% uncertain. */
static const double GUESS_WEIGHT = 1;

typedef struct {
    double seconds, work, joules;
    double squares, levels; /* of the rate, and of the level, by the second */
    int spans;
} Sum;

/* A least-squares line through the origin. */
typedef struct {
    double xy, xx;
} Line;

/* All that holds for one control and one sign of progress. */
typedef struct {
    double beat;
    double last_rate;  /* of the last span, if that was settled */
    double noise;      /* the relative variance of one span's rate */
    int noise_samples; /* behind it */
    double drift;      /* the same of its slow changes, such as a program's phases */
    Sum before, after; /* the references on both sides of the stretch */
    Sum slowed, trial; /* the stretch's spans that were slowed at all, and throughout */
    double chosen;     /* the stretch's level */
    double tried;      /* the last level that was measured */
    Line slowdown;     /* against strain() */
    Line saving;       /* the fraction of power saved, against 1 - level */
} Study;

struct RwGovernor {
    Study study;
    double level, proposal, switched;
    double heard; /* the end of the last span */
    double seconds;
    double lost, variance; /* of finished stretches */
    double saved;          /* their energy, in seconds of the free run */
};

static const Study NO_STUDY = {.beat = 1, .chosen = 1, .tried = 1};

RwGovernor *rw_governor_new(void)
{
    return g_memdup2(&(RwGovernor){NO_STUDY, .level = 1, .proposal = 1}, sizeof(RwGovernor));
}

void rw_governor_free(RwGovernor *governor)
{
    g_free(governor);
}

static Sum join(Sum a, Sum b)
{
    return (Sum){a.seconds + b.seconds, a.work + b.work,     a.joules + b.joules,
                 a.squares + b.squares, a.levels + b.levels, a.spans + b.spans};
}

static void add(Sum *sum, RwSpan span, double level)
{
    double seconds = span.end - span.start, work = span.rate * seconds;
    *sum = join(*sum,
                (Sum){seconds, work, span.watts * seconds, span.rate * work, level * seconds, 1});
}

static double rate_of(Sum sum)
{
    return sum.work / sum.seconds;
}

static double watts_of(Sum sum)
{
    return sum.joules / sum.seconds;
}

static void fit(Line *line, double x, double y, double weight)
{
    *line = (Line){line->xy + weight * x * y, line->xx + weight * x * x};
}

static double slope(Line line, double guess)
{
    return MAX((line.xy + GUESS_WEIGHT * guess) / (line.xx + GUESS_WEIGHT), 0);
}

/* How much longer pure computation takes at this fraction of its frequency: 1 at a half. */
static double strain(double level)
{
    return 1 / level - 1;
}

/* Energy for the same work, as a fraction of the free run's. */
static double cost(double power_saved, double slowdown)
{
    return (1 - power_saved / (1 + UNMEASURED_POWER)) * (1 + slowdown);
}

/* How far into a reference `time` is, or a negative number. Each lies elsewhere in its block, so
 * that a program with a rhythm of its own is not always caught at the same point. */
static double into_reference(const RwGovernor *governor, double time)
{
    double beat = governor->study.beat;
    uint32_t block = (uint32_t)(time / beat / BLOCK_BEATS);
    if (governor->seconds > YOUTH_BEATS * beat && block % 2 == 1)
        return -1;
    uint32_t offset = (block * 2654435761U >> 16) % (BLOCK_BEATS / 2);
    double into = time - ((double)block * BLOCK_BEATS + offset) * beat;
    return into < REFERENCE_BEATS * beat ? into : -1;
}

/* Whatever varies within a trial beyond the noise, or makes a slowed job faster, is not our doing,
 * and may have touched the references too. */
static double drift_of(const Study *study)
{
    Sum trial = study->trial;
    if (trial.work == 0)
        return study->drift;
    double spread = trial.squares * trial.seconds / (trial.work * trial.work) - 1;
    double gain = MAX(rate_of(trial) / rate_of(study->before) - 1, 0);
    return MAX(study->drift, MAX(spread - study->noise, gain * gain));
}

/* The free pace that the stretch is judged by, and its relative variance. */
static Sum reference_of(const Study *study, double *variance)
{
    *variance = MAX(study->noise / study->before.spans, drift_of(study)) +
                study->noise / MAX(study->slowed.spans, 1) + QUIETEST * QUIETEST;
    return join(study->before, study->after);
}

/* The loss so far, with the stretch that is under way. */
static void reckon(const RwGovernor *governor, double *lost, double *variance)
{
    const Study *study = &governor->study;
    *lost = governor->lost;
    *variance = governor->variance;
    if (study->slowed.spans == 0)
        return;
    double relative, seconds = study->slowed.seconds;
    double free_rate = rate_of(reference_of(study, &relative));
    double worst = seconds * rw_worst_loss(study->chosen);
    double loss = CLAMP(seconds - study->slowed.work / free_rate, 0, seconds);
    *lost += loss;
    *variance += MIN(seconds * seconds * relative, pow(worst / STANDARD_ERRORS, 2));
}

static RwVerdict verdict_of(const RwGovernor *governor)
{
    const Study *study = &governor->study;
    double lost, variance;
    reckon(governor, &lost, &variance);
    RwVerdict verdict = {governor->level, governor->proposal, .lost_seconds = lost,
                         .most_lost_seconds = lost + STANDARD_ERRORS * sqrt(variance),
                         .worthwhile = study->chosen < 1 || study->slowdown.xx == 0};
    if (governor->level < 1 && study->trial.work > 0)
        verdict.slowdown = MAX(rate_of(study->before) / rate_of(study->trial) - 1, 0);
    return verdict;
}

/* The seconds that the job could lose now, and still be within its allowance if it ended. */
static double credit(const RwGovernor *governor, RwTerms terms)
{
    double lost = verdict_of(governor).most_lost_seconds;
    return terms.allowed * (governor->seconds - lost) - lost;
}

/* Of the trial's energy, in seconds of the free run. */
static double saving_of(const Study *study, double *variance)
{
    Sum free = reference_of(study, variance), trial = study->trial;
    return (1 - cost(1 - watts_of(trial) / watts_of(free), rate_of(free) / rate_of(trial) - 1)) *
           trial.work / rate_of(free);
}

static void learn(Study *study)
{
    Line *lines[] = {&study->slowdown, &study->saving};
    for (size_t i = 0; i < G_N_ELEMENTS(lines); i++)
        *lines[i] = (Line){KEPT_PER_STRETCH * lines[i]->xy, KEPT_PER_STRETCH * lines[i]->xx};
    if (study->trial.work == 0)
        return;
    double variance;
    Sum free = reference_of(study, &variance), trial = study->trial;
    study->tried = trial.levels / trial.seconds;
    fit(&study->slowdown, strain(study->tried), rate_of(free) / rate_of(trial) - 1, 1 / variance);
    fit(&study->saving, 1 - study->tried, 1 - watts_of(trial) / watts_of(free), 1 / variance);
}

/* The level of least energy among those that the job can afford until the next reference. */
static double choose(const RwGovernor *governor, RwTerms terms)
{
    const Study *study = &governor->study;
    double bearable = MIN(terms.allowed + credit(governor, terms) / (2 * BLOCK_BEATS * study->beat),
                          FASTEST_SPENDING * terms.allowed);
    double steepness = slope(study->slowdown, rw_guess_slowdown(terms.sensitivity, 0.5));
    double yield = slope(study->saving, 1);
    double best = 1, least = 1 - LEAST_SAVING;
    double lowest = MAX(terms.lowest, study->tried - BOLDEST_STEP);
    for (int step = 1; 1 - step * LEVEL_STEP >= lowest; step++) {
        double level = 1 - step * LEVEL_STEP, slowdown = steepness * strain(level);
        double energy = cost(yield * (1 - level), slowdown);
        if (slowdown <= bearable && energy < least) {
            best = level;
            least = energy;
        }
    }
    return best;
}

static void close_stretch(RwGovernor *governor)
{
    Study *study = &governor->study;
    if (study->before.work > 0) {
        double step = log(rate_of(study->after) / rate_of(study->before));
        study->drift = MAX(drift_of(study), step * step / 4);
    }
    double variance;
    governor->saved += study->trial.work > 0 ? saving_of(study, &variance) : 0;
    reckon(governor, &governor->lost, &governor->variance);
    learn(study);
    study->drift *= KEPT_PER_STRETCH;
    study->before = study->after;
    study->after = study->slowed = study->trial = (Sum){0};
}

static void note_noise(Study *study, double rate)
{
    if (study->last_rate > 0 && rate > 0) {
        study->noise_samples++;
        study->noise += (pow(log(rate / study->last_rate), 2) / 2 - study->noise) /
                        MIN(study->noise_samples, NOISE_MEMORY);
    }
    study->last_rate = rate;
}

static void observe(RwGovernor *governor, RwSpan span)
{
    Study *study = &governor->study;
    bool settled = span.start - span.lag >= governor->switched + SETTLING_SECONDS;
    note_noise(study, settled ? span.rate : 0);
    if (study->before.spans == 0) {
        if (settled)
            add(&study->after, span, 1);
    } else if (governor->level < 1 || (!settled && study->chosen < 1)) {
        add(&study->slowed, span, governor->level);
        if (settled)
            add(&study->trial, span, governor->level);
    } else if (settled && into_reference(governor, span.start - span.lag) >= LATEST_NODE_SECONDS &&
               into_reference(governor, span.end) >= 0) {
        add(&study->after, span, 1);
    }
}

static bool is_wasteful(const RwGovernor *governor)
{
    const Study *study = &governor->study;
    double saving = 0, variance = 0;
    if (study->trial.spans >= LEAST_TRIAL_SPANS && study->trial.work > 0)
        saving = saving_of(study, &variance);
    return saving < -sqrt(variance) * study->trial.seconds ||
           governor->saved + saving < -TRIALS_ALLOWANCE * governor->seconds;
}

RwVerdict rw_governor_step(RwGovernor *governor, RwTerms terms, RwSpan span, double now)
{
    Study *study = &governor->study;
    governor->seconds += CLAMP(span.end - governor->heard, 0, span.end - span.start);
    governor->heard = span.end;
    observe(governor, span);

    bool in_reference = into_reference(governor, now) >= 0;
    int needed = study->before.spans == 0 ? FIRST_REFERENCE_SPANS : 1;
    if (!in_reference && study->after.spans >= needed && study->after.work > 0) {
        if (study->before.spans == 0 && terms.agreed == 0)
            study->beat = MAX(round(study->after.seconds / study->after.spans), 1);
        close_stretch(governor);
        study->chosen = choose(governor, terms);
    }
    double at_risk = (span.end - span.start) * rw_worst_loss(study->chosen);
    bool back_off = credit(governor, terms) < at_risk || is_wasteful(governor);
    governor->proposal = back_off ? 1 : study->chosen;
    double level = in_reference ? 1 : MAX(governor->proposal, terms.agreed);
    if (level != governor->level)
        governor->switched = now;
    governor->level = level;
    return verdict_of(governor);
}

RwVerdict rw_governor_interrupt(RwGovernor *governor, double now)
{
    reckon(governor, &governor->lost, &governor->variance);
    if (governor->level < 1) {
        /* Nothing is known of the time since the last sign of progress. */
        governor->lost += MAX(now - governor->heard, 0) * rw_worst_loss(governor->level);
        governor->switched = now;
    }
    governor->study = NO_STUDY;
    governor->level = governor->proposal = 1;
    return verdict_of(governor);
}
