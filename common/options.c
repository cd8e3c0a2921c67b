#include "common/options.h"

#include "common/error.h"
#include "common/units.h"

static bool parse_ranks(Rw__Request *request, const char *text, GError **error)
{
    g_auto(GStrv) ends = g_strsplit(text, "..", 2);
    if (ends[0] == NULL || !rw_parse_count(ends[0], RW_MAX_RANKS, &request->min_ranks, NULL) ||
        !rw_parse_count(ends[ends[1] != NULL], RW_MAX_RANKS, &request->max_ranks, NULL))
        return rw_fail(error, RW_ERROR_INVALID,
                       "'%s' is not a rank count from 1 to %d, or a range such as 2..16", text,
                       RW_MAX_RANKS);
    if (request->min_ranks > request->max_ranks)
        return rw_fail(error, RW_ERROR_INVALID, "the range %s is reversed; write %u..%u", text,
                       request->max_ranks, request->min_ranks);
    return true;
}

static bool parse_prefer(Rw__Request *request, const char *text, GError **error)
{
    return rw_parse_count(text, RW_MAX_RANKS, &request->preferred_ranks, error);
}

static bool parse_cores(Rw__Request *request, const char *text, GError **error)
{
    return rw_parse_count(text, RW_MAX_CORES_PER_RANK, &request->cores_per_rank, error);
}

static bool parse_memory(Rw__Request *request, const char *text, GError **error)
{
    return rw_parse_bytes(text, &request->memory_per_rank, error);
}

static bool parse_whole_memory(Rw__Request *request, const char *text, GError **error)
{
    return rw_parse_bytes(text, &request->memory, error);
}

static bool parse_time(Rw__Request *request, const char *text, GError **error)
{
    return rw_parse_duration(text, &request->time_limit, error);
}

static bool parse_priority(Rw__Request *request, const char *text, GError **error)
{
    gint64 priority;
    if (!g_ascii_string_to_signed(text, 10, -RW_MAX_PRIORITY, RW_MAX_PRIORITY, &priority, NULL))
        return rw_fail(error, RW_ERROR_INVALID, "'%s' is not a whole number from %d to %d", text,
                       -RW_MAX_PRIORITY, RW_MAX_PRIORITY);
    request->priority = (int32_t)priority;
    return true;
}

static bool parse_text(char **field, const char *text, GError **error)
{
    rw_set_string(field, text);
    return *text != '\0' || rw_fail(error, RW_ERROR_INVALID, "the value is empty");
}

static bool parse_sizes(Rw__Request *request, const char *text, GError **error)
{
    return parse_text(&request->sizes, text, error);
}

static bool parse_app(Rw__Request *request, const char *text, GError **error)
{
    return parse_text(&request->app, text, error);
}

static bool parse_batch(Rw__Request *request, const char *text, GError **error)
{
    return parse_text(&request->batch, text, error);
}

static bool parse_batch_limit(Rw__Request *request, const char *text, GError **error)
{
    return rw_parse_count(text, INT32_MAX, &request->batch_limit, error);
}

/* Spaces and newlines separate too, so that the output of `submit` can be passed as it is. */
static bool parse_after(Rw__Request *request, const char *text, GError **error)
{
    g_auto(GStrv) ids = g_strsplit_set(text, ", \n", -1);
    size_t before = request->n_after;
    for (char **id = ids; *id != NULL; id++)
        if (**id != '\0')
            RW_APPEND(request, after, g_utf8_make_valid(*id, -1));
    return request->n_after > before || rw_fail(error, RW_ERROR_INVALID, "the value is empty");
}

static bool parse_after_batch(Rw__Request *request, const char *text, GError **error)
{
    if (*request->after_batch != '\0')
        return rw_fail(error, RW_ERROR_INVALID, "a job can wait for one batch only");
    return parse_text(&request->after_batch, text, error);
}

static bool parse_bandwidth(Rw__Request *request, const char *text, GError **error)
{
    char *end;
    double gbs = g_ascii_strtod(text, &end);
    /* A stated 0 is as good as any small amount, but 0 in a request means unstated. */
    request->bandwidth_per_rank = MAX(gbs, 1e-3);
    return (end > text && *end == '\0' && gbs >= 0) ||
           rw_fail(error, RW_ERROR_INVALID, "'%s' is not a number of GB/s, such as 7.5", text);
}

static bool parse_huge_pages(Rw__Request *request, const char *text, GError **error)
{
    return rw_parse_bytes(text, &request->huge_pages_per_rank, error);
}

static bool parse_layout(Rw__Request *request, const char *text, GError **error)
{
    return rw_enum_parse(&rw__request__layout__descriptor, text, (int *)&request->layout, error);
}

static bool parse_near(Rw__Request *request, const char *text, GError **error)
{
    return rw_enum_parse(&rw__request__device__descriptor, text, (int *)&request->near, error);
}

static bool parse_recording(Rw__Request *request, const char *text, GError **error)
{
    return rw_enum_parse(&rw__request__record_traffic__descriptor, text,
                         (int *)&request->record_traffic, error);
}

static bool parse_resizable(Rw__Request *request, const char *text, GError **error)
{
    return rw_enum_parse(&rw__request__resizable__descriptor, text, (int *)&request->resizable,
                         error);
}

static bool parse_deadline(Rw__Request *request, const char *text, GError **error)
{
    return rw_parse_duration(text, &request->resize_deadline, error);
}

static bool parse_requeues(Rw__Request *request, const char *text, GError **error)
{
    return rw_parse_count(text, INT32_MAX, &request->requeues, error);
}

static bool parse_slowdown(Rw__Request *request, const char *text, GError **error)
{
    request->has_allowed_slowdown_case = RW__REQUEST__HAS_ALLOWED_SLOWDOWN_ALLOWED_SLOWDOWN;
    return rw_parse_percent(text, &request->allowed_slowdown, error);
}

const RwRequestOption rw_request_options[] = {
    {"ranks", 'n', "N|MIN..MAX",
     "A fixed size, or a range to choose from (default: every core; 1 with --launcher none)",
     parse_ranks},
    {"prefer", 0, "N", "The size that you would have picked; --time refers to it", parse_prefer},
    {"sizes", 0, "RULE", "pow2, square, multiple:K, or a list such as 4,9,16", parse_sizes},
    {"resizable", 0, "restart|memory", "How the job can change its size while it runs",
     parse_resizable},
    {"resize-deadline", 0, "TIME", "How long it has to take up a new size (default: 60s)",
     parse_deadline},
    {"time", 't', "TIME", "End the job after this long, such as 90m (default: no limit)",
     parse_time},
    {"slowdown", 0, "PERCENT",
     "Save energy, taking up to this much longer, such as 10%; 0% for full speed", parse_slowdown},
    {"app", 0, "NAME", "Remember run times under this name (default: the program's)", parse_app},
    {"batch", 'b', "NAME", "The batch that the job belongs to", parse_batch},
    {"batch-limit", 0, "N", "Start only while fewer than N jobs of the batch are under way",
     parse_batch_limit},
    {"after", 0, "ID,...", "Start once these jobs have succeeded", parse_after},
    {"after-batch", 0, "NAME", "Start once this batch has succeeded", parse_after_batch},
    {"priority", 0, "N", "From -100 to 100; higher goes first (default: 0)", parse_priority},
    {"requeue", 0, "N", "Queue the job again, up to N times, if its node restarts or is lost",
     parse_requeues},
    {"cores-per-rank", 0, "N", "Cores for each rank, for threaded programs (default: 1)",
     parse_cores},
    {"memory-per-rank", 0, "SIZE", "Memory for each rank, such as 2G", parse_memory},
    {"memory", 0, "SIZE", "Memory for the whole job, whatever its size", parse_whole_memory},
    {"huge-pages-per-rank", 0, "SIZE", "Huge pages for each rank, such as 512M", parse_huge_pages},
    {"bandwidth-per-rank", 0, "GB_PER_S",
     "Memory bandwidth that each rank wants (default: learned)", parse_bandwidth},
    {"layout", 0, "pack|spread", "Over the fewest or the most nodes and NUMA nodes (default: auto)",
     parse_layout},
    {"near", 0, "gpu|network", "Keep ranks close to a GPU or to the network card", parse_near},
    {"record-traffic", 0, "always|never",
     "On one machine, learn which ranks talk to each other (default: where it is cheap)",
     parse_recording},
    {NULL},
};

bool rw_request_set_option(Rw__Request *request, const char *name, const char *text, GError **error)
{
    for (const RwRequestOption *option = rw_request_options; option->name != NULL; option++)
        if (g_str_equal(option->name, name))
            return option->parse(request, text, error);
    return rw_fail(error, RW_ERROR_NOT_FOUND, "no such option");
}
