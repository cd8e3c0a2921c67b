#include "agent/launch/image/environment.h"

static const char *const NAMES[] = {"A", "B", "C", "D", "E", "PYTHONPATH"};

/* Sets some of the names, to this value. */
static GStrv set_some(GStrv environment, GRand *dice, const char *value)
{
    for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++)
        if (g_rand_int_range(dice, 0, 3) == 0)
            environment = g_environ_setenv(environment, NAMES[i], value, TRUE);
    return environment;
}

static void test_ours_over_the_images_over_the_callers(void)
{
    for (guint seed = 0; seed < 200; seed++) {
        g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
        g_auto(GStrv) caller = set_some(g_new0(char *, 1), dice, "caller");
        g_auto(GStrv) image = set_some(g_new0(char *, 1), dice, "image=with=signs");
        g_auto(GStrv) launched = set_some(g_strdupv(caller), dice, "ours");
        g_auto(GStrv) inside = rw_environment_merge(caller, image);
        rw_environment_carry_over(&inside, caller, launched);

        for (size_t i = 0; i < G_N_ELEMENTS(NAMES); i++) {
            const char *expected = g_environ_getenv(image, NAMES[i]);
            if (g_strcmp0(g_environ_getenv(launched, NAMES[i]), "ours") == 0)
                expected = "ours";
            else if (expected == NULL && !g_str_equal(NAMES[i], "PYTHONPATH"))
                expected = g_environ_getenv(caller, NAMES[i]);
            g_assert_cmpstr(g_environ_getenv(inside, NAMES[i]), ==, expected);
        }
    }
}

static void test_path_and_removals_carry_over(void)
{
    char *caller[] = {"PATH=/host", "RANKWISE_RESIZED=1", "no sign", NULL};
    g_auto(GStrv) inside = rw_environment_merge(caller, (char *[]){"PATH=/image", NULL});
    rw_environment_carry_over(&inside, caller, (char *[]){"PATH=/ours:/host", NULL});
    g_assert_cmpstr(g_environ_getenv(inside, "PATH"), ==, "/ours:/image");
    g_assert_null(g_environ_getenv(inside, "RANKWISE_RESIZED"));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/image-environment/precedence", test_ours_over_the_images_over_the_callers);
    g_test_add_func("/image-environment/carry-over", test_path_and_removals_carry_over);
    return g_test_run();
}
