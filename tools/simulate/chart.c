#include "tools/simulate/chart.h"

#include <math.h>

/* The drawing, and the plot within it. */
enum {
    WIDTH = 520,
    HEIGHT = 260,
    LEFT = 48,
    RIGHT = WIDTH - 16,
    TOP = 12,
    BOTTOM = HEIGHT - 44,
    GRID_STEPS = 5,
};

double rw_chart_round_up(double value)
{
    double power = pow(10, floor(log10(value))), leading = value / power;
    return power * (leading <= 1 ? 1 : leading <= 2 ? 2 : leading <= 5 ? 5 : 10);
}

static double x_of(double share)
{
    return LEFT + share * (RIGHT - LEFT);
}

static double y_of(double share)
{
    return BOTTOM - MIN(share, 1) * (BOTTOM - TOP);
}

static double fit_series(const RwSeries *series, size_t count)
{
    double most = 1;
    for (size_t i = 0; i < count; i++)
        for (int point = 0; point < RW_CHART_POINTS; point++)
            most = fmax(most, series[i].y[point]);
    return most;
}

/* Returns the value at the top of the plot. */
static double draw_axes(FILE *html, const RwAxes *axes, double most)
{
    double step = rw_chart_round_up(most / GRID_STEPS);
    int steps = (int)ceil(most / step);
    for (int i = 0; i <= steps; i++) {
        double y = y_of((double)i / steps);
        fprintf(html, "<path class=grid d='M%d %.1fH%d'/>", LEFT, y, RIGHT);
        fprintf(html, "<text x=%d y=%.1f text-anchor=end>%g%s</text>\n", LEFT - 6, y + 4, step * i,
                axes->y_unit);
    }
    for (const RwTick *tick = axes->ticks; tick < axes->ticks + axes->n_ticks; tick++) {
        fprintf(html, "<path class=grid d='M%.1f %dv5'/>", x_of(tick->at), BOTTOM);
        fprintf(html, "<text x=%.1f y=%d text-anchor=middle>%s</text>\n", x_of(tick->at),
                BOTTOM + 18, tick->label.text);
    }
    fprintf(html, "<text x=%.0f y=%d text-anchor=middle>%s</text>\n", x_of(0.5), HEIGHT - 6,
            axes->x_label);
    return step * steps;
}

void rw_chart_lines(FILE *html, const RwAxes *axes, const RwSeries *series, size_t count)
{
    fprintf(html, "<figure><figcaption>%s</figcaption><p class=legend>", axes->title);
    for (size_t i = 0; i < count; i++)
        fprintf(html, "<span><i class=%s></i>%s</span>", series[i].name, series[i].name);
    fprintf(html, "</p><svg viewBox='0 0 %d %d' role=img aria-label='%s'>\n", WIDTH, HEIGHT,
            axes->title);
    double top = draw_axes(html, axes, axes->y_most ?: fit_series(series, count));
    /* The first is drawn last, over the others. */
    while (count-- > 0) {
        fprintf(html, "<polyline class=%s points='", series[count].name);
        for (int point = 0; point < RW_CHART_POINTS; point++)
            fprintf(html, "%.1f,%.1f ", x_of((double)point / (RW_CHART_POINTS - 1)),
                    y_of(series[count].y[point] / top));
        fputs("'/>\n", html);
    }
    fputs("</svg></figure>\n", html);
}

void rw_chart_bars(FILE *html, const char *title, const GArray *bars)
{
    const RwBar *first = (const RwBar *)bars->data;
    double most = DBL_MIN;
    for (const RwBar *bar = first; bar < first + bars->len; bar++)
        most = fmax(most, bar->value);
    fprintf(html, "<figure><figcaption>%s</figcaption><div class=bars>\n", title);
    for (const RwBar *bar = first; bar < first + bars->len; bar++)
        fprintf(html,
                "<span>%s</span><span class=%s><i class=faint style='width:%.2f%%'></i>"
                "<i style='width:%.2f%%'></i></span><span>%s</span>\n",
                bar->label.text, bar->series, 100 * bar->faint / most,
                100 * (bar->value - bar->faint) / most, bar->text.text);
    fputs("</div></figure>\n", html);
}
