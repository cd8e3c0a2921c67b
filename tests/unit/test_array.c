#include "common/array.h"

static char *spell(const char *text)
{
    g_autoptr(GError) error = NULL;
    uint32_t limit = 0;
    g_autoptr(GArray) indexes = rw_array_parse(text, &limit, &error);
    if (indexes == NULL)
        return g_strdup(error->message);
    GString *spelled = g_string_new(NULL);
    for (guint i = 0; i < indexes->len; i++)
        g_string_append_printf(spelled, "%u ", g_array_index(indexes, uint32_t, i));
    g_string_append_printf(spelled, "limit %u", limit);
    return g_string_free(spelled, FALSE);
}

static void test_parse(void)
{
    static const char *const cases[][2] = {
        {"7", "7 limit 0"},
        {"0-3%2", "0 1 2 3 limit 2"},
        {"9, 1-2,4", "1 2 4 9 limit 0"},
        {"0-25:10", "0 10 20 limit 0"},
        {"2147483646-2147483647", "2147483646 2147483647 limit 0"},
        {"", "'' is not an index*"},
        {"1..5", "'1..5' is not an index*"},
        {"-3", "'' is not an index*"},
        {"1-2-3", "'2-3' is not an index*"},
        {"5-1", "the range 5-1 is reversed"},
        {"1-3,2", "the index 2 comes twice"},
        {"1-9:0", "the step: *"},
        {"1-9%0", "the limit: *"},
        {"1-10000", "1 2 * 10000 limit 0"},
        {"0-10000", "over 10000 jobs"},
        {"0-2000000000", "over 10000 jobs"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *spelled = spell(cases[i][0]);
        if (!g_pattern_match_simple(cases[i][1], spelled))
            g_error("'%s' gave '%.200s'", cases[i][0], spelled);
    }
}

static void assert_words(const ProtobufCBinaryData *items, size_t count, const char *expected)
{
    g_auto(GStrv) words = rw_bytes_to_strv(items, count);
    g_autofree char *joined = g_strjoinv(" ", words);
    g_assert_cmpstr(joined, ==, expected);
}

static void test_member(void)
{
    rw_auto Rw__Request *request = RW_NEW(request);
    rw_auto Rw__Command *command = RW_NEW(command);
    RW_APPEND(command, arguments, rw_bytes_from_string("rtm"));
    RW_APPEND(command, arguments, rw_bytes_from_string(""));
    RW_APPEND(command, arguments, rw_bytes_from_string("{index}/shot{index}{}"));
    RW_APPEND(command, environment, rw_bytes_from_string("RANKWISE_ARRAY_INDEX=5"));
    RW_APPEND(command, environment, rw_bytes_from_string("A=1"));
    g_assert_false(rw_array_is_member(request));

    rw_array_make_member(request, command, 0);
    g_assert_true(rw_array_is_member(request));
    assert_words(command->arguments, command->n_arguments, "rtm  0/shot0{}");
    assert_words(command->environment, command->n_environment, "A=1 RANKWISE_ARRAY_INDEX=0");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/array/parse", test_parse);
    g_test_add_func("/array/member", test_member);
    return g_test_run();
}
