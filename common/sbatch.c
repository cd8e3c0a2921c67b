#include "common/sbatch.h"

#include "common/error.h"
#include "common/options.h"
#include "common/slurm.h"

#define DIRECTIVE "#SBATCH"
#define BLANKS " \t\v\f\r"

enum {
    MAX_NOTES = 100
};

G_GNUC_PRINTF(3, 4) static void note(RwSbatch *sbatch, unsigned line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    if (sbatch->notes->len <= MAX_NOTES)
        g_ptr_array_add(sbatch->notes,
                        g_strdup_printf("line %u: %s", line,
                                        sbatch->notes->len < MAX_NOTES ? text : "and more"));
}

/* Not a shell's rules: a backslash escapes within any quotes, and '#' starts a comment even within
 * a word. Returns NULL if a quote is left open. */
static GStrv split_words(const char *at)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    while (*(at += strspn(at, BLANKS)) != '\0' && *at != '#') {
        g_autoptr(GString) word = g_string_new(NULL);
        char quote = '\0';
        for (; *at != '\0' && (quote != '\0' || strchr(BLANKS "#", *at) == NULL); at++) {
            if (*at == '\\' && at[1] != '\0')
                g_string_append_c(word, *++at);
            else if (quote == '\0' ? *at == '"' || *at == '\'' : *at == quote)
                quote = (char)(quote == '\0' ? *at : '\0');
            else
                g_string_append_c(word, *at);
        }
        if (quote != '\0')
            return NULL;
        g_strv_builder_add(words, word->str);
    }
    return g_strv_builder_end(words);
}

static bool read_directive(RwSbatch *sbatch, const char *text, unsigned line, GError **error)
{
    g_auto(GStrv) words = split_words(text);
    if (words == NULL)
        return rw_fail(error, RW_ERROR_INVALID, "a quote is left open");
    uint32_t nodes = sbatch->nodes;
    for (char **at = words, **next; *at != NULL; at = next) {
        bool unknown;
        if ((next = rw_sbatch_take_option(sbatch, at, &unknown, error)) == NULL)
            return false;
        if (unknown)
            note(sbatch, line, "ignoring %s%s%s, which rankwise does not have", at[0],
                 next - at > 1 ? " " : "", next - at > 1 ? at[1] : "");
    }
    if (sbatch->nodes > 1 && sbatch->nodes != nodes)
        note(sbatch, line, "the tasks of all %u nodes will run on this machine", sbatch->nodes);
    return true;
}

/* An empty variable does harm in silence, as in "rm -r /scratch/$SLURM_JOBID". */
static void check_variables(RwSbatch *sbatch, const char *text, unsigned line)
{
    for (const char *at = text; (at = strchr(at, '$')) != NULL;) {
        at += at[1] == '{' ? 2 : 1;
        g_autofree char *name = g_strndup(at, strspn(at, G_CSET_A_2_Z G_CSET_DIGITS "_"));
        if (g_str_has_prefix(name, "SLURM_") && !rw_slurm_sets(name))
            note(sbatch, line, "%s will not be set%s", name,
                 g_str_equal(name, "SLURM_JOBID") ? "; use SLURM_JOB_ID" : "");
    }
}

/* Why a comment that looks like a directive does not count, or NULL if it is a plain one. */
static const char *find_flaw(const char *text, bool past_header)
{
    const char *start = text + strspn(text, BLANKS);
    if (g_str_has_prefix(start, "#PBS ") || g_str_has_prefix(start, "#BSUB "))
        return "only " DIRECTIVE " lines are read";
    if (g_ascii_strncasecmp(start, DIRECTIVE, strlen(DIRECTIVE)) != 0)
        return NULL;
    if (past_header)
        return "it comes after the first command";
    return start > text ? "it is indented" : "it is not in capitals";
}

static bool read_lines(RwSbatch *sbatch, char *rest, GError **error)
{
    bool past_header = false;
    for (unsigned line = 1; rest != NULL; line++) {
        const char *text = strsep(&rest, "\n"), *flaw = find_flaw(text, past_header);
        char first = text[strspn(text, BLANKS)];
        sbatch->has_directives |= flaw != NULL;
        if (!past_header && g_str_has_prefix(text, DIRECTIVE)) {
            if (!read_directive(sbatch, text + strlen(DIRECTIVE), line, error))
                return rw_fail_within(error, "line %u: ", line);
        } else if (flaw != NULL) {
            note(sbatch, line, "ignoring '%s': %s", text + strspn(text, BLANKS), flaw);
        } else if (first != '#' && first != '\0') {
            past_header = true;
            check_variables(sbatch, text, line);
        }
    }
    return true;
}

/* To a shell, a byte order mark or a carriage return is part of a command. */
static char *normalize(const char *bytes, size_t size)
{
    static const char mark[] = "\ufeff";
    size_t from = size >= strlen(mark) && memcmp(bytes, mark, strlen(mark)) == 0 ? strlen(mark) : 0;
    bool has_newlines = memchr(bytes, '\n', size) != NULL;
    GString *text = g_string_sized_new(size);
    for (size_t i = from; i < size; i++)
        if (bytes[i] != '\r' || (has_newlines && i + 1 < size && bytes[i + 1] != '\n'))
            g_string_append_c(text, bytes[i]);
        else if (!has_newlines)
            g_string_append_c(text, '\n');
    return g_string_free(text, FALSE);
}

static bool check_whole(const RwSbatch *sbatch, GError **error)
{
    if (sbatch->memory_per_node > 0 && sbatch->memory_per_cpu > 0)
        return rw_fail(error, RW_ERROR_INVALID, "give either --mem or --mem-per-cpu");
    if (sbatch->tasks == 0 && (uint64_t)sbatch->nodes * sbatch->tasks_per_node > RW_MAX_RANKS)
        return rw_fail(error, RW_ERROR_INVALID, "over %d tasks", RW_MAX_RANKS);
    return true;
}

bool rw_sbatch_parse(RwSbatch *sbatch, const char *bytes, size_t size, GError **error)
{
    *sbatch = (RwSbatch){RW_NEW(script), RW_NEW(request),
                         .notes = g_ptr_array_new_with_free_func(g_free)};
    if (size > RW_MAX_SCRIPT_BYTES)
        return rw_fail(error, RW_ERROR_INVALID, "a job script may have %d MiB at most",
                       RW_MAX_SCRIPT_BYTES >> 20);
    if (memchr(bytes, '\0', size) != NULL)
        return rw_fail(error, RW_ERROR_INVALID, "a NUL byte: is it UTF-16, and not UTF-8?");

    g_autofree char *text = normalize(bytes, size);
    bool uses_slurm = strstr(text, "SLURM_") != NULL || strstr(text, "srun") != NULL;
    sbatch->script->text = rw_bytes_from_string(text);
    sbatch->script->slurm = RW_NEW(script__slurm);
    if (!read_lines(sbatch, text, error))
        return false;
    if (!sbatch->has_directives && !uses_slurm)
        RW_REPLACE(sbatch->script->slurm, NULL);
    return check_whole(sbatch, error);
}

void rw_sbatch_clear(RwSbatch *sbatch)
{
    rw_message_free(sbatch->script);
    rw_message_free(sbatch->request);
    g_free(sbatch->directory);
    g_clear_pointer(&sbatch->notes, g_ptr_array_unref);
}

static uint64_t times(uint64_t bytes, uint32_t count)
{
    uint64_t product;
    return g_uint64_checked_mul(&product, bytes, MAX(count, 1)) ? product : UINT64_MAX;
}

void rw_sbatch_apply(const RwSbatch *sbatch, Rw__Request *request)
{
    const Rw__Request *asked = sbatch->request;
    uint32_t tasks = sbatch->tasks ?: MAX(sbatch->nodes, 1) * MAX(sbatch->tasks_per_node, 1);
    if (request->max_ranks == 0)
        request->min_ranks = request->max_ranks = tasks;
    /* The script's time is for the script's size. */
    if (request->preferred_ranks == 0 && request->time_limit == 0 && asked->time_limit > 0 &&
        *request->sizes == '\0' && request->min_ranks <= tasks && tasks < request->max_ranks)
        request->preferred_ranks = tasks;
    request->time_limit = request->time_limit ?: asked->time_limit;
    request->cores_per_rank = request->cores_per_rank ?: asked->cores_per_rank;
    request->requeues = request->requeues ?: asked->requeues;
    if (request->memory == 0 && request->memory_per_rank == 0) {
        request->memory = times(sbatch->memory_per_node, sbatch->nodes);
        request->memory_per_rank = times(sbatch->memory_per_cpu, request->cores_per_rank);
    }
    if (*request->app == '\0')
        rw_set_string(&request->app, asked->app);
    if (request->n_after == 0)
        RW_EACH_FIELD (char, id, asked, after)
            RW_APPEND(request, after, g_strdup(id));
}
