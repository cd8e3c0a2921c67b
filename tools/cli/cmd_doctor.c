/* doctor: what each node measures, what is missing, what that costs, and how to get it. */
#include <stdio.h>

#include "common/error.h"
#include "common/file.h"
#include "common/units.h"
#include "tools/cli/commands.h"
#include "tools/cli/print.h"

enum {
    NAMES_SHOWN = 4
};

/* By SensorStatus.measures. */
static const struct {
    const char *measures, *cost;
} COSTS[] = {
    {"memory bandwidth", "a job's appetite is learned from its run times, which takes several "
                         "runs, and other programs' memory traffic goes unseen"},
    {"power", "jobs' energy is unknown, energy mode does nothing, and a budget goes by guesses"},
    {"frequency", "throttling does not show; jobs are placed as well without it"},
    {"pressure", "waits for a CPU or for memory do not show; jobs are placed as well without it"},
    {"core speed and peak bandwidth", "this node's cores and memory count as ordinary ones"},
    {"latency between nodes", "only labels tell zones apart, and all zones seem equally far"},
};

static const Rw__SensorStatus *find_present(const Rw__Survey *survey, const char *measures)
{
    RW_EACH_FIELD (Rw__SensorStatus, sensor, survey, sensors)
        if (sensor->present && g_str_equal(sensor->measures, measures))
            return sensor;
    return NULL;
}

static const char *cost_of(const Rw__Survey *survey, const char *measures)
{
    for (size_t i = 0; i < G_N_ELEMENTS(COSTS); i++)
        if (g_str_equal(COSTS[i].measures, measures) && find_present(survey, measures) == NULL)
            return COSTS[i].cost;
    return "";
}

static bool is_needless(const Rw__SensorStatus *sensor)
{
    return g_str_has_prefix(sensor->reason, "not needed");
}

/* The first sensor of those that measure one thing, unless it is measured or need not be. */
static bool opens_gap(const Rw__Survey *survey, size_t i)
{
    const Rw__SensorStatus *sensor = survey->sensors[i];
    return (i == 0 || !g_str_equal(survey->sensors[i - 1]->measures, sensor->measures)) &&
           find_present(survey, sensor->measures) == NULL && !is_needless(sensor);
}

static json_t *gaps_as_json(const Rw__Survey *survey)
{
    json_t *gaps = json_array();
    for (size_t i = 0; i < survey->n_sensors; i++) {
        const char *measures = survey->sensors[i]->measures;
        if (opens_gap(survey, i))
            json_array_append_new(gaps, json_pack("{ss ss}", "measures", measures, "cost",
                                                  cost_of(survey, measures)));
    }
    return gaps;
}

static json_t *node_as_json(const Rw__Node *node)
{
    g_autoptr(json_t) whole = rw_json_from_message(node);
    g_autoptr(json_t) survey = rw_json_from_message(node->survey);
    json_t *json =
        json_pack("{ss ss sb sO sO? sO? so}", "name", node->name, "zone", node->zone, "online",
                  node->online, "enforcement", json_object_get(whole, "enforcement"), "readings",
                  json_object_get(json_object_get(whole, "sample"), "readings"), "power",
                  json_object_get(json_object_get(whole, "sample"), "power"), "missing",
                  gaps_as_json(node->survey));
    json_object_update(json, survey);
    return json;
}

static void add_hardware(RwTable *facts, const Rw__Node *node)
{
    const Rw__Hardware *hardware = node->survey->hardware;
    if (hardware == NULL)
        return;
    rw_table_add_fact(facts, "  Processor", "%s%s%u core%s of %u thread%s, %u NUMA node%s",
                      hardware->model, *hardware->model ? ": " : "", node->cores,
                      rw_plural(node->cores), hardware->threads_per_core,
                      rw_plural(hardware->threads_per_core), node->numa_nodes,
                      rw_plural(node->numa_nodes));
    g_autoptr(GString) caches = g_string_new(NULL);
    RW_EACH_FIELD (Rw__Hardware__Cache, cache, hardware, caches)
        g_string_append_printf(caches, "%sL%u %u x %s", caches->len ? ", " : "", cache->level,
                               cache->count, rw_bytes_text(cache->bytes).text);
    rw_table_add_fact(facts, "  Caches", "%s", caches->str);
    for (size_t i = 0; hardware->n_core_kinds > 1 && i < hardware->n_core_kinds; i++) {
        const Rw__Hardware__CoreKind *kind = hardware->core_kinds[i];
        g_autofree char *speed = g_strdup_printf(", up to %u MHz", kind->max_mhz);
        rw_table_add_fact(facts, "  Kind of core", "%u x %s%s, on CPUs %s", kind->cores,
                          *kind->name ? kind->name : "core", kind->max_mhz ? speed : "",
                          kind->cpus);
    }
}

static void add_calibration(RwTable *facts, const Rw__Calibration *calibration)
{
    if (calibration == NULL)
        return;
    RW_EACH_FIELD (Rw__Calibration__Speed, speed, calibration, speeds)
        rw_table_add_fact(facts, "  Core speed", "%.1f GFLOP/s (scalar) on CPUs %s", speed->gflops,
                          speed->cpus);
    RW_EACH_FIELD (Rw__Calibration__Curve, curve, calibration, curves) {
        g_autoptr(GString) points = g_string_new(NULL);
        RW_EACH_FIELD (Rw__Calibration__Point, point, curve, points)
            g_string_append_printf(points,
                                   points->len ? ", %.0f with %u" : "%.0f GB/s with %u core",
                                   point->gbs, point->cores);
        rw_table_add_fact(facts, "  Peak bandwidth", "NUMA node %u: %s", curve->numa_node,
                          points->str);
    }
}

static void add_pinning(RwTable *facts, const Rw__Enforcement *enforcement)
{
    if (enforcement == NULL)
        return;
    rw_table_add_fact(facts, "  Pinned by", "%s",
                      rw_enum_name(&rw__enforcement__kind__descriptor, enforcement->kind));
    if (enforcement->kind != RW__ENFORCEMENT__KIND__AFFINITY)
        return;
    rw_table_add_fact(facts, "    because", "%s", enforcement->reason);
    rw_table_add_fact(facts, "    so", "a program that binds itself can leave its cores");
    rw_table_add_fact(facts, "    to fix", "%s",
                      g_getenv(RW_RELAY_VARIABLE) != NULL
                          ? "let the agent's pod write the node's cpuset cgroups"
                          : "give `rankwise up --cgroup` a delegated cpuset cgroup");
}

static const Rw__Power *power_of(const Rw__Node *node)
{
    return node->sample != NULL ? node->sample->power : NULL;
}

/* Only an agent that runs knows these, and it always has a peak. */
static const char *controls_of(const Rw__Power *power)
{
    if (power == NULL || power->peak_watts == 0)
        return "";
    if (power->can_cap)
        return power->can_set_frequency ? "package caps, and frequency" : "package caps";
    return power->can_set_frequency ? "frequency" : "none";
}

static void add_controls(RwTable *facts, const Rw__Power *power)
{
    rw_table_add_fact(facts, "  Power controls", "%s", controls_of(power));
    if (*controls_of(power) == '\0' || power->can_cap)
        return;
    rw_table_add_fact(facts, "    so", "a budget can only keep jobs from starting%s",
                      power->can_set_frequency ? "" : ", and energy mode does nothing");
    rw_table_add_fact(facts, "    to fix",
                      "on Intel, run the agent as root on whole packages; in the chart, set "
                      "power.control");
}

static void add_sensors(RwTable *facts, const Rw__Survey *survey)
{
    RW_EACH_FIELD (Rw__SensorStatus, sensor, survey, sensors)
        if (sensor->present)
            rw_table_add_fact(facts, "  Measured", "%s, by %s", sensor->measures, sensor->name);
    for (size_t i = 0; i < survey->n_sensors; i++) {
        const Rw__SensorStatus *sensor = survey->sensors[i];
        if (opens_gap(survey, i)) {
            rw_table_add_fact(facts, "  Missing", "%s", sensor->measures);
            rw_table_add_fact(facts, "    so", "%s", cost_of(survey, sensor->measures));
        }
        if (sensor->present || is_needless(sensor))
            continue;
        g_autofree char *name = g_strconcat(
            find_present(survey, sensor->measures) ? "  Without " : "    ", sensor->name, NULL);
        rw_table_add_fact(facts, name, "%s", sensor->reason);
        rw_table_add_fact(facts, "      to fix", "%s", sensor->remedy);
    }
}

/* What differs from node to node and from moment to moment. */
static void add_readings(RwTable *facts, const Rw__Node *node)
{
    const Rw__Readings *readings = node->sample != NULL ? node->sample->readings : NULL;
    if (readings == NULL)
        return;
    RW_EACH_FIELD (Rw__Readings__Bandwidth, used, readings, bandwidth)
        rw_table_add_fact(facts, "  Bandwidth", "NUMA node %u: %.1f GB/s ours, %.1f others",
                          used->numa_node, used->own_gbs, used->others_gbs);
    RW_EACH_FIELD (Rw__Readings__JobBandwidth, job, readings, jobs)
        rw_table_add_fact(facts, "  Bandwidth", "job %s: %.1f GB/s", job->job, job->gbs);
    const Rw__Power *power = power_of(node);
    for (size_t i = 0; power != NULL && i < power->n_packages; i++) {
        const Rw__Power__Package *package = power->packages[i];
        rw_table_add_fact(
            facts, "  Power", "CPUs %s: %.0f W%s%s", package->cpus, package->watts,
            package->has_cap_watts_case ? rw_text(", capped at %.0f W", package->cap_watts).text
                                        : "",
            package->has_memory_watts_case ? rw_text(", memory %.0f W", package->memory_watts).text
                                           : "");
    }
    if (readings->has_frequency_case)
        rw_table_add_fact(facts, "  Frequency", "%.0f MHz", readings->frequency_mhz);
    if (readings->has_cpu_pressure_case)
        rw_table_add_fact(facts, "  Pressure", "CPU %.0f%%, memory %.0f%%",
                          100 * readings->cpu_pressure, 100 * readings->memory_pressure);
    RW_EACH_FIELD (Rw__Latency, latency, node->survey, latencies)
        rw_table_add_fact(facts, "  Round trip", "%.2f ms to %s",
                          1000 * latency->round_trip_seconds, latency->node);
}

static void print_group(const GPtrArray *nodes)
{
    const Rw__Node *first = nodes->pdata[0];
    g_autoptr(GString) names = g_string_new(NULL);
    RW_EACH_OF (Rw__Node, node, nodes->pdata, MIN(nodes->len, NAMES_SHOWN))
        g_string_append_printf(names, "%s%s", names->len ? ", " : "", node->name);
    if (nodes->len > NAMES_SHOWN)
        g_string_append_printf(names, " and %u more", nodes->len - NAMES_SHOWN);

    RwTable *facts = rw_table_new(NULL);
    rw_table_add_fact(facts, nodes->len > 1 ? "Nodes" : "Node", "%s%s", names->str,
                      first->online ? "" : " (offline)");
    rw_table_add_fact(facts, "  Zone", "%s", first->zone);
    add_hardware(facts, first);
    add_calibration(facts, first->survey->calibration);
    if (nodes->len == 1)
        add_readings(facts, first);
    add_pinning(facts, first->enforcement);
    add_controls(facts, power_of(first));
    add_sensors(facts, first->survey);
    rw_table_print(facts);
}

static char *diagnosis_of(const Rw__Node *node)
{
    GString *key = g_string_new(node->survey->hardware ? node->survey->hardware->kind : "");
    g_string_append_printf(key, " %s %d %d %u", node->zone, node->online,
                           node->enforcement ? (int)node->enforcement->kind : -1, node->cores);
    g_string_append(key, controls_of(power_of(node)));
    RW_EACH_FIELD (Rw__SensorStatus, sensor, node->survey, sensors)
        g_string_append_printf(key, "\n%s", sensor->reason);
    return g_string_free(key, FALSE);
}

/* Nodes with the same diagnosis are shown once. */
static void print_nodes(const GPtrArray *nodes)
{
    g_autoptr(GHashTable) by_key = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) groups = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    RW_EACH (Rw__Node, node, nodes) {
        char *key = diagnosis_of(node);
        GPtrArray *group = g_hash_table_lookup(by_key, key) ?: g_ptr_array_new();
        if (g_hash_table_insert(by_key, key, group))
            g_ptr_array_add(groups, group);
        g_ptr_array_add(group, node);
    }
    RW_EACH (GPtrArray, group, groups) {
        if (group != groups->pdata[0])
            putchar('\n');
        print_group(group);
    }
}

static Rw__NodeList *survey_this_machine(GError **error)
{
    g_autofree char *agent = rw_sibling_program("rankwise-agent");
    g_autofree char *out = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char *[]){agent, "--survey", NULL}, NULL, G_SPAWN_DEFAULT, NULL, NULL,
                      &out, NULL, &status, error) ||
        !g_spawn_check_wait_status(status, error))
        return NULL;
    g_autoptr(json_t) json = json_pack("{s[o?]}", "nodes", json_loads(out, 0, NULL));
    return rw_json_to_message(&rw__node_list__descriptor, json, error);
}

static Rw__NodeList *list_nodes(GError **error)
{
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_IF_UP, error);
    if (client != NULL)
        return rw_client_list_nodes(client, error);
    if ((*error)->code != RW_ERROR_NOT_FOUND)
        return NULL;
    g_clear_error(error);
    rw_say("rankwise is not up, so this is what an agent would find on this machine");
    return survey_this_machine(error);
}

static bool is_named(const Rw__Node *node, char **names)
{
    return *names == NULL || g_strv_contains((const char *const *)names, node->name);
}

static bool check_names(const GPtrArray *nodes, char **names, GError **error)
{
    for (; *names != NULL; names++) {
        bool found = false;
        RW_EACH (Rw__Node, node, nodes)
            found |= g_str_equal(node->name, *names);
        if (!found)
            return rw_fail(error, RW_ERROR_NOT_FOUND, "there is no node %s", *names);
    }
    return true;
}

static int check_hardware(bool is_alone, GError **error)
{
    g_autofree char *agent = rw_sibling_program("rankwise-agent");
    if (!is_alone)
        return rw_fail_usage(error,
                             "--hardware checks this machine, and takes neither nodes nor --json");
    execv(agent, (char *[]){agent, "--check-hardware", NULL});
    rw_set_errno_error(error, "cannot run %s", agent);
    return RW_EXIT_FAILED;
}

static int doctor(char **argv, GError **error)
{
    gboolean json = FALSE, hardware = FALSE;
    const GOptionEntry options[] = {
        {"hardware", 0, 0, G_OPTION_ARG_NONE, &hardware,
         "Load this idle machine, try its counters and power controls, and restore them"},
        RW_JSON_OPTION(&json),
        {NULL},
    };
    char **names = rw_cli_parse(&rw_command_doctor, argv, options, error);
    if (names != NULL && hardware)
        return check_hardware(*names == NULL && !json, error);
    rw_auto Rw__NodeList *list = names != NULL ? list_nodes(error) : NULL;
    if (list == NULL)
        return RW_EXIT_FAILED;
    g_autoptr(GPtrArray) nodes = g_ptr_array_new();
    RW_EACH_FIELD (Rw__Node, node, list, nodes) {
        node->survey = node->survey ?: RW_NEW(survey);
        if (is_named(node, names))
            g_ptr_array_add(nodes, node);
    }
    if (!check_names(nodes, names, error))
        return RW_EXIT_FAILED;
    if (!json) {
        print_nodes(nodes);
        return 0;
    }
    json_t *array = json_array();
    RW_EACH (Rw__Node, node, nodes)
        json_array_append_new(array, node_as_json(node));
    rw_print_json(array);
    return 0;
}

const RwCliCommand rw_command_doctor = {
    .name = "doctor",
    .operands = "[NODE...]",
    .summary = "Show what each node measures, what is missing, and how to get it",
    .examples = "  rankwise doctor             nodes that are alike are shown together\n"
                "  rankwise doctor node7       with its readings at this moment\n"
                "  rankwise doctor --hardware  as root, before rankwise is up\n",
    .most_operands = G_MAXINT,
    .run = doctor,
};
