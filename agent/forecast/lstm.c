#include "agent/forecast/lstm.h"

#include <math.h>

static const float LEARNING_RATE = 0.003F;
static const float WEIGHT_DECAY = 0.1F;
static const float ROUNDING = 0.05F;

enum {
    CELLS = RW_LSTM_CELLS,
    /* Where each kind of gate begins among a step's gates. */
    ADMIT = 0,
    KEEP = CELLS,
    REVEAL = 2 * CELLS,
    CANDIDATE = 3 * CELLS,
    /* And within what a step sees. */
    RECURRENT = RW_LSTM_INPUTS,
    CONSTANT = RW_LSTM_SEEN - 1,
};

typedef struct {
    float seen[RW_LSTM_SEEN];
    float gates[RW_LSTM_GATES];
    float memory_before[CELLS];
    float squashed[CELLS]; /* tanh of the memory after */
} Step;

/* All that the way back needs. The extra step is the output layer's. */
typedef Step Trace[RW_LSTM_STEPS + 1];

void rw_lstm_init(RwLstm *lstm, GRand *dice)
{
    double reach = 1 / sqrt(RW_LSTM_SEEN);
    memset(lstm, 0, sizeof *lstm);
    for (int from = 0; from < CONSTANT; from++)
        for (int gate = 0; gate < RW_LSTM_GATES; gate++)
            lstm->weights.gates[from][gate] = (float)g_rand_double_range(dice, -reach, reach);
    for (int cell = 0; cell < CELLS; cell++)
        lstm->weights.gates[CONSTANT][KEEP + cell] = 1; /* remember, until taught otherwise */
}

static float sigmoid(float x)
{
    return 1 / (1 + expf(-x));
}

/* tanh, at a third of tanhf's cost. */
static float squash(float x)
{
    return 2 * sigmoid(2 * x) - 1;
}

static void step_forward(const RwWeights *weights, Step *step, Step *next)
{
    float sums[RW_LSTM_GATES] = {0}, *gates = step->gates;
    for (int from = 0; from < RW_LSTM_SEEN; from++)
        for (int gate = 0; gate < RW_LSTM_GATES; gate++)
            sums[gate] += weights->gates[from][gate] * step->seen[from];
    for (int gate = 0; gate < RW_LSTM_GATES; gate++)
        gates[gate] = gate < CANDIDATE ? sigmoid(sums[gate]) : squash(sums[gate]);

    for (int cell = 0; cell < CELLS; cell++) {
        next->memory_before[cell] = gates[KEEP + cell] * step->memory_before[cell] +
                                    gates[ADMIT + cell] * gates[CANDIDATE + cell];
        step->squashed[cell] = squash(next->memory_before[cell]);
        next->seen[RECURRENT + cell] = gates[REVEAL + cell] * step->squashed[cell];
    }
}

static float forward(const RwWeights *weights, const RwSequence *sequence, Trace trace)
{
    trace[0] = (Step){0};
    for (int t = 0; t <= RW_LSTM_STEPS; t++) {
        memcpy(trace[t].seen, sequence->steps[MIN(t, RW_LSTM_STEPS - 1)],
               sizeof sequence->steps[0]);
        trace[t].seen[CONSTANT] = 1;
        if (t < RW_LSTM_STEPS)
            step_forward(weights, &trace[t], &trace[t + 1]);
    }
    float output = 0;
    for (int from = 0; from < RW_LSTM_SEEN; from++)
        output += weights->output[from] * trace[RW_LSTM_STEPS].seen[from];
    return output;
}

float rw_lstm_predict(const RwWeights *weights, const RwSequence *sequence)
{
    Trace trace;
    return forward(weights, sequence, trace);
}

/* The loss's derivatives by what a step hands on. */
typedef struct {
    float output[CELLS], memory[CELLS];
} Blame;

static void step_back(const RwWeights *weights, const Step *step, Blame *blame, RwWeights *gradient)
{
    float sums[RW_LSTM_GATES];
    for (int cell = 0; cell < CELLS; cell++) {
        float admit = step->gates[ADMIT + cell], keep = step->gates[KEEP + cell];
        float reveal = step->gates[REVEAL + cell], candidate = step->gates[CANDIDATE + cell];
        float squashed = step->squashed[cell];
        float memory =
            blame->memory[cell] + blame->output[cell] * reveal * (1 - squashed * squashed);
        sums[ADMIT + cell] = memory * candidate * admit * (1 - admit);
        sums[KEEP + cell] = memory * step->memory_before[cell] * keep * (1 - keep);
        sums[REVEAL + cell] = blame->output[cell] * squashed * reveal * (1 - reveal);
        sums[CANDIDATE + cell] = memory * admit * (1 - candidate * candidate);
        blame->memory[cell] = memory * keep;
    }
    for (int from = 0; from < RW_LSTM_SEEN; from++) {
        float seen = step->seen[from];
        for (int gate = 0; gate < RW_LSTM_GATES; gate++)
            gradient->gates[from][gate] += sums[gate] * seen;
    }
    memset(blame->output, 0, sizeof blame->output);
    for (int gate = 0; gate < RW_LSTM_GATES; gate++)
        for (int cell = 0; cell < CELLS; cell++)
            blame->output[cell] += weights->gates[RECURRENT + cell][gate] * sums[gate];
}

float rw_lstm_backpropagate(const RwWeights *weights, const RwSequence *sequence, float target,
                            RwWeights *gradient)
{
    Trace trace;
    float miss = forward(weights, sequence, trace) - target;
    float loss = hypotf(miss, ROUNDING), slope = miss / loss;

    Blame blame = {0};
    for (int from = 0; from < RW_LSTM_SEEN; from++)
        gradient->output[from] += slope * trace[RW_LSTM_STEPS].seen[from];
    for (int cell = 0; cell < CELLS; cell++)
        blame.output[cell] = slope * weights->output[RECURRENT + cell];
    for (int t = RW_LSTM_STEPS - 1; t >= 0; t--)
        step_back(weights, &trace[t], &blame, gradient);
    return loss;
}

/* Adam, with decay so that what the window no longer holds is forgotten. */
void rw_lstm_update(RwLstm *lstm, const RwWeights *gradient)
{
    double updates = (double)++lstm->updates;
    float rate = LEARNING_RATE * (float)(sqrt(1 - pow(0.999, updates)) / (1 - pow(0.9, updates)));
    for (size_t i = 0; i < G_N_ELEMENTS(gradient->all); i++) {
        /* The small constant keeps unused weights' averages out of the slow denormal range. */
        float slope = gradient->all[i] + 1e-12F;
        lstm->momentum.all[i] += 0.1F * (slope - lstm->momentum.all[i]);
        lstm->magnitude.all[i] += 0.001F * (slope * slope - lstm->magnitude.all[i]);
        lstm->weights.all[i] -=
            rate * (lstm->momentum.all[i] / (sqrtf(lstm->magnitude.all[i]) + 1e-6F) +
                    WEIGHT_DECAY * lstm->weights.all[i]);
    }
}
