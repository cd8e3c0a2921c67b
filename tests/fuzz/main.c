/* libFuzzer's entry points, for the target that RANKWISE_FUZZ names. Without one it lists them. */
#include <signal.h>
#include <stdio.h>

#include "common/file.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most);

static const FuzzTarget *chosen;

static void write_seeds(const char *folder)
{
    g_autoptr(GPtrArray) inputs = fuzz_list_inputs(chosen);
    for (guint i = 0; i < inputs->len; i++) {
        g_autofree char *path = g_strdup_printf("%s/seed-%u", folder, i);
        size_t size;
        const void *data = g_bytes_get_data(inputs->pdata[i], &size);
        g_assert_true(rw_file_write(path, data, size, NULL));
    }
}

static void drop_line(const char *domain G_GNUC_UNUSED, GLogLevelFlags level G_GNUC_UNUSED,
                      const char *message G_GNUC_UNUSED, gpointer data G_GNUC_UNUSED)
{
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
    const char *name = g_getenv("RANKWISE_FUZZ"), *last = (*argv)[*argc - 1];
    g_autoptr(GPtrArray) targets = fuzz_list_targets();
    RW_EACH (const FuzzTarget, target, targets) {
        if (name == NULL)
            puts(target->name);
        else if (g_str_equal(name, target->name))
            chosen = target;
    }
    if (chosen == NULL)
        exit(name != NULL);
    if (g_file_test(last, G_FILE_TEST_IS_DIR))
        write_seeds(last);
    signal(SIGPIPE, SIG_IGN);
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL);
    g_log_set_handler(NULL, G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_WARNING, drop_line, NULL);
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    g_autoptr(GBytes) input = g_bytes_new_static(data, size);
    fuzz_run(chosen, input, NULL);
    return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    if (seed % (chosen->form != NULL ? 4 : 2) == 0)
        return LLVMFuzzerMutate(data, size, most);
    g_autoptr(GRand) dice = g_rand_new_with_seed(seed);
    g_autoptr(GBytes) input = g_bytes_new(data, size);
    g_autoptr(GBytes) changed = fuzz_mutate(chosen, input, dice);
    size = MIN(g_bytes_get_size(changed), most);
    memcpy(data, g_bytes_get_data(changed, NULL) ?: "", size);
    return size;
}
