#include "tools/cli/host_files.h"

/* How many ranks from `first` on are on its node. */
static size_t run_length(const Rw__Plan *plan, size_t first)
{
    size_t end = first;
    while (end < plan->n_placement &&
           g_str_equal(plan->placement[end]->node, plan->placement[first]->node))
        end++;
    return end - first;
}

static bool keeps_nodes_together(const Rw__Plan *plan)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (size_t rank = 0; rank < plan->n_placement; rank += run_length(plan, rank))
        if (!g_hash_table_add(seen, plan->placement[rank]->node))
            return false;
    return true;
}

char *rw_plan_to_host_file(const Rw__Plan *plan)
{
    bool together = keeps_nodes_together(plan);
    GString *text = g_string_new(NULL);
    g_string_printf(text, "# mpirun -n %u --hostfile FILE%s PROGRAM\n", plan->ranks,
                    together ? "" : " --map-by seq");
    for (size_t rank = 0; rank < plan->n_placement; rank += together ? run_length(plan, rank) : 1) {
        g_string_append(text, plan->placement[rank]->node);
        if (together)
            g_string_append_printf(text, " slots=%zu", run_length(plan, rank));
        g_string_append_c(text, '\n');
    }
    return g_string_free(text, FALSE);
}

char *rw_plan_to_rank_file(const Rw__Plan *plan)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "# mpirun -n %u --rankfile FILE PROGRAM\n", plan->ranks);
    g_string_append(text, "# Open MPI 5 spells that --map-by rankfile:file=FILE\n");
    RW_EACH_FIELD (Rw__Binding, binding, plan, placement)
        g_string_append_printf(text, "rank %u=%s slot=%s\n", binding->rank, binding->node,
                               binding->cores);
    return g_string_free(text, FALSE);
}
