/* Each rule against a plain statement of which sizes it allows. */
#include "coordinator/core/job/sizes.h"

enum {
    MOST = 300
};

static const char *const RULES[] = {"", "pow2", "square", "multiple:7", "9,4,250,16"};

static bool allows(size_t rule, uint32_t size)
{
    uint32_t root = 1;
    while (root * root < size)
        root++;
    const bool by_rule[] = {true, (size & (size - 1)) == 0, root * root == size, size % 7 == 0,
                            size == 4 || size == 9 || size == 16 || size == 250};
    return by_rule[rule];
}

static void check(size_t rule, uint32_t min, uint32_t max, uint32_t ranks)
{
    uint32_t below = 0, above = 0;
    for (uint32_t size = min; size <= max; size++) {
        if (allows(rule, size) && size <= ranks)
            below = size;
        if (allows(rule, size) && size >= ranks && above == 0)
            above = size;
    }
    g_auto(RwSizes) sizes = {0};
    g_assert_cmpint(rw_sizes_init(&sizes, min, max, RULES[rule], NULL), ==, below + above > 0);
    g_assert_cmpuint(rw_sizes_floor(&sizes, ranks), ==, below);
    g_assert_cmpuint(rw_sizes_ceiling(&sizes, ranks), ==, above);
}

static void test_nearest(void)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int round = 0; round < 5000; round++) {
        int min = g_rand_int_range(dice, 1, MOST), max = g_rand_int_range(dice, min, MOST + 1);
        check(round % G_N_ELEMENTS(RULES), min, max, g_rand_int_range(dice, 0, MOST + 10));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sizes/nearest", test_nearest);
    return g_test_run();
}
