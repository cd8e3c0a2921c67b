/* Predicts from the moments in the past that were most like now. Jobs repeat themselves, and this
 * needs to see a pattern only once. */
#pragma once
#include "agent/forecast/window.h"

typedef struct {
    float memory;                /* in samples: how far back likeness is judged */
    float unlikeness[RW_WINDOW]; /* of now and the moment so many samples ago */
} RwAnalogues;

/* Call once after each sample. */
float rw_analogues_predict(RwAnalogues *analogues, const RwWindow *window);
