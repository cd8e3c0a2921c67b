/* The recent past of a series, and for each moment in it what followed. */
#pragma once
#include "common/base.h"

enum {
    RW_WINDOW = 2048 /* samples */
};

typedef struct {
    double time;
    float value;
    float sequel; /* the value `ahead` seconds later, once that is known */
} RwMoment;

/* Samples are numbered from 0 as they come. */
typedef struct {
    RwMoment moments[RW_WINDOW];
    int64_t count;
    int64_t settled; /* the first sample whose sequel is not known */
} RwWindow;

static inline int64_t rw_window_oldest(const RwWindow *window)
{
    return MAX(window->count - RW_WINDOW, 0);
}

static inline size_t rw_window_slot(int64_t sample)
{
    return (size_t)sample % RW_WINDOW;
}

static inline const RwMoment *rw_window_at(const RwWindow *window, int64_t sample)
{
    return &window->moments[rw_window_slot(sample)];
}
