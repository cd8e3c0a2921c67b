#include "common/sbatch.h"
#include "common/slurm.h"

/* What a script comes to, or why it is refused. */
static char *spell(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_auto(RwSbatch) sbatch = {0};
    if (!rw_sbatch_parse(&sbatch, text, strlen(text), &error))
        return g_strdup(error->message);
    rw_auto Rw__Request *request = RW_NEW(request);
    rw_sbatch_apply(&sbatch, request);
    GString *spelled = g_string_new(NULL);
    g_string_printf(spelled, "%ux%u %.0fs %.0f+%.0fM '%s'", request->max_ranks,
                    request->cores_per_rank, request->time_limit, (double)request->memory / 0x1p20,
                    (double)request->memory_per_rank / 0x1p20, request->app);
    RW_EACH (char, note, sbatch.notes)
        g_string_append_printf(spelled, "; %s", note);
    return g_string_free(spelled, FALSE);
}

static void test_lines(void)
{
    static const char *const cases[][2] = {
        {"-t 90", "1x0 5400s 0+0M ''"},
        {"-t 2:30", "* 150s *"},
        {"-t 1:02:03", "* 3723s *"},
        {"-t 1-2", "* 93600s *"},
        {"-t 1-2:3", "* 93780s *"},
        {"-t 1-2:3:4", "* 93784s *"},
        {"-t 5 --time=UNLIMITED", "* 0s *"},
        {"-t 1h", "line 1: --time: '1h' is not a time*"},
        {"-N 2-4 --tasks-per-node 3 --mem=1G", "6x0 0s 2048+0M ''; line 1: * all 2 nodes *"},
        {"-n5 --ntasks-per-node=8 -c 2 --mem-per-cpu 100", "5x2 0s 0+200M ''"},
        {"--mem=0 --job=a\\ b#c", "1x0 0s 0+0M 'a b'"},
        {"--mem=1G --mem-per-cpu=1G", "give either*"},
        {"--exclusive -n 2", "2x0 *ignoring --exclusive, *"},
        {"--time-min 5 -d afterany:3", "1x0 0s *--time-min 5, *-d afterany:3, *"},
        {"--export=NONE", "*ignoring --export=NONE*"},
        {"-n", "line 1: --ntasks needs a value"},
        {"--ntasks = 4", "line 1: --ntasks: '=' is not*"},
        {"-n 2 hetjob", "line 1: 'hetjob' is not an option"},
        {"\u2013n 2", "*typographic*"},
        {"-J 'a", "line 1: a quote is left open"},
        {"-a 5-1", "line 1: --array: *reversed"},
        {"-n 2\n##SBATCH -n 3\n\n# SBATCH -n 4\n#SBATCH -c 2", "2x2 0s 0+0M ''"},
        {"-n 2\n #SBATCH -n 3\n#PBS -l x", "2x0 *line 2: *indented; line 3: *only #SBATCH*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *text = g_strconcat("#SBATCH ", cases[i][0], NULL);
        g_autofree char *spelled = spell(text);
        if (!g_pattern_match_simple(cases[i][1], spelled))
            g_error("'%s' gave '%s'", text, spelled);
    }
}

#define PICK(random, ...)                                                                          \
    ((const char *[]){                                                                             \
        __VA_ARGS__}[g_rand_int_range(random, 0, G_N_ELEMENTS(((const char *[]){__VA_ARGS__})))])

static void write_option(GString *text, GRand *random, const char *const names[2],
                         const char *value, const char *end)
{
    bool is_long = g_rand_boolean(random);
    const char *joint = is_long ? PICK(random, "=", " ", "\t") : PICK(random, "", "  ");
    const char *quote = strchr(value, ' ') ? PICK(random, "'", "\"") : PICK(random, "", "'", "\"");
    g_string_append_printf(text, "#SBATCH %s%s%s%s%s%s%s", names[is_long], joint, quote, value,
                           quote, PICK(random, "", " ", " # -n 9", "#it's"), end);
    if (g_rand_boolean(random))
        g_string_append_printf(text, "%s%s", PICK(random, "", " ", "# a", "##SBATCH -n 9"), end);
}

/* However a script is written, it means the same, and each line that does not count is reported. */
static void test_spellings(void)
{
    static const char *const names[][2] = {
        {"-n", "--ntasks"},   {"-c", "--cpus-per-task"}, {"-t", "--time"},
        {"-J", "--job-name"}, {"-p", "--partition"},
    };
    for (guint32 seed = 0; seed < 2000; seed++) {
        g_autoptr(GRand) random = g_rand_new_with_seed(seed);
        const char *end = PICK(random, "\n", "\r\n", "\r");
        int tasks = g_rand_int_range(random, 1, 999), minutes = g_rand_int_range(random, 1, 9999);
        g_autofree char *count = g_strdup_printf("%d", tasks);
        g_autofree char *time =
            g_rand_boolean(random)
                ? g_strdup_printf("%d:%02d:00", minutes / 60, minutes % 60)
                : g_strdup_printf("%d-%d:%d", minutes / 1440, minutes / 60 % 24, minutes % 60);
        const char *values[] = {count, "3", time, PICK(random, "a", "a #b", "-n 4"), "gpu"};
        g_autoptr(GString) text = g_string_new(PICK(random, "", "\ufeff"));
        for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
            size_t at = (i + seed) % G_N_ELEMENTS(names);
            write_option(text, random, names[at], values[at], end);
        }
        g_string_append_printf(text, "date%s#SBATCH -n 1000%s", end, PICK(random, "", end));

        g_autofree char *spelled = spell(text->str);
        g_autofree char *expected = g_strdup_printf(
            "%dx3 %ds 0+0M '%s'; *ignoring -*gpu, *first command", tasks, minutes * 60, values[3]);
        if (!g_pattern_match_simple(expected, spelled))
            g_error("seed %u: '%s' gave '%s'", seed, text->str, spelled);

        /* Damage may change the meaning, but there is always an answer. */
        text->str[g_rand_int_range(random, 0, (int)text->len)] = *PICK(random, "\\", "'", "-", "=");
        g_autofree char *damaged = spell(text->str);
        g_assert_cmpstr(damaged, !=, "");
    }
}

static void test_file_names(void)
{
    static const char *const cases[][2] = {
        {"%x-%j.out", "run-12.out"}, {"%4j%4x", "0012run"}, {"%A_%a", "12_4294967294"},
        {"%%j %q %", "%j %q %"},     {"\\%j-%x", "%j-%x"},  {"%99j", "0000000012"},
    };
    char *environment[] = {"SLURM_JOB_ID=12", "SLURM_JOB_NAME=run", NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *name = rw_slurm_file_name(cases[i][0], environment);
        g_assert_cmpstr(name, ==, cases[i][1]);
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/sbatch/lines", test_lines);
    g_test_add_func("/sbatch/spellings", test_spellings);
    g_test_add_func("/sbatch/file-names", test_file_names);
    return g_test_run();
}
