/* Every fuzz target, on its seeds, on what once broke it, and on the same mutations each time. */
#include <signal.h>

#include "tests/fuzz/fuzz.h"

enum {
    ROUNDS = 400,
    MOST_BYTES = 8192,
};

static void test_target(gconstpointer data)
{
    const FuzzTarget *target = data;
    g_autoptr(GPtrArray) inputs = fuzz_list_inputs(target);
    guint seeds = g_strv_length((char **)target->seeds);
    for (guint i = 0; i < inputs->len; i++) {
        g_autoptr(GError) error = NULL;
        if (!fuzz_run(target, inputs->pdata[i], &error) && i < seeds)
            g_error("refused %s: %s", target->seeds[i], error != NULL ? error->message : "");
    }
    g_ptr_array_set_size(inputs, (gint)seeds);
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    for (int round = 0; round < ROUNDS; round++) {
        GBytes *parent = inputs->pdata[g_rand_int_range(dice, 0, (gint32)inputs->len)];
        g_autoptr(GBytes) input = fuzz_mutate(target, parent, dice);
        if (fuzz_run(target, input, NULL) && g_bytes_get_size(input) < MOST_BYTES)
            g_ptr_array_add(inputs, g_steal_pointer(&input));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL); /* bad input may well earn a warning */
    signal(SIGPIPE, SIG_IGN);
    g_autoptr(GPtrArray) targets = fuzz_list_targets();
    RW_EACH (const FuzzTarget, target, targets) {
        g_autofree char *path = g_strconcat("/fuzz/", target->name, NULL);
        g_test_add_data_func(path, target, test_target);
    }
    return g_test_run();
}
