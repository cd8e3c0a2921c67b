/* nodes. */
#include "tools/cli/commands.h"
#include "tools/cli/print.h"

static void add_bandwidth(RwTable *table, const Rw__Readings *readings)
{
    double own = 0, others = 0;
    if (readings == NULL || readings->n_bandwidth == 0) {
        rw_table_add(table, "-");
        return;
    }
    RW_EACH_FIELD (Rw__Readings__Bandwidth, used, readings, bandwidth) {
        own += used->own_gbs;
        others += used->others_gbs;
    }
    rw_table_add(table, "%.1f ours, %.1f others", own, others);
}

static void add_node(RwTable *table, const Rw__Node *node)
{
    const Rw__Sample *sample = node->sample ?: &(Rw__Sample)RW__SAMPLE__INIT;
    double own = 0, others = 0;
    uint64_t available = 0;
    RW_EACH_FIELD (Rw__Sample__Core, core, sample, cores) {
        own += core->own;
        others += core->others;
    }
    RW_EACH_FIELD (Rw__Sample__Memory, memory, sample, memory)
        available += memory->free + memory->cache;

    rw_table_add(table, "%s", node->name);
    rw_table_add(table, "%s", rw_node_state(node->online, node->drained));
    rw_table_add(table, "%u of %u", node->free_cores, node->cores);
    rw_table_add(table, "%u", node->numa_nodes);
    rw_table_add(table, "%zu", node->n_jobs);
    if (node->online && sample->n_cores > 0)
        rw_table_add(table, "%.1f ours, %.1f others", own, others);
    else
        rw_table_add(table, "-");
    rw_table_add(table, "%s of %s", sample->n_memory > 0 ? rw_bytes_text(available).text : "-",
                 rw_bytes_text(node->memory).text);
    add_bandwidth(table, node->online ? sample->readings : NULL);
    const Rw__Power *power = node->online ? sample->power : NULL;
    rw_table_add(table, "%s",
                 power != NULL ? rw_draw_text(power->watts, power->cap_watts).text : "-");
    rw_table_add(table, "%s",
                 node->enforcement != NULL
                     ? rw_enum_name(&rw__enforcement__kind__descriptor, node->enforcement->kind)
                     : "-");
}

static int nodes(char **argv, GError **error)
{
    gboolean json = FALSE;
    const GOptionEntry options[] = {RW_JSON_OPTION(&json), {NULL}};
    if (!rw_cli_parse(&rw_command_nodes, argv, options, error))
        return RW_EXIT_FAILED;
    g_autoptr(RwClient) client = rw_client_open(RW_CLIENT_IF_UP, error);
    rw_auto Rw__NodeList *list = client ? rw_client_list_nodes(client, error) : NULL;
    if (list == NULL)
        return RW_EXIT_FAILED;

    if (json) {
        rw_print_json_array(list->nodes, list->n_nodes);
        return 0;
    }
    RwTable *table = rw_table_new("NODE\tSTATE\tFREE CORES\tNUMA\tJOBS\tBUSY CORES\tFREE "
                                  "MEMORY\tMEMORY GB/S\tPOWER\tPINNED BY");
    RW_EACH_FIELD (Rw__Node, node, list, nodes)
        add_node(table, node);
    rw_table_print(table);
    return 0;
}

const RwCliCommand rw_command_nodes = {
    .name = "nodes",
    .summary = "Show each node's cores, load, memory, bandwidth and power",
    .examples = "  rankwise nodes\n"
                "  rankwise nodes --json     with each core's load and each NUMA node's memory\n",
    .run = nodes,
};
