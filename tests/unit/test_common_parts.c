#include "coordinator/kube/common_parts.h"

/* From few words and numbers, so that many are alike, or nearly. NOLINTNEXTLINE(misc-no-recursion)
 */
static json_t *random_value(GRand *random, int depth)
{
    static const char *const words[] = {"", "a", "b", "1"};
    int kind = g_rand_int_range(random, 0, depth > 0 ? 9 : 4),
        pick = g_rand_int_range(random, 0, 4);
    if (kind < 4)
        return kind == 0   ? json_string(words[pick])
               : kind == 1 ? json_integer(pick)
               : kind == 2 ? json_real(pick)
                           : json_boolean(pick % 2);
    json_t *container = kind < 6 ? json_array() : json_object();
    for (int i = 0; i < pick; i++) {
        json_t *item = random_value(random, depth - 1);
        if (json_is_array(container))
            json_array_append_new(container, item);
        else
            json_object_set_new(container, words[g_rand_int_range(random, 0, 4)], item);
    }
    return container;
}

static void test_nothing_changes(void)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 50000; round++) {
        g_autoptr(json_t) value = json_pack("[o]", random_value(random, 4));
        g_autofree char *before = json_dumps(value, 0);
        rw_share_common_parts(value);
        g_autofree char *after = json_dumps(value, 0);
        g_assert_cmpstr(after, ==, before);
    }
}

static json_t *make_pod(const char *name, const char *note)
{
    json_t *pod = json_pack("{ss s{ss} s{s[{ss}]}}", "name", name, "notes", "a", note, "spec",
                            "containers", "image", "solver");
    rw_share_common_parts(pod);
    return pod;
}

static void test_only_small_parts_are_shared_and_kept(void)
{
    g_autofree char *note = g_strnfill(10000, 'x');
    g_autoptr(json_t) first = make_pod("first", note), second = make_pod("second", note);
    g_assert_true(RW_AT(first, "spec") == RW_AT(second, "spec"));
    g_assert_cmpuint(RW_AT(first, "notes")->refcount, ==, 1);
    g_assert_cmpuint(RW_AT(first, "notes", "a")->refcount, ==, 1);
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/common-parts/nothing-changes", test_nothing_changes);
    g_test_add_func("/common-parts/small-parts", test_only_small_parts_are_shared_and_kept);
    return g_test_run();
}
