#include <math.h>

#include "agent/forecast/forecaster.h"
#include "agent/forecast/lstm.h"

static void fill(GRand *dice, float *values, size_t count, double reach)
{
    for (size_t i = 0; i < count; i++)
        values[i] = (float)g_rand_double_range(dice, -reach, reach);
}

static void test_gradients(void)
{
    const float nudge = 0.01F;
    for (guint32 seed = 1; seed <= 3; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        RwWeights weights, gradient = {0}, unused = {0};
        RwSequence sequence;
        fill(dice, weights.all, G_N_ELEMENTS(weights.all), 0.5);
        for (int step = 0; step < RW_LSTM_STEPS; step++)
            fill(dice, sequence.steps[step], RW_LSTM_INPUTS, 1);
        float target = rw_lstm_predict(&weights, &sequence) + (seed == 2 ? 0.5F : -0.5F);
        rw_lstm_backpropagate(&weights, &sequence, target, &gradient);

        size_t felt = 0;
        for (size_t i = 0; i < G_N_ELEMENTS(weights.all); i++) {
            weights.all[i] += nudge;
            float above = rw_lstm_backpropagate(&weights, &sequence, target, &unused);
            weights.all[i] -= 2 * nudge;
            float below = rw_lstm_backpropagate(&weights, &sequence, target, &unused);
            weights.all[i] += nudge;
            g_assert_cmpfloat_with_epsilon(gradient.all[i], (above - below) / (2 * nudge), 1e-4);
            felt += fabsf(gradient.all[i]) > 1e-3;
        }
        g_assert_cmpuint(felt, >, G_N_ELEMENTS(weights.all) / 2);
    }
}

/* Load is noise, so the series' own past says nothing: only the LSTM can see the power coming. */
static void test_lstm_learns_from_circumstances(void)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    g_autoptr(RwForecaster) forecaster = rw_forecaster_new(2);
    float loads[3] = {0};
    RwForecast forecast;
    for (int second = 0; second < 1500; second++) {
        loads[second % 3] = (float)g_rand_double(dice);
        forecast = rw_forecaster_step(forecaster, second, 100 + 40 * loads[(second + 1) % 3],
                                      (RwCircumstances){.load = loads[second % 3]});
    }
    g_assert_cmpstr(forecast.predictor, ==, "LSTM");
    g_assert_cmpfloat(forecast.error, <, 0.03); /* the mean would be off by 0.08 */
}

static double square_wave(double time)
{
    return fmod(time, 40) < 20 ? 100 : 200;
}

static void test_a_cycle_is_learned_from_uneven_samples(void)
{
    for (guint32 seed = 1; seed <= 3; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        g_autoptr(RwForecaster) forecaster = rw_forecaster_new(10);
        double time = 0, ours = 0, repeating = 0;
        for (int sample = 0; sample < 2500; sample++) { /* more than the window holds */
            time += g_rand_double_range(dice, 0.5, 1.5);
            RwForecast forecast =
                rw_forecaster_step(forecaster, time, square_wave(time), (RwCircumstances){0});
            ours += fabs(forecast.value - square_wave(time + 10));
            repeating += fabs(square_wave(time) - square_wave(time + 10));
        }
        g_assert_cmpfloat(ours, <, repeating / 4);
    }
}

static void test_wild_series_give_finite_forecasts(void)
{
    static const double values[] = {0, 1e-30, 1, 150, 1e14}, gaps[] = {0, 1e-6, 1, 1e9};
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    g_autoptr(RwForecaster) forecaster = rw_forecaster_new(10);
    double time = 0;
    for (int sample = 0; sample < 2500; sample++) {
        time += gaps[g_rand_int(dice) % G_N_ELEMENTS(gaps)];
        RwForecast forecast =
            rw_forecaster_step(forecaster, time, values[g_rand_int(dice) % G_N_ELEMENTS(values)],
                               (RwCircumstances){0});
        g_assert_true(isfinite(forecast.value) && isfinite(forecast.lstm) && forecast.value >= 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/forecaster/gradients", test_gradients);
    g_test_add_func("/forecaster/circumstances", test_lstm_learns_from_circumstances);
    g_test_add_func("/forecaster/uneven-cycle", test_a_cycle_is_learned_from_uneven_samples);
    g_test_add_func("/forecaster/wild", test_wild_series_give_finite_forecasts);
    return g_test_run();
}
