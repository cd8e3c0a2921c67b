/* A small long short-term memory network: reads a sequence, and gives one number. */
#pragma once
#include "common/base.h"

enum {
    RW_LSTM_INPUTS = 15,
    RW_LSTM_CELLS = 16,
    RW_LSTM_STEPS = 8,
    RW_LSTM_GATES = 4 * RW_LSTM_CELLS,
    /* What a step sees: its inputs, the cells' outputs from the step before, and a constant. */
    RW_LSTM_SEEN = RW_LSTM_INPUTS + RW_LSTM_CELLS + 1,
};

typedef struct {
    float steps[RW_LSTM_STEPS][RW_LSTM_INPUTS]; /* oldest first */
} RwSequence;

typedef union {
    struct {
        float gates[RW_LSTM_SEEN][RW_LSTM_GATES];
        float output[RW_LSTM_SEEN]; /* sees the last inputs too, so a plain mix is learned fast */
    };
    float all[RW_LSTM_SEEN * (RW_LSTM_GATES + 1)];
} RwWeights;

typedef struct {
    RwWeights weights;
    RwWeights momentum, magnitude; /* Adam's */
    uint64_t updates;
} RwLstm;

/* It gives 0 until it has learned something. */
void rw_lstm_init(RwLstm *lstm, GRand *dice);

float rw_lstm_predict(const RwWeights *weights, const RwSequence *sequence);

/* Adds the gradient of the loss to `gradient`, and returns the loss: the absolute error, rounded
 * off near 0. */
float rw_lstm_backpropagate(const RwWeights *weights, const RwSequence *sequence, float target,
                            RwWeights *gradient);

/* One step down the gradient. */
void rw_lstm_update(RwLstm *lstm, const RwWeights *gradient);
