/* JSON Lines: one job a line, with its range and its true curve. Unknown fields are ignored. */
#include <math.h>

#include "common/error.h"
#include "common/json.h"
#include "common/options.h"
#include "tools/simulate/format.h"

static bool recognises(const char *line)
{
    return *line == '{';
}

/* NULL if it is absent or null. */
static json_t *member(json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

/* A field is required if *number starts as NAN. */
static bool read_number(json_t *object, const char *key, double most, double *number,
                        GError **error)
{
    json_t *value = member(object, key);
    if (value == NULL)
        return !isnan(*number) || rw_fail(error, RW_ERROR_INVALID, "%s: missing", key);
    *number = json_number_value(value);
    return (json_is_number(value) && *number >= 0 && *number <= most) ||
           rw_fail(error, RW_ERROR_INVALID, "%s: expected a number from 0 to %g", key, most);
}

/* A field is required if `usual` is 0. */
static bool read_ranks(json_t *object, const char *key, uint32_t usual, uint32_t *ranks,
                       GError **error)
{
    json_t *value = member(object, key);
    double number = value != NULL ? json_number_value(value) : usual;
    if (number < 1 || number > RW_MAX_RANKS || number != floor(number))
        return rw_fail(error, RW_ERROR_INVALID, "%s: expected a whole number from 1 to %d", key,
                       RW_MAX_RANKS);
    *ranks = (uint32_t)number;
    return true;
}

/* The name lives as long as the object. */
static bool read_name(json_t *object, const char *key, const char **name, GError **error)
{
    json_t *value = member(object, key);
    if (json_is_integer(value))
        json_object_set_new(object, key, value = json_sprintf("%lld", json_integer_value(value)));
    *name = json_string_value(value);
    return value == NULL || *name != NULL ||
           rw_fail(error, RW_ERROR_INVALID, "%s: expected a string", key);
}

static bool read_sizes(json_t *object, RwAsk *ask, GError **error)
{
    json_t *resizable = member(object, "resizable");
    if (resizable != NULL && !json_is_boolean(resizable))
        return rw_fail(error, RW_ERROR_INVALID, "resizable: expected true or false");
    ask->resizable = json_is_true(resizable);
    if (!read_ranks(object, "ranks", 0, &ask->ranks, error) ||
        !read_ranks(object, "min_ranks", ask->ranks, &ask->min_ranks, error) ||
        !read_ranks(object, "max_ranks", ask->ranks, &ask->max_ranks, error))
        return false;
    return (ask->min_ranks <= ask->ranks && ask->ranks <= ask->max_ranks) ||
           rw_fail(error, RW_ERROR_INVALID, "ranks: %u lies outside %u..%u", ask->ranks,
                   ask->min_ranks, ask->max_ranks);
}

static bool read_ask(json_t *object, RwAsk *ask, GError **error)
{
    ask->submit = NAN;
    return read_name(object, "id", &ask->id, error) &&
           (ask->id != NULL || rw_fail(error, RW_ERROR_INVALID, "id: missing")) &&
           read_name(object, "user", &ask->user, error) &&
           read_name(object, "app", &ask->app, error) &&
           read_name(object, "input", &ask->input, error) &&
           read_name(object, "batch", &ask->batch, error) &&
           read_number(object, "submit", RW_MOST_SECONDS, &ask->submit, error) &&
           read_number(object, "time_limit", RW_MOST_SECONDS, &ask->time_limit, error) &&
           read_sizes(object, ask, error);
}

static bool read_truth(json_t *object, RwWork *work, GError **error)
{
    RwTruth *truth = &work->truth;
    *truth = (RwTruth){NAN, work->ask.min_ranks < work->ask.max_ranks ? NAN : 0, -1};
    return (read_number(object, "seconds", RW_MOST_SECONDS, &truth->seconds, error) &&
            read_number(object, "parallel", 1, &truth->parallel, error)) ||
           rw_fail_within(error, "truth: ");
}

static bool read_line(RwReader *reader, char *line, GError **error)
{
    json_error_t why;
    g_autoptr(json_t) object = json_loads(line, JSON_REJECT_DUPLICATES, &why);
    if (!json_is_object(object))
        return rw_fail(error, RW_ERROR_INVALID, "expected a JSON object on one line%s%s",
                       object == NULL ? ": " : "", object == NULL ? why.text : "");
    RwWork work = {0};
    if (!read_ask(object, &work.ask, error) || !read_truth(member(object, "truth"), &work, error))
        return false;
    if (g_hash_table_contains(reader->seen, work.ask.id))
        return rw_fail(error, RW_ERROR_INVALID, "id: '%s' is taken by an earlier job", work.ask.id);
    rw_reader_add(reader, work);
    return true;
}

const RwFormat rw_format_jsonl = {"JSON Lines", true, recognises, read_line};
