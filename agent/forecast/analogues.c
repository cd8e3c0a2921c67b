#include "agent/forecast/analogues.h"

#include <math.h>

enum {
    NEIGHBOURS = 7
};

typedef struct {
    float unlikeness, sequel;
} Neighbour;

static void compare_with_past(RwAnalogues *analogues, const RwWindow *window)
{
    int64_t now = window->count - 1;
    float value = rw_window_at(window, now)->value;
    for (int64_t lag = 1; lag <= now - rw_window_oldest(window); lag++) {
        float difference = fabsf(value - rw_window_at(window, now - lag)->value) + 1e-12F;
        float *unlikeness = &analogues->unlikeness[lag];
        *unlikeness += (difference - *unlikeness) / MIN(analogues->memory, (float)(now - lag + 1));
    }
}

static int find_nearest(const RwAnalogues *analogues, const RwWindow *window, Neighbour *nearest)
{
    int count = 0;
    int64_t oldest = MAX(rw_window_oldest(window), (int64_t)analogues->memory);
    for (int64_t sample = window->settled - 1; sample >= oldest; sample--) {
        float unlikeness = analogues->unlikeness[window->count - 1 - sample];
        if (count == NEIGHBOURS && unlikeness >= nearest[count - 1].unlikeness)
            continue;
        int at = count < NEIGHBOURS ? count++ : count - 1;
        for (; at > 0 && nearest[at - 1].unlikeness > unlikeness; at--)
            nearest[at] = nearest[at - 1];
        nearest[at] = (Neighbour){unlikeness, rw_window_at(window, sample)->sequel};
    }
    return count;
}

/* The weighted median, which is what keeps the absolute error least. */
float rw_analogues_predict(RwAnalogues *analogues, const RwWindow *window)
{
    Neighbour nearest[NEIGHBOURS];
    compare_with_past(analogues, window);
    int count = find_nearest(analogues, window, nearest);

    float best = rw_window_at(window, window->count - 1)->value, least = INFINITY;
    for (int i = 0; i < count; i++) {
        float cost = 0;
        for (int j = 0; j < count; j++) {
            float likeness = nearest[0].unlikeness / nearest[j].unlikeness;
            cost += likeness * likeness * fabsf(nearest[i].sequel - nearest[j].sequel);
        }
        if (cost < least) {
            least = cost;
            best = nearest[i].sequel;
        }
    }
    return best;
}
