#include "common/cpuset.h"

static void test_lists(void)
{
    static const struct {
        const char *text, *meaning; /* NULL if it must be refused */
    } cases[] = {
        {"0-3,8", "0-3,8"}, {"", ""},      {"3,1,2\n", "1-3"},   {" 0 - 1, 4 ", "0-1,4"},
        {"010", "10"},      {"3-1", NULL}, {"1-", NULL},         {"1,,2", NULL},
        {"-1", NULL},       {"0x3", NULL}, {"0-99999999", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(RwCpuSet) set = rw_cpuset_parse(cases[i].text, NULL);
        g_autofree char *meaning = set != NULL ? rw_cpuset_format(set) : NULL;
        g_assert_cmpstr(meaning, ==, cases[i].meaning);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/cpuset/lists", test_lists);
    return g_test_run();
}
