#include "common/topology.h"

#include "common/error.h"

static RwTopology *begin(void)
{
    RwTopology *topology = NULL;
    if (hwloc_topology_init(&topology) < 0)
        g_error("cannot initialise hwloc");
    /* MPI picks its network card from the topology that we hand it. */
    hwloc_topology_set_io_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_IMPORTANT);
    return topology;
}

static RwTopology *discover(unsigned long flags, const RwCpuSet *cpus, GError **error)
{
    g_autoptr(RwTopology) topology = begin();
    hwloc_topology_set_flags(topology, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | flags);
    if (hwloc_topology_load(topology) < 0 ||
        (cpus != NULL &&
         (hwloc_topology_allow(topology, NULL, NULL, HWLOC_ALLOW_FLAG_ALL) < 0 ||
          hwloc_topology_restrict(topology, cpus, HWLOC_RESTRICT_FLAG_ADAPT_IO) < 0))) {
        rw_set_errno_error(error, "cannot discover this machine's topology");
        return NULL;
    }
    return g_steal_pointer(&topology);
}

RwTopology *rw_topology_discover(GError **error)
{
    return discover(HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING |
                        HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_MEMBINDING,
                    NULL, error);
}

RwTopology *rw_topology_discover_on(const RwCpuSet *cpus, GError **error)
{
    return discover(HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED, cpus, error);
}

RwTopology *rw_topology_from_xml(const char *xml, GError **error)
{
    g_autoptr(RwTopology) topology = begin();
    if (hwloc_topology_set_xmlbuffer(topology, xml, (int)strlen(xml) + 1) < 0 ||
        hwloc_topology_load(topology) < 0) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID,
                    "not an XML export that hwloc " HWLOC_VERSION " can read");
        return NULL;
    }
    return g_steal_pointer(&topology);
}

/* hwloc makes up 1 GB for each NUMA node of a synthetic machine. */
static void forget_memory(RwTopology *topology)
{
    RW_EACH_NUMA_NODE (numa, topology)
        numa->attr->numanode.local_memory = 0;
}

/* hwloc would build whatever it is told to, however long that takes. */
static bool is_huge(const char *description)
{
    g_autoptr(GRegex) attributes = g_regex_new("\\([^)]*\\)|\\[[^]]*\\]", 0, 0, NULL);
    g_autofree char *bare = g_regex_replace_literal(attributes, description, -1, 0, "", 0, NULL);
    g_auto(GStrv) levels = g_strsplit_set(bare != NULL ? bare : "", " \t", -1);
    double threads = 1;
    for (char **level = levels; *level != NULL; level++) {
        const char *colon = strrchr(*level, ':');
        threads *= MAX(1, g_ascii_strtod(colon != NULL ? colon + 1 : *level, NULL));
    }
    return threads > 8192;
}

RwTopology *rw_topology_from_synthetic(const char *description, GError **error)
{
    if (is_huge(description)) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID, "'%s' has over 8192 hardware threads",
                    description);
        return NULL;
    }
    g_autoptr(RwTopology) topology = begin();
    if (hwloc_topology_set_synthetic(topology, description) < 0 ||
        hwloc_topology_load(topology) < 0) {
        g_set_error(error, RW_ERROR, RW_ERROR_INVALID,
                    "'%s' is not an hwloc description such as 'package:2 numa:1 core:4 pu:2'",
                    description);
        return NULL;
    }
    if (strstr(description, "memory=") == NULL)
        forget_memory(topology);
    return g_steal_pointer(&topology);
}

char *rw_topology_to_xml(RwTopology *topology, const RwCpuSet *cpus)
{
    g_autoptr(RwTopology) part = NULL;
    if (cpus != NULL) {
        if (hwloc_topology_dup(&part, topology) < 0 ||
            hwloc_topology_restrict(part, cpus, HWLOC_RESTRICT_FLAG_ADAPT_IO) < 0)
            return NULL;
        topology = part;
    }
    char *buffer = NULL;
    int size;
    if (hwloc_topology_export_xmlbuffer(topology, &buffer, &size, 0) < 0)
        return NULL;
    char *xml = g_strdup(buffer);
    hwloc_free_xmlbuffer(topology, buffer);
    return xml;
}

int rw_topology_core_depth(RwTopology *topology)
{
    return hwloc_get_type_or_below_depth(topology, HWLOC_OBJ_CORE);
}
