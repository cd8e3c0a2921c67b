#include "coordinator/kube/shape.h"

#include <math.h>

#include "common/options.h"
#include "coordinator/kube/amounts.h"

static uint32_t count_seats(const RwShape *shape)
{
    return shape->per_slots != NULL ? 0 : shape->workers + shape->launcher_has_ranks;
}

/* A launcher with ranks is planned as one more worker, so every seat must suit both. */
RwRules rw_shape_worker_rules(const RwShape *shape)
{
    json_t *pods =
        json_pack("[O* O*]", shape->worker, shape->launcher_has_ranks ? shape->launcher : NULL);
    return (RwRules){pods, shape->launcher, count_seats(shape)};
}

RwRules rw_shape_launcher_rules(const RwShape *shape)
{
    bool apart = shape->launcher != NULL && !shape->launcher_has_ranks;
    return (RwRules){apart ? json_pack("[O]", shape->launcher) : NULL, shape->worker, 1};
}

/* What a pod requests whatever its ranks. */
static json_t *fixed_amounts(const json_t *pod, json_t *per_slots)
{
    json_t *amounts = rw_amounts_of_pod(pod, "requests");
    g_autoptr(json_t) main = rw_amounts_of_container(rw_pod_main(pod), "requests");
    RW_EACH_KEY (name, main)
        if (per_slots != NULL && (g_str_equal(name, "cpu") || RW_AT(per_slots, name) != NULL))
            json_object_set_new(amounts, name,
                                json_integer(rw_amount(amounts, name) - rw_amount(main, name)));
    return amounts;
}

static Rw__Pods__Kind *make_kind(const RwRules *rules, json_t *per_slots, uint32_t slots)
{
    g_autoptr(json_t) amounts = json_pack("{si}", "cpu", 0);
    rw_amounts_add(amounts, per_slots, 0);
    RW_EACH_JSON (pod, rules->pods) {
        g_autoptr(json_t) own = fixed_amounts(pod, per_slots);
        rw_amounts_raise(amounts, own);
    }
    Rw__Pods__Kind *kind = RW_NEW(pods__kind);
    rw_take_string(&kind->rules, rw_rules_digest(rules));
    RW_EACH_KEY (name, amounts) {
        Rw__Resource *resource = RW_NEW(resource);
        rw_set_string(&resource->name, name);
        resource->amount = rw_amount(amounts, name);
        resource->per_rank = (double)rw_amount(per_slots, name) / slots;
        RW_APPEND(kind, resources, resource);
    }
    return kind;
}

/* Whole cores that the request covers, provided that each rank then has a thread. */
static uint32_t count_cores(const RwShape *shape, json_t *pods, uint32_t threads)
{
    int64_t cores = RW_MAX_CORES_PER_RANK;
    RW_EACH_JSON (pod, pods) {
        g_autoptr(json_t) requests = rw_amounts_of_container(rw_pod_main(pod), "requests");
        cores = MIN(cores, rw_amount(requests, "cpu") / (1000 * threads));
    }
    return !shape->shares && cores * threads >= shape->slots ? (uint32_t)cores : 0;
}

/* Only a request that is also the limit says how much memory the ranks will use. */
static uint64_t stated_memory(const json_t *pod, uint32_t ranks)
{
    g_autoptr(json_t) requests = rw_amounts_of_container(rw_pod_main(pod), "requests");
    g_autoptr(json_t) limits = rw_amounts_of_container(rw_pod_main(pod), "limits");
    int64_t memory = rw_amount(limits, "memory");
    return memory == rw_amount(requests, "memory") ? (uint64_t)memory / ranks : 0;
}

/* Priority classes run to a billion, so each power of ten counts for ten. */
static int32_t priority_of(const json_t *pod)
{
    double priority = (double)rw_amount(RW_AT(pod, "spec"), "priority");
    return (int32_t)copysign(round(10 * log10(1 + fabs(priority))), priority);
}

static void fix_size(Rw__Request *request, const RwShape *shape, json_t *pods, uint32_t threads)
{
    request->min_ranks = request->max_ranks = count_seats(shape) * shape->slots;
    request->pods->ranks_per_worker = shape->slots;
    request->pods->cores_per_worker = count_cores(shape, pods, threads);
    request->cores_per_rank = MAX(request->pods->cores_per_worker / shape->slots, 1);
}

Rw__Request *rw_shape_request(const RwShape *shape, const Rw__Request *options, uint32_t threads)
{
    RwRules workers = rw_shape_worker_rules(shape), launcher = rw_shape_launcher_rules(shape);
    const json_t *first = json_array_get(workers.pods, 0);
    Rw__Request *request = rw_message_copy(options);
    request->pods = RW_NEW(pods);
    request->pods->worker = make_kind(&workers, shape->per_slots, shape->slots);
    if (launcher.pods != NULL) {
        request->pods->launcher = make_kind(&launcher, NULL, 1);
        request->pods->launcher_apart = rw_pods_repel(shape->launcher, shape->worker);
    }
    if (shape->per_slots == NULL)
        fix_size(request, shape, workers.pods, threads);
    if (request->memory_per_rank == 0)
        request->memory_per_rank = stated_memory(first, request->pods->ranks_per_worker ?: 1);
    request->priority = request->priority ?: priority_of(first);
    json_decref(workers.pods);
    json_decref(launcher.pods);
    return request;
}

/* One line of a quota, such as "requests.cpu". */
typedef struct {
    const char *side, *name;
    int64_t left, once, each;
} Line;

static Line read_line(const json_t *quota, const char *key)
{
    Line line = {g_str_has_prefix(key, "limits.") ? "limits" : "requests", key};
    if (g_str_has_prefix(key, line.side))
        line.name += strlen(line.side) + 1;
    else if (g_str_equal(key, "count/pods"))
        line.name = "pods";
    line.left = rw_amount_parse(line.name, RW_AT(quota, "status", "hard", key)) -
                MAX(rw_amount_parse(line.name, RW_AT(quota, "status", "used", key)), 0);
    return line;
}

static int64_t usage_of(const json_t *pod, const Line *line)
{
    g_autoptr(json_t) amounts = pod != NULL ? rw_amounts_of_pod(pod, line->side) : NULL;
    return rw_amount(amounts, line->name);
}

/* Sets what the job uses once, and what for each worker or, if it is sized, each rank. */
static void count_usage(Line *line, const RwShape *shape, uint32_t threads)
{
    line->once = usage_of(shape->launcher, line);
    line->each = usage_of(shape->worker, line);
    if (shape->per_slots == NULL)
        return;
    g_autoptr(json_t) main = rw_amounts_of_container(rw_pod_main(shape->worker), line->side);
    bool is_cpu = g_str_equal(line->name, "cpu");
    int64_t grows = is_cpu || RW_AT(shape->per_slots, line->name) ? rw_amount(main, line->name) : 0;
    line->once += line->each - grows;
    line->each = grows * (is_cpu ? threads : 1);
}

static char *explain_line(const json_t *quota, const char *key, const Line *line, uint32_t units)
{
    double needed = (double)line->once + (double)line->each * units;
    g_autoptr(json_t) need = rw_amount_format(line->name, (int64_t)MIN(needed, 0x1p62));
    g_autoptr(json_t) left = rw_amount_format(line->name, MAX(line->left, 0));
    return g_strdup_printf("it needs %s of %s, and the quota '%s' has %s left",
                           json_string_value(need), key, RW_NAME_OF(quota),
                           json_string_value(left));
}

/* A quota with scopes is left to the API server, which says so when it refuses a pod. */
uint32_t rw_shape_quota(const RwShape *shape, const GPtrArray *quotas, uint32_t threads,
                        uint32_t wanted, char **reason)
{
    uint32_t unit = shape->per_slots != NULL ? 1 : shape->slots;
    int64_t most = RW_MAX_RANKS;
    RW_EACH (json_t, quota, quotas) {
        if (RW_AT(quota, "spec", "scopes") || RW_AT(quota, "spec", "scopeSelector"))
            continue;
        RW_EACH_KEY (key, RW_AT(quota, "status", "hard")) {
            Line line = read_line(quota, key);
            count_usage(&line, shape, threads);
            if (line.once > MAX(line.left, 0))
                most = 0;
            else if (line.each > 0)
                most = MIN(most, (MIN((MAX(line.left, 0) - line.once) / line.each, RW_MAX_RANKS) +
                                  shape->launcher_has_ranks) *
                                     unit);
            if (most < wanted) {
                *reason =
                    explain_line(quota, key, &line, wanted / unit - shape->launcher_has_ranks);
                return (uint32_t)most;
            }
        }
    }
    return (uint32_t)most;
}
