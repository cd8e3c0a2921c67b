#include "agent/forecast/forecaster.h"

#include <math.h>

#include "agent/forecast/analogues.h"
#include "agent/forecast/lstm.h"

/* In samples. */
static const float SCORE_MEMORY = 200;
static const float AVERAGE_MEMORIES[] = {4, 32, 512};
static const float ANALOGUE_MEMORIES[] = {3, 10, 30, 100};

/* The network works on logarithms of ratios, in units of about a tenth. */
static const float RATIO_SCALE = 10;

enum {
    N_AVERAGES = G_N_ELEMENTS(AVERAGE_MEMORIES),
    N_ANALOGUES = G_N_ELEMENTS(ANALOGUE_MEMORIES),
    EXAMPLES_PER_SAMPLE = 8,
};

/* The predictors. */
enum {
    LAST,
    AVERAGES,
    ANALOGUES = AVERAGES + N_AVERAGES,
    LSTM = ANALOGUES + N_ANALOGUES,
    N_PREDICTORS,
};

/* What was known and said at one sample. */
typedef struct {
    float predictions[N_PREDICTORS];
    float inputs[RW_LSTM_INPUTS];
} Record;

struct RwForecaster {
    double ahead;
    RwWindow window;
    Record records[RW_WINDOW];
    float averages[N_AVERAGES];
    RwAnalogues analogues[N_ANALOGUES];
    RwLstm lstm;
    float errors[N_PREDICTORS];
    GRand *dice;
};

RwForecaster *rw_forecaster_new(double ahead_seconds)
{
    RwForecaster *forecaster = g_new0(RwForecaster, 1);
    forecaster->ahead = ahead_seconds;
    forecaster->dice = g_rand_new_with_seed(1);
    for (int i = 0; i < N_ANALOGUES; i++)
        forecaster->analogues[i].memory = ANALOGUE_MEMORIES[i];
    rw_lstm_init(&forecaster->lstm, forecaster->dice);
    return forecaster;
}

void rw_forecaster_free(RwForecaster *forecaster)
{
    g_rand_free(forecaster->dice);
    g_free(forecaster);
}

static Record *record_of(RwForecaster *forecaster, int64_t sample)
{
    return &forecaster->records[rw_window_slot(sample)];
}

static void blend(float *average, float value, float memory, int64_t count)
{
    *average += (value - *average) / MIN(memory, (float)count);
}

/* Capped, so that one reading of 0 cannot decide the scores or the weights for long. */
static float log_ratio(float value, float reference)
{
    return RATIO_SCALE * CLAMP(logf(value / reference), -1, 1);
}

/* Scores every prediction whose time has come between the last two samples. */
static void settle(RwForecaster *forecaster)
{
    RwWindow *window = &forecaster->window;
    const RwMoment *now = rw_window_at(window, window->count - 1);
    const RwMoment *before = rw_window_at(window, MAX(window->count - 2, 0));
    window->settled = MAX(window->settled, rw_window_oldest(window));

    for (; window->settled < window->count - 1; window->settled++) {
        RwMoment *moment = &window->moments[rw_window_slot(window->settled)];
        double early = now->time - (moment->time + forecaster->ahead);
        if (early < 0)
            break;
        double back = early > 0 ? MIN(early / (now->time - before->time), 1) : 0;
        moment->sequel = (float)((1 - back) * now->value + back * before->value);
        const float *said = record_of(forecaster, window->settled)->predictions;
        for (int i = 0; i < N_PREDICTORS; i++)
            blend(&forecaster->errors[i], MIN(fabsf(said[i] / moment->sequel - 1), 2), SCORE_MEMORY,
                  window->settled + 1);
    }
}

static void predict_simply(RwForecaster *forecaster, float value, float *predictions)
{
    predictions[LAST] = value;
    for (int i = 0; i < N_AVERAGES; i++) {
        blend(&forecaster->averages[i], value, AVERAGE_MEMORIES[i], forecaster->window.count);
        predictions[AVERAGES + i] = forecaster->averages[i];
    }
    for (int i = 0; i < N_ANALOGUES; i++)
        predictions[ANALOGUES + i] =
            rw_analogues_predict(&forecaster->analogues[i], &forecaster->window);
}

/* The LSTM sees what the simple predictors say, so it need only learn when each is right. */
static void set_inputs(const RwForecaster *forecaster, RwCircumstances circumstances,
                       Record *record)
{
    const RwWindow *window = &forecaster->window;
    const RwMoment *now = rw_window_at(window, window->count - 1);
    const RwMoment *before = rw_window_at(window, MAX(window->count - 2, 0));
    float *input = record->inputs;
    for (int i = AVERAGES; i < LSTM; i++)
        *input++ = log_ratio(record->predictions[i], now->value);
    *input++ = log_ratio(before->value, now->value);
    *input++ = (float)MIN((now->time - before->time) / forecaster->ahead, 2);
    memcpy(input, &circumstances, sizeof circumstances);
}

static RwSequence sequence_to(RwForecaster *forecaster, int64_t sample)
{
    RwSequence sequence;
    for (int step = 0; step < RW_LSTM_STEPS; step++) {
        int64_t earlier = sample - (RW_LSTM_STEPS - 1 - step);
        earlier = MAX(earlier, rw_window_oldest(&forecaster->window));
        memcpy(sequence.steps[step], record_of(forecaster, earlier)->inputs,
               sizeof sequence.steps[0]);
    }
    return sequence;
}

/* On examples from the whole window: the newest alone are too alike to learn from. */
static void train(RwForecaster *forecaster)
{
    const RwWindow *window = &forecaster->window;
    int choice = (int)(window->settled - rw_window_oldest(window));
    if (choice == 0)
        return;
    RwWeights gradient = {0};
    for (int i = 0; i < EXAMPLES_PER_SAMPLE; i++) {
        int64_t sample = window->settled - 1 - g_rand_int_range(forecaster->dice, 0, choice);
        const RwMoment *moment = rw_window_at(window, sample);
        RwSequence sequence = sequence_to(forecaster, sample);
        rw_lstm_backpropagate(&forecaster->lstm.weights, &sequence,
                              log_ratio(moment->sequel, moment->value), &gradient);
    }
    rw_lstm_update(&forecaster->lstm, &gradient);
}

static const char *name_of(int predictor)
{
    if (predictor == LAST || predictor == LSTM)
        return predictor == LAST ? "last sample" : "LSTM";
    return predictor < ANALOGUES ? "average" : "similar moments";
}

RwForecast rw_forecaster_step(RwForecaster *forecaster, double time, double value,
                              RwCircumstances circumstances)
{
    RwWindow *window = &forecaster->window;
    int64_t sample = window->count++;
    Record *record = record_of(forecaster, sample);
    float positive = (float)CLAMP(value, 1e-9, 1e18);
    window->moments[rw_window_slot(sample)] = (RwMoment){time, positive};

    settle(forecaster);
    predict_simply(forecaster, positive, record->predictions);
    set_inputs(forecaster, circumstances, record);
    train(forecaster);
    RwSequence sequence = sequence_to(forecaster, sample);
    record->predictions[LSTM] =
        positive * expf(rw_lstm_predict(&forecaster->lstm.weights, &sequence) / RATIO_SCALE);

    int best = LAST;
    for (int i = 0; i < N_PREDICTORS; i++)
        if (forecaster->errors[i] < forecaster->errors[best])
            best = i;
    return (RwForecast){record->predictions[best], name_of(best), record->predictions[LSTM],
                        forecaster->errors[best]};
}
