#include <math.h>

#include "coordinator/core/model/model.h"
#include "tests/unit/support/core.h"

#define GIB ((double)(1 << 30))

typedef struct {
    const char *input;
    uint32_t ranks;
    double seconds;
    double time_limit;
    double memory;
} Run;

static void learn(RwModel *model, Run what)
{
    Rw__Profile__Run run = RW__PROFILE__RUN__INIT;
    run.input = (char *)what.input;
    run.ranks = what.ranks;
    run.preferred_ranks = 16;
    run.seconds = what.seconds;
    run.time_limit = what.time_limit;
    run.peak_memory = (uint64_t)what.memory;
    rw_model_learn(model, "app", &run);
}

static RwCurve predict(const RwModel *model, const char *input, double time_limit)
{
    rw_auto Rw__Request *request = test_request_new("ranks=1..64 prefer=16 app=app");
    rw_set_string(&request->input, input);
    request->time_limit = time_limit;
    return rw_model_predict(model, request);
}

#define assert_within(value, expected, part)                                                       \
    g_assert_cmpfloat_with_epsilon((value) / (expected), 1, part)

static void test_without_runs_it_goes_by_the_limit(void)
{
    g_autoptr(RwModel) model = rw_model_new();
    RwCurve curve = predict(model, "a", 1000);
    g_assert_cmpint(curve.basis, ==, RW_BASIS_TIME_LIMIT);
    g_assert_cmpfloat(rw_curve_seconds(&curve, 16), ==, 1000);
    assert_within(rw_curve_seconds(&curve, 32), 1000 / 1.6, 1e-9);
    g_assert_cmpint(predict(model, "a", 0).basis, ==, RW_BASIS_GUESS);
}

static void test_it_finds_amdahls_law(void)
{
    g_autoptr(GRand) rand = g_rand_new_with_seed(1);
    for (int round = 0; round < 50; round++) {
        g_autoptr(RwModel) model = rw_model_new();
        double serial = g_rand_double_range(rand, 0, 0.6);
        for (uint32_t ranks = 2; ranks <= 32; ranks *= 4)
            learn(model, (Run){"a", ranks, 100 * (serial + (1 - serial) * 16 / ranks)});
        RwCurve curve = predict(model, "a", 0);
        for (uint32_t ranks = 1; ranks <= 64; ranks++)
            assert_within(rw_curve_seconds(&curve, ranks),
                          100 * (serial + (1 - serial) * 16 / ranks), ranks <= 32 ? 0.1 : 0.25);
    }
}

static void test_more_ranks_can_be_slower(void)
{
    g_autoptr(RwModel) model = rw_model_new();
    learn(model, (Run){"a", 2, 100});
    learn(model, (Run){"a", 8, 50});
    learn(model, (Run){"a", 32, 110});
    RwCurve curve = predict(model, "a", 0);
    g_assert_cmpfloat(rw_curve_seconds(&curve, 16), >, rw_curve_seconds(&curve, 8));
    g_assert_cmpfloat(rw_curve_seconds(&curve, 64), >, 1.3 * rw_curve_seconds(&curve, 32));
}

static void test_doubt_is_least_where_runs_are(void)
{
    g_autoptr(RwModel) steady = rw_model_new(), erratic = rw_model_new();
    for (int i = 0; i < 6; i++) {
        learn(steady, (Run){"a", 16, 100});
        learn(erratic, (Run){"a", 16, i % 2 ? 50 : 200});
    }
    RwCurve curve = predict(steady, "a", 0), noisy = predict(erratic, "a", 0);
    g_assert_cmpfloat(rw_curve_doubt(&curve, 64), >, 3 * rw_curve_doubt(&curve, 16));
    g_assert_cmpfloat(rw_curve_spread(&curve, 16), <, 0.1);
    g_assert_cmpfloat(rw_curve_spread(&noisy, 16), >, 0.5);
}

static void test_inputs_share_a_shape_but_not_a_level(void)
{
    g_autoptr(RwModel) model = rw_model_new();
    for (uint32_t ranks = 4; ranks <= 64; ranks *= 2)
        learn(model, (Run){"small", ranks, 160.0 / ranks});
    learn(model, (Run){"large", 4, 40000});
    RwCurve small = predict(model, "small", 0), large = predict(model, "large", 0);
    assert_within(rw_curve_seconds(&small, 16), 10, 0.05);
    assert_within(rw_curve_seconds(&large, 64), 2500, 0.25);

    RwCurve unseen = predict(model, "new", 0);
    g_assert_cmpint(unseen.basis, ==, RW_BASIS_OTHER_INPUTS);
    g_assert_cmpfloat(rw_curve_doubt(&unseen, 16), >, 1);
}

static void test_alike_inputs_teach_the_curve(void)
{
    g_autoptr(RwModel) model = rw_model_new();
    for (int shot = 0; shot < 100; shot++) {
        g_autofree char *input = g_strdup_printf("shot %d", shot);
        learn(model, (Run){input, shot < 4 ? 32 : 8, 100 + shot % 3});
    }
    RwCurve curve = predict(model, "next shot", 0);
    assert_within(rw_curve_seconds(&curve, 8), 101, 0.05);
    assert_within(rw_curve_seconds(&curve, 32), 101, 0.1);
    g_assert_cmpfloat(rw_curve_spread(&curve, 8), <, 0.15);
}

static void test_a_time_limit_hints_at_the_input(void)
{
    g_autoptr(RwModel) model = rw_model_new();
    learn(model, (Run){"", 16, 30, .time_limit = 100});
    learn(model, (Run){"", 16, 300, .time_limit = 1000});
    assert_within(predict(model, "", 100).seconds, 30, 0.05);
    assert_within(predict(model, "", 10000).seconds, 3000, 0.1);

    learn(model, (Run){"a", 16, 500});
    assert_within(predict(model, "a", 60).seconds, 60, 1e-6);
}

static void test_erratic_runs_yield_to_the_limit(void)
{
    g_autoptr(RwModel) model = rw_model_new();
    for (int i = 0; i < 6; i++)
        learn(model, (Run){"a", 16, i % 2 ? 5 : 500, .memory = GIB});
    RwCurve curve = predict(model, "a", 1000);
    g_assert_cmpfloat(curve.seconds, ==, 1000);
    assert_within(rw_curve_memory(&curve, 16), GIB, 1e-3);
    assert_within(predict(model, "a", 0).seconds, 50, 0.05);
}

static void test_a_changed_program_is_learned_again(void)
{
    g_autoptr(RwModel) model = rw_model_new();
    learn(model, (Run){"a", 2, 700});
    for (int i = 0; i < 500; i++)
        learn(model, (Run){"a", 16, i < 490 ? 1000 : 100});
    RwCurve curve = predict(model, "a", 0);
    assert_within(rw_curve_seconds(&curve, 16), 100, 0.05);
    g_assert_cmpuint(rw_model_profile(model, "app")->n_runs, <=, 128);
    g_assert_cmpuint(rw_model_profile(model, "app")->runs[0]->ranks, ==, 2);

    g_assert_nonnull(rw_model_forget(model, "app"));
    g_assert_null(rw_model_forget(model, "app"));
    g_assert_cmpint(predict(model, "a", 0).basis, ==, RW_BASIS_GUESS);
}

static void test_memory_against_ranks(void)
{
    g_autoptr(RwModel) model = rw_model_new();
    learn(model, (Run){"a", 16, 100, .memory = 2 * GIB});
    RwCurve curve = predict(model, "a", 0);
    assert_within(rw_curve_memory(&curve, 4), 8 * GIB, 1e-3);

    learn(model, (Run){"a", 8, 170, .memory = 3 * GIB});
    curve = predict(model, "a", 0);
    assert_within(rw_curve_memory(&curve, 4), 5 * GIB, 1e-3);
}

static void test_any_runs_give_a_finite_curve(void)
{
    static const char *const inputs[] = {"", "a", "b", "c"};
    g_autoptr(GRand) rand = g_rand_new_with_seed(2);
    for (int round = 0; round < 200; round++) {
        g_autoptr(RwModel) model = rw_model_new();
        for (int runs = g_rand_int_range(rand, 1, 60); runs > 0; runs--)
            learn(model,
                  (Run){inputs[g_rand_int_range(rand, 0, 4)],
                        (uint32_t)exp2(g_rand_double_range(rand, 0, 20)),
                        exp(g_rand_double_range(rand, -10, 19)),
                        g_rand_boolean(rand) ? exp(g_rand_double_range(rand, -300, 19)) : 0});
        RwCurve curve = predict(model, inputs[round % 4], round % 3 * 1e4);
        for (uint32_t ranks = 1; ranks <= 64; ranks++) {
            double seconds = rw_curve_seconds(&curve, ranks);
            g_assert_true(seconds > 0 && isfinite(seconds + rw_curve_spread(&curve, ranks)));
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/model/no-runs", test_without_runs_it_goes_by_the_limit);
    g_test_add_func("/model/amdahl", test_it_finds_amdahls_law);
    g_test_add_func("/model/slower", test_more_ranks_can_be_slower);
    g_test_add_func("/model/doubt", test_doubt_is_least_where_runs_are);
    g_test_add_func("/model/inputs", test_inputs_share_a_shape_but_not_a_level);
    g_test_add_func("/model/alike-inputs", test_alike_inputs_teach_the_curve);
    g_test_add_func("/model/limit-as-hint", test_a_time_limit_hints_at_the_input);
    g_test_add_func("/model/erratic", test_erratic_runs_yield_to_the_limit);
    g_test_add_func("/model/change", test_a_changed_program_is_learned_again);
    g_test_add_func("/model/memory", test_memory_against_ranks);
    g_test_add_func("/model/finite", test_any_runs_give_a_finite_curve);
    return g_test_run();
}
