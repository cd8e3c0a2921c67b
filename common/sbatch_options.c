/* The options of sbatch that have a meaning here. */
#include "common/array.h"
#include "common/error.h"
#include "common/options.h"
#include "common/sbatch.h"
#include "common/units.h"

enum {
    REQUEUES = 3
};

/* For a value that sbatch takes and we do not. */
#define not_honoured(error) rw_fail(error, RW_ERROR_UNIMPLEMENTED, "not honoured")

static bool take_tasks(RwSbatch *sbatch, const char *text, GError **error)
{
    return rw_parse_count(text, RW_MAX_RANKS, &sbatch->tasks, error);
}

static bool take_tasks_per_node(RwSbatch *sbatch, const char *text, GError **error)
{
    return rw_parse_count(text, RW_MAX_RANKS, &sbatch->tasks_per_node, error);
}

/* Of a range, the least. */
static bool take_nodes(RwSbatch *sbatch, const char *text, GError **error)
{
    g_autofree char *least = g_strndup(text, strcspn(text, "-"));
    return rw_parse_count(least, UINT16_MAX, &sbatch->nodes, error);
}

static bool take_cpus(RwSbatch *sbatch, const char *text, GError **error)
{
    return rw_request_set_option(sbatch->request, "cores-per-rank", text, error);
}

static bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_CASELESS, 0);
}

/* M, M:S, H:M:S, D-H, D-H:M or D-H:M:S. */
static bool take_time(RwSbatch *sbatch, const char *text, GError **error)
{
    static const double seconds[] = {86400, 3600, 60, 1};
    sbatch->request->time_limit = 0;
    if (matches("^(-1|infinite|unlimited)$", text))
        return true;
    if (!matches("^([0-9]{1,9}-)?[0-9]{1,9}(:[0-9]{1,9}){0,2}$", text))
        return rw_fail(error, RW_ERROR_INVALID,
                       "'%s' is not a time such as 90 (minutes), 1:30:00 or 2-12", text);
    g_auto(GStrv) parts = g_strsplit_set(text, "-:", -1);
    size_t count = g_strv_length(parts), first = strchr(text, '-') != NULL ? 0 : count == 3 ? 1 : 2;
    for (size_t i = 0; i < count && first + i < G_N_ELEMENTS(seconds); i++)
        sbatch->request->time_limit += g_ascii_strtod(parts[i], NULL) * seconds[first + i];
    return true;
}

/* A bare number is in MiB, and 0 is no limit. */
static bool parse_memory(const char *text, uint64_t *bytes, GError **error)
{
    g_autofree char *with_unit = g_strconcat(text, matches("^[0-9]+$", text) ? "M" : "", NULL);
    *bytes = 0;
    return matches("^0+([kmgt]b?)?$", text) || rw_parse_bytes(with_unit, bytes, error);
}

static bool take_memory(RwSbatch *sbatch, const char *text, GError **error)
{
    return parse_memory(text, &sbatch->memory_per_node, error);
}

static bool take_memory_per_cpu(RwSbatch *sbatch, const char *text, GError **error)
{
    return parse_memory(text, &sbatch->memory_per_cpu, error);
}

static bool take_name(RwSbatch *sbatch, const char *text, GError **error)
{
    return rw_request_set_option(sbatch->request, "app", text, error);
}

static bool take_pattern(ProtobufCBinaryData *field, const char *text)
{
    g_free(field->data);
    *field = rw_bytes_from_string(g_ascii_strcasecmp(text, "none") == 0 ? "/dev/null" : text);
    return true;
}

static bool take_output(RwSbatch *sbatch, const char *text, GError **error G_GNUC_UNUSED)
{
    return take_pattern(&sbatch->script->slurm->output, text);
}

static bool take_error(RwSbatch *sbatch, const char *text, GError **error G_GNUC_UNUSED)
{
    return take_pattern(&sbatch->script->slurm->error, text);
}

static bool take_open_mode(RwSbatch *sbatch, const char *text, GError **error)
{
    sbatch->script->slurm->append = g_ascii_tolower(*text) == 'a';
    return matches("^[at]", text) ||
           rw_fail(error, RW_ERROR_INVALID, "'%s' is neither append nor truncate", text);
}

static bool take_array(RwSbatch *sbatch, const char *text, GError **error)
{
    g_autoptr(GArray) indexes = rw_array_parse(text, &(uint32_t){0}, error);
    rw_set_string(&sbatch->script->slurm->array, text);
    return indexes != NULL;
}

static bool take_directory(RwSbatch *sbatch, const char *text, GError **error G_GNUC_UNUSED)
{
    g_free(sbatch->directory);
    sbatch->directory = g_strdup(text);
    return true;
}

static bool take_dependency(RwSbatch *sbatch, const char *text, GError **error)
{
    if (!matches("^afterok(:[0-9]+)+$", text))
        return not_honoured(error);
    g_autofree char *ids = g_strdelimit(g_strdup(strchr(text, ':')), ":", ',');
    return rw_request_set_option(sbatch->request, "after", ids, error);
}

/* A job always has its submitter's environment, so only additions to that are honoured. */
static bool take_export(RwSbatch *sbatch, const char *text, GError **error)
{
    g_auto(GStrv) items = g_strsplit(text, ",", -1);
    for (char **item = items; *item != NULL; item++)
        if (matches("^[^=]+=", *item))
            RW_APPEND(sbatch->script->slurm, variables, rw_bytes_from_string(*item));
    return matches("^all(,|$)|=", text) || not_honoured(error);
}

static bool take_requeue(RwSbatch *sbatch, const char *text, GError **error G_GNUC_UNUSED)
{
    sbatch->request->requeues = g_str_equal(text, "requeue") ? REQUEUES : 0;
    return true;
}

typedef struct {
    const char *name;
    bool (*take)(RwSbatch *sbatch, const char *text, GError **error);
    char letter;
    bool is_flag; /* which gets its own name for a value */
} Option;

static const Option OPTIONS[] = {
    {"ntasks", take_tasks, 'n'},
    {"tasks", take_tasks},
    {"ntasks-per-node", take_tasks_per_node},
    {"tasks-per-node", take_tasks_per_node},
    {"nodes", take_nodes, 'N'},
    {"cpus-per-task", take_cpus, 'c'},
    {"time", take_time, 't'},
    {"mem", take_memory},
    {"mem-per-cpu", take_memory_per_cpu},
    {"job-name", take_name, 'J'},
    {"output", take_output, 'o'},
    {"error", take_error, 'e'},
    {"open-mode", take_open_mode},
    {"array", take_array, 'a'},
    {"chdir", take_directory, 'D'},
    {"workdir", take_directory},
    {"dependency", take_dependency, 'd'},
    {"export", take_export},
    {"requeue", take_requeue, .is_flag = true},
    {"no-requeue", take_requeue, .is_flag = true},
};

/* As for getopt_long, the start of a name will do if it is the start of no other. */
static const Option *find_option(const char *word)
{
    const Option *found = NULL;
    size_t length = strcspn(word, "="), starts = 0;
    for (const Option *option = OPTIONS; option < OPTIONS + G_N_ELEMENTS(OPTIONS); option++) {
        bool begins = word[1] == '-' && strncmp(option->name, word + 2, length - 2) == 0;
        if (begins ? option->name[length - 2] == '\0' : word[1] == option->letter)
            return option;
        found = begins ? option : found;
        starts += begins;
    }
    return starts == 1 ? found : NULL;
}

static const char *attached_value(const char *word)
{
    const char *equals = strchr(word, '=');
    if (word[1] == '-')
        return equals != NULL ? equals + 1 : NULL;
    return word[2] != '\0' ? word + 2 : NULL;
}

static bool take_value(RwSbatch *sbatch, const Option *option, const char *value, GError **error)
{
    if (option->is_flag)
        return option->take(sbatch, option->name, error);
    if (value == NULL || *value == '\0')
        return rw_fail(error, RW_ERROR_INVALID, "--%s needs a value", option->name);
    return option->take(sbatch, value, error) || rw_fail_within(error, "--%s: ", option->name);
}

char **rw_sbatch_take_option(RwSbatch *sbatch, char **words, bool *unknown, GError **error)
{
    const char *word = *words++;
    if (word[0] != '-' || word[1] == '\0') {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "'%s' is not an option%s", word,
                    g_str_is_ascii(word) ? "" : "; is its dash or space a typographic one?");
        return NULL;
    }
    const Option *option = find_option(word);
    const char *value = attached_value(word);
    if (value == NULL && *words != NULL && (option != NULL ? !option->is_flag : **words != '-'))
        value = *words++;

    g_autoptr(GError) cause = NULL;
    *unknown = option == NULL || !take_value(sbatch, option, value, &cause);
    if (cause == NULL || cause->code == RW_ERROR_UNIMPLEMENTED)
        return words;
    g_propagate_error(error, g_steal_pointer(&cause));
    return NULL;
}
