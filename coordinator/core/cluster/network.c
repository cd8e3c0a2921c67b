#include "coordinator/core/cluster/network.h"

/* About that between two zones of one cloud region. */
static const double ASSUMED_MILLISECONDS = 1;

typedef struct {
    const char *low, *high; /* interned, in order of address */
    double milliseconds;
} Link;

struct RwNetwork {
    GHashTable *links; /* a set of Link */
    double farthest;
};

static Link link_between(const char *a, const char *b)
{
    return (uintptr_t)a < (uintptr_t)b ? (Link){a, b} : (Link){b, a};
}

static guint hash_link(gconstpointer data)
{
    const Link *link = data;
    return g_direct_hash(link->low) * 31 + g_direct_hash(link->high);
}

static gboolean same_link(gconstpointer a, gconstpointer b)
{
    const Link *first = a, *second = b;
    return first->low == second->low && first->high == second->high;
}

RwNetwork *rw_network_new(void)
{
    RwNetwork *network = g_new0(RwNetwork, 1);
    network->links = g_hash_table_new_full(hash_link, same_link, g_free, NULL);
    return network;
}

void rw_network_free(RwNetwork *network)
{
    g_hash_table_unref(network->links);
    g_free(network);
}

void rw_network_set_latency(RwNetwork *network, const char *a, const char *b, double milliseconds)
{
    Link link = link_between(g_intern_string(a), g_intern_string(b));
    if (link.low == link.high)
        return;
    link.milliseconds = milliseconds;
    g_hash_table_add(network->links, g_memdup2(&link, sizeof link));
    network->farthest = MAX(network->farthest, milliseconds);
}

static const Link *find(const RwNetwork *network, const char *a, const char *b)
{
    Link wanted = link_between(a, b);
    return g_hash_table_lookup(network->links, &wanted);
}

double rw_network_latency(const RwNetwork *network, const char *a, const char *b)
{
    if (a == b)
        return 0;
    const Link *link = find(network, a, b);
    return link != NULL ? link->milliseconds : MAX(network->farthest, ASSUMED_MILLISECONDS);
}

bool rw_network_knows(const RwNetwork *network, const char *a, const char *b)
{
    return find(network, a, b) != NULL;
}
