/* Charts as HTML and SVG, with no script. A series' colour comes from the page's style sheet, by
 * its name as a class. Names and labels must be our own text: nothing is escaped. */
#pragma once
#include <stdio.h>

#include "common/units.h"

enum {
    RW_CHART_POINTS = 160
};

typedef struct {
    const char *name;
    double y[RW_CHART_POINTS]; /* evenly spaced along the x axis, from end to end */
} RwSeries;

typedef struct {
    double at; /* from 0 to 1 along the axis */
    RwText label;
} RwTick;

typedef struct {
    const char *title;
    const char *x_label;
    const char *y_unit;
    double y_most; /* 0 to fit the series */
    const RwTick *ticks;
    size_t n_ticks;
} RwAxes;

void rw_chart_lines(FILE *html, const RwAxes *axes, const RwSeries *series, size_t count);

typedef struct {
    RwText label;
    const char *series;
    double value;
    double faint; /* the part of the value that is drawn first, and paler */
    RwText text;
} RwBar;

/* `bars` is a GArray of RwBar. */
void rw_chart_bars(FILE *html, const char *title, const GArray *bars);

/* The least of 1, 2 or 5 times a power of ten that is no less than `value`. */
double rw_chart_round_up(double value);
