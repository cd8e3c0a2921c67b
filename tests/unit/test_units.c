#include "common/units.h"

static void test_durations(void)
{
    static const struct {
        const char *text;
        double seconds; /* 0 if it must be refused */
    } cases[] = {
        {"90s", 90},        {"1.5h", 5400},         {"1h30m", 5400}, {"2d", 172800}, {" 5m ", 300},
        {"01:30:00", 5400}, {"1-00:00:10", 86410},  {"90", 0},       {"", 0},        {"-5m", 0},
        {"0s", 0},          {"5 minutes later", 0}, {"nanh", 0},     {"infs", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        double seconds = 0;
        g_test_message("'%s'", cases[i].text);
        bool parsed = rw_parse_duration(cases[i].text, &seconds, NULL);
        g_assert_cmpfloat(parsed ? seconds : 0, ==, cases[i].seconds);
        g_assert_cmpint(parsed, ==, cases[i].seconds > 0);
    }
}

static void test_bytes(void)
{
    static const struct {
        const char *text;
        uint64_t bytes; /* 0 if it must be refused */
    } cases[] = {
        {"512M", 512 << 20}, {"1.5G", 3 << 29}, {"2GB", 2UL << 30},
        {"2Gi", 2UL << 30},  {"2g", 2UL << 30}, {"2048", 0},
        {"-1G", 0},          {"1e30G", 0},      {"G", 0},
        {"2X", 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        uint64_t bytes = 0;
        g_test_message("'%s'", cases[i].text);
        bool parsed = rw_parse_bytes(cases[i].text, &bytes, NULL);
        g_assert_cmpuint(parsed ? bytes : 0, ==, cases[i].bytes);
        g_assert_cmpint(parsed, ==, cases[i].bytes > 0);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/units/durations", test_durations);
    g_test_add_func("/units/bytes", test_bytes);
    return g_test_run();
}
