#include "common/slurm.h"

#include "common/array.h"

enum {
    MAX_PADDING = 10
};

/* clang-format off */
typedef enum {
    JOB, NAME, USER, DIRECTORY, HOST, TASKS, CPUS_PER_TASK, CPUS, ONE, ZERO,
    ARRAY_JOB, INDEX, COUNT, FIRST, LAST, VALUES
} Value;
/* clang-format on */

static const struct {
    const char *name;
    Value value;
    const char *letters; /* in a pattern */
} VARIABLES[] = {
    {"SLURM_JOB_ID", JOB, "jJ"},
    {"SLURM_JOB_NAME", NAME, "x"},
    {"SLURM_JOB_USER", USER, "u"},
    {"SLURM_SUBMIT_DIR", DIRECTORY},
    {"SLURM_SUBMIT_HOST", HOST},
    {"SLURM_JOB_NODELIST", HOST},
    {"SLURMD_NODENAME", HOST, "N"},
    {"SLURM_NTASKS", TASKS},
    {"SLURM_NPROCS", TASKS},
    {"SLURM_NTASKS_PER_NODE", TASKS},
    {"SLURM_CPUS_PER_TASK", CPUS_PER_TASK},
    {"SLURM_CPUS_ON_NODE", CPUS},
    {"SLURM_JOB_CPUS_PER_NODE", CPUS},
    {"SLURM_JOB_NUM_NODES", ONE},
    {"SLURM_NNODES", ONE},
    {"SLURM_PROCID", ZERO, "nt"},
    {"SLURM_LOCALID", ZERO},
    {"SLURM_ARRAY_JOB_ID", ARRAY_JOB, "A"},
    {"SLURM_ARRAY_TASK_ID", INDEX, "a"},
    {"SLURM_ARRAY_TASK_COUNT", COUNT},
    {"SLURM_ARRAY_TASK_MIN", FIRST},
    {"SLURM_ARRAY_TASK_MAX", LAST},
};

bool rw_slurm_sets(const char *variable)
{
    for (size_t i = 0; i < G_N_ELEMENTS(VARIABLES); i++)
        if (g_str_equal(VARIABLES[i].name, variable))
            return true;
    return false;
}

static char *number(uint32_t value)
{
    return g_strdup_printf("%u", value);
}

static void describe_array(char **values, const Rw__Script__Slurm *slurm, GStrv environment)
{
    g_autoptr(GArray) indexes = rw_array_parse(slurm->array, &(uint32_t){0}, NULL);
    if (indexes == NULL)
        return;
    values[ARRAY_JOB] = g_strdup(slurm->array_job);
    values[INDEX] = g_strdup(g_environ_getenv(environment, RW_ARRAY_VARIABLE));
    values[COUNT] = number(indexes->len);
    values[FIRST] = number(g_array_index(indexes, uint32_t, 0));
    values[LAST] = number(g_array_index(indexes, uint32_t, indexes->len - 1));
}

static GStrv export(GStrv environment, const Rw__Script__Slurm *slurm)
{
    g_auto(GStrv) settings = rw_bytes_to_strv(slurm->variables, slurm->n_variables);
    for (char **setting = settings; *setting != NULL; setting++) {
        char *value = *setting, *name = strsep(&value, "=");
        environment = g_environ_setenv(environment, name, value ?: "", TRUE);
    }
    return environment;
}

GStrv rw_slurm_set_variables(GStrv environment, const Rw__Task *task)
{
    const Rw__Script__Slurm *slurm = task->command->script->slurm;
    char *values[VALUES] = {
        [JOB] = g_strdup(task->job),
        [NAME] = g_strdup(slurm->job_name),
        [USER] = g_strdup(g_get_user_name()),
        [DIRECTORY] = rw_bytes_to_string(slurm->submit_directory),
        [HOST] = g_strndup(g_get_host_name(), strcspn(g_get_host_name(), ".")),
        [TASKS] = number(task->ranks),
        [CPUS_PER_TASK] = number(task->share->cores / MAX(task->ranks, 1)),
        [CPUS] = number(task->share->cores),
        [ONE] = number(1),
        [ZERO] = number(0),
    };
    describe_array(values, slurm, environment);
    for (size_t i = 0; i < G_N_ELEMENTS(VARIABLES); i++) {
        const char *name = VARIABLES[i].name, *value = values[VARIABLES[i].value];
        environment = value != NULL ? g_environ_setenv(environment, name, value, TRUE)
                                    : g_environ_unsetenv(environment, name);
    }
    for (size_t i = 0; i < VALUES; i++)
        g_free(values[i]);
    return export(environment, slurm);
}

/* Outside an array, %A and %a are what sbatch makes them. */
static const char *look_up(char letter, GStrv environment)
{
    for (size_t i = 0; letter != '\0' && i < G_N_ELEMENTS(VARIABLES); i++)
        if (strchr(VARIABLES[i].letters ?: "", letter) != NULL)
            return g_environ_getenv(environment, VARIABLES[i].name)
                       ?: letter == 'A' ? g_environ_getenv(environment, "SLURM_JOB_ID")
                                        : "4294967294";
    return letter == '%' ? "%" : letter == 's' ? "batch" : NULL;
}

char *rw_slurm_file_name(const char *pattern, GStrv environment)
{
    GString *name = g_string_new(NULL);
    bool literal = strchr(pattern, '\\') != NULL;
    for (const char *at = pattern; *at != '\0'; at++) {
        const char *letter = *at == '%' ? at + 1 + strspn(at + 1, G_CSET_DIGITS) : "";
        const char *value = literal ? NULL : look_up(*letter, environment);
        if (value == NULL) {
            g_string_append_len(name, at, *at != '\\');
            continue;
        }
        size_t width = strchr("jJAant", *letter) != NULL ? strtoul(at + 1, NULL, 10) : 0;
        for (size_t length = strlen(value); length < MIN(width, MAX_PADDING); length++)
            g_string_append_c(name, '0');
        g_string_append(name, value);
        at = letter;
    }
    return g_string_free(name, FALSE);
}
