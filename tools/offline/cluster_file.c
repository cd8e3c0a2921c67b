#include "tools/offline/cluster_file.h"

#include "common/error.h"
#include "common/file.h"
#include "common/units.h"
#include "tools/cli/print.h"
#include "tools/offline/yaml_reader.h"

enum {
    MAX_NODES = 100000
};
static const double LEAST_AMOUNT = 0.001, MOST_AMOUNT = 1e6;

typedef struct {
    RwYaml yaml;
    RwCluster *cluster;
    GHashTable *machines; /* the text of a topology -> RwMachine */
    GHashTable *zones;    /* a set of interned names */
} Reader;

/* One entry under `nodes`. What it states reaches the core as an agent's measurements would. */
typedef struct {
    const char *name, *zone, *network_switch;
    uint32_t count; /* 0 for a single node that is not numbered */
    RwMachine *machine;
    RwCpuSet *busy;
    Rw__Survey *survey;
    Rw__Sample *sample;
} Entry;

static void entry_clear(Entry *entry)
{
    hwloc_bitmap_free(entry->busy);
    rw_message_free(entry->survey);
    rw_message_free(entry->sample);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Entry, entry_clear)

/* It goes into host files, where these would end it. */
static bool read_name(Reader *reader, Entry *entry, const yaml_node_t *value, GError **error)
{
    entry->name = rw_yaml_text(&reader->yaml, value, error);
    return entry->name != NULL &&
           (g_regex_match_simple("^[^\\s\\pC=#]+\\z", entry->name, 0, 0) ||
            rw_fail(error, RW_ERROR_INVALID, "'%s' is not a host name", entry->name));
}

static bool read_count(Reader *reader, Entry *entry, const yaml_node_t *value, GError **error)
{
    const char *text = rw_yaml_text(&reader->yaml, value, error);
    return text != NULL && rw_parse_count(text, MAX_NODES, &entry->count, error) &&
           (reader->cluster->nodes->len + entry->count <= MAX_NODES ||
            rw_fail(error, RW_ERROR_INVALID, "over %d nodes in all", MAX_NODES));
}

static RwTopology *load_topology(const Reader *reader, const char *text, GError **error)
{
    g_autofree char *file = g_canonicalize_filename(reader->yaml.path, NULL);
    g_autofree char *folder = g_path_get_dirname(file);
    g_autofree char *path = g_canonicalize_filename(text, folder);
    if (!g_str_has_suffix(text, ".xml") && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return rw_topology_from_synthetic(text, error);
    g_autofree char *xml = rw_file_read(path, NULL, error);
    return xml != NULL ? rw_topology_from_xml(xml, error) : NULL;
}

static bool read_topology(Reader *reader, Entry *entry, const yaml_node_t *value, GError **error)
{
    const char *text = rw_yaml_text(&reader->yaml, value, error);
    if (text == NULL)
        return false;
    entry->machine = g_hash_table_lookup(reader->machines, text);
    RwTopology *topology = entry->machine == NULL ? load_topology(reader, text, error) : NULL;
    if (topology != NULL)
        g_hash_table_insert(reader->machines, (gpointer)text,
                            entry->machine = rw_machine_new(topology));
    return entry->machine != NULL;
}

static bool read_label(Reader *reader, const yaml_node_t *value, const char **label, GError **error)
{
    const char *text = rw_yaml_text(&reader->yaml, value, error);
    *label = text != NULL && *text != '\0' ? g_intern_string(text) : NULL;
    return text != NULL;
}

static bool read_zone(Reader *reader, Entry *entry, const yaml_node_t *value, GError **error)
{
    return read_label(reader, value, &entry->zone, error);
}

static bool read_switch(Reader *reader, Entry *entry, const yaml_node_t *value, GError **error)
{
    return read_label(reader, value, &entry->network_switch, error);
}

static bool read_speed(Reader *reader, Entry *entry, const yaml_node_t *value, GError **error)
{
    double speed;
    if (!rw_yaml_number(&reader->yaml, value, LEAST_AMOUNT, MOST_AMOUNT, &speed, error))
        return false;
    entry->survey->calibration->speeds[0]->gflops = (float)speed;
    return true;
}

static bool add_busy(Entry *entry, const char *text, GError **error)
{
    g_autoptr(GRegex) padding = g_regex_new("\\s*([,-])\\s*", 0, 0, NULL);
    g_autofree char *list = g_regex_replace(padding, text, -1, 0, "\\1", 0, NULL);
    g_autoptr(RwCpuSet) cpus = rw_cpuset_parse(g_strstrip(list), error);
    if (cpus == NULL)
        return false;
    hwloc_bitmap_or(entry->busy, entry->busy, cpus);
    /* A range may well span CPUs that are offline. */
    int last = hwloc_bitmap_last(hwloc_topology_get_complete_cpuset(entry->machine->topology));
    return hwloc_bitmap_last(cpus) <= last ||
           rw_fail(error, RW_ERROR_INVALID, "there is no CPU %d; the topology's last is %d",
                   hwloc_bitmap_last(cpus), last);
}

static bool read_busy(Reader *reader, Entry *entry, const yaml_node_t *value, GError **error)
{
    for (size_t i = 0; i < rw_yaml_length(value); i++) {
        const char *text =
            rw_yaml_text(&reader->yaml, rw_yaml_item(&reader->yaml, value, i), error);
        if (text == NULL || !add_busy(entry, text, error))
            return false;
    }
    return true;
}

/* The NUMA nodes that a list of this length is about: all, or only those nearest to cores. */
static RwCpuSet *listed_numa_nodes(const RwMachine *machine, size_t length)
{
    RwCpuSet *mems = hwloc_bitmap_dup(hwloc_topology_get_topology_nodeset(machine->topology));
    if (length == machine->n_domains && (int)length != hwloc_bitmap_weight(mems)) {
        hwloc_bitmap_zero(mems);
        for (uint32_t i = 0; i < machine->n_domains; i++)
            hwloc_bitmap_set(mems, hwloc_bitmap_first(machine->domains[i].mems));
    }
    return mems;
}

/* One number for all NUMA nodes, or a list with one for each. */
static bool read_by_numa_node(Reader *reader, Entry *entry, const yaml_node_t *value, double least,
                              void (*take)(Entry *, uint32_t numa_node, float gbs), GError **error)
{
    size_t length = rw_yaml_length(value), index = 0;
    g_autoptr(RwCpuSet) mems = listed_numa_nodes(entry->machine, length);
    int count = hwloc_bitmap_weight(mems);
    if (value->type == YAML_SEQUENCE_NODE && (int)length != count)
        return rw_fail(error, RW_ERROR_INVALID, "%zu number%s for %d NUMA node%s", length,
                       rw_plural(length), count, rw_plural(count));
    RW_EACH_BIT (numa_node, mems) {
        double gbs;
        if (!rw_yaml_number(&reader->yaml, rw_yaml_item(&reader->yaml, value, index++), least,
                            MOST_AMOUNT, &gbs, error))
            return false;
        take(entry, numa_node, (float)gbs);
    }
    return true;
}

static void take_bandwidth(Entry *entry, uint32_t numa_node, float gbs)
{
    Rw__Calibration__Curve *curve = RW_NEW(calibration__curve);
    curve->numa_node = numa_node;
    RW_APPEND(curve, points, RW_NEW(calibration__point));
    curve->points[0]->gbs = gbs;
    RW_APPEND(entry->survey->calibration, curves, curve);
}

static void take_used(Entry *entry, uint32_t numa_node, float gbs)
{
    Rw__Readings__Bandwidth *reading = RW_NEW(readings__bandwidth);
    reading->numa_node = numa_node;
    reading->others_gbs = gbs;
    RW_APPEND(entry->sample->readings, bandwidth, reading);
}

static bool read_bandwidth(Reader *reader, Entry *entry, const yaml_node_t *value, GError **error)
{
    return read_by_numa_node(reader, entry, value, LEAST_AMOUNT, take_bandwidth, error);
}

static bool read_used(Reader *reader, Entry *entry, const yaml_node_t *value, GError **error)
{
    entry->sample = RW_NEW(sample);
    entry->sample->readings = RW_NEW(readings);
    return read_by_numa_node(reader, entry, value, 0, take_used, error);
}

/* In the order in which they are read: several need the topology. */
static const struct {
    const char *key;
    bool (*read)(Reader *reader, Entry *entry, const yaml_node_t *value, GError **error);
    bool required;
} FIELDS[] = {
    {"name", read_name, true}, {"topology", read_topology, true}, {"count", read_count},
    {"zone", read_zone},       {"switch", read_switch},           {"speed", read_speed},
    {"busy", read_busy},       {"bandwidth_gbs", read_bandwidth}, {"bandwidth_used_gbs", read_used},
};

static bool add_nodes(Reader *reader, const Entry *entry, GError **error)
{
    g_hash_table_add(reader->zones, (gpointer)entry->zone);
    for (uint32_t i = 1; i <= MAX(entry->count, 1); i++) {
        g_autofree char *name =
            entry->count > 0 ? g_strdup_printf("%s%u", entry->name, i) : g_strdup(entry->name);
        if (rw_cluster_find(reader->cluster, name) != NULL)
            return rw_fail(error, RW_ERROR_INVALID, "name: there is already a node '%s'", name);
        RwNode *node = rw_cluster_join(reader->cluster, name, entry->machine, entry->busy);
        node->zone = entry->zone;
        node->network_switch = entry->network_switch;
        node->survey = rw_message_copy(entry->survey);
        node->sample = rw_message_copy(entry->sample);
    }
    return true;
}

static bool read_entry(Reader *reader, const yaml_node_t *map, GError **error)
{
    const char *keys[G_N_ELEMENTS(FIELDS) + 1] = {NULL};
    const yaml_node_t *values[G_N_ELEMENTS(FIELDS)] = {NULL};
    for (size_t i = 0; i < G_N_ELEMENTS(FIELDS); i++)
        keys[i] = FIELDS[i].key;
    if (!rw_yaml_fields(&reader->yaml, map, keys, values, error))
        return map->type != YAML_MAPPING_NODE && rw_fail_within(error, "nodes: ");

    g_auto(Entry) entry = {.busy = rw_cpuset_new(), .survey = RW_NEW(survey)};
    entry.survey->calibration = RW_NEW(calibration);
    RW_APPEND(entry.survey->calibration, speeds, RW_NEW(calibration__speed));
    entry.survey->calibration->speeds[0]->gflops = 1;
    for (size_t i = 0; i < G_N_ELEMENTS(FIELDS); i++) {
        reader->yaml.at = values[i] ?: map;
        if (values[i] == NULL && FIELDS[i].required)
            return rw_fail(error, RW_ERROR_INVALID, "%s: missing", keys[i]);
        if (values[i] != NULL && !FIELDS[i].read(reader, &entry, values[i], error))
            return rw_fail_within(error, "%s: ", keys[i]);
    }
    reader->yaml.at = values[0];
    return add_nodes(reader, &entry, error);
}

/* A table of latencies may cover more zones than the nodes lie in, but a name may be misspelt. */
static void mention_unknown_zone(Reader *reader, const char *zone)
{
    if (g_hash_table_add(reader->zones, (gpointer)zone))
        rw_say("%s: line %zu: latency_ms: no node is in the zone '%s'", reader->yaml.path,
               rw_yaml_line(&reader->yaml), zone);
}

/* Of the two directions, the slower counts. */
static bool read_latency(Reader *reader, const yaml_node_t *triple, GError **error)
{
    if (rw_yaml_length(triple) != 3)
        return rw_fail(error, RW_ERROR_INVALID, "expected a list of [ZONE, ZONE, MILLISECONDS]");
    const char *zones[2];
    double milliseconds;
    for (size_t i = 0; i < 2; i++) {
        const char *text =
            rw_yaml_text(&reader->yaml, rw_yaml_item(&reader->yaml, triple, i), error);
        if (text == NULL)
            return false;
        mention_unknown_zone(reader, zones[i] = g_intern_string(text));
    }
    if (!rw_yaml_number(&reader->yaml, rw_yaml_item(&reader->yaml, triple, 2), 0, MOST_AMOUNT,
                        &milliseconds, error))
        return false;
    RwNetwork *network = reader->cluster->network;
    if (!rw_network_knows(network, zones[0], zones[1]) ||
        milliseconds > rw_network_latency(network, zones[0], zones[1]))
        rw_network_set_latency(network, zones[0], zones[1], milliseconds);
    return true;
}

static bool read_root(Reader *reader, GError **error)
{
    const yaml_node_t *values[2] = {NULL};
    if (!rw_yaml_fields(&reader->yaml, reader->yaml.at,
                        (const char *[]){"nodes", "latency_ms", NULL}, values, error))
        return false;
    const yaml_node_t *nodes = values[0], *latencies = values[1];
    if (nodes == NULL || rw_yaml_length(nodes) == 0)
        return rw_fail(error, RW_ERROR_INVALID, "nodes: none listed");
    for (size_t i = 0; i < rw_yaml_length(nodes); i++)
        if (!read_entry(reader, rw_yaml_item(&reader->yaml, nodes, i), error))
            return false;
    for (size_t i = 0; latencies != NULL && i < rw_yaml_length(latencies); i++)
        if (!read_latency(reader, rw_yaml_item(&reader->yaml, latencies, i), error))
            return rw_fail_within(error, "latency_ms: ");
    return true;
}

bool rw_cluster_file_load(const char *path, RwCluster *cluster, GError **error)
{
    g_autoptr(GHashTable) machines =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)rw_machine_unref);
    g_autoptr(GHashTable) zones = g_hash_table_new(NULL, NULL);
    Reader reader = {.cluster = cluster, .machines = machines, .zones = zones};
    bool loaded = rw_yaml_load(&reader.yaml, path, error) &&
                  (read_root(&reader, error) ||
                   rw_fail_within(error, "%s: line %zu: ", path, rw_yaml_line(&reader.yaml)));
    rw_yaml_clear(&reader.yaml);
    return loaded;
}
