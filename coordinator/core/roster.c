#include "coordinator/core/roster.h"

typedef struct {
    uint64_t serial;
    RwJob *job; /* NULL in a gap */
} Entry;

struct RwRoster {
    GArray *entries;
    guint gaps;
};

RwRoster *rw_roster_new(void)
{
    return g_memdup2(&(RwRoster){g_array_new(FALSE, FALSE, sizeof(Entry))}, sizeof(RwRoster));
}

void rw_roster_free(RwRoster *roster)
{
    g_array_unref(roster->entries);
    g_free(roster);
}

static Entry *entry_at(const RwRoster *roster, guint index)
{
    return &g_array_index(roster->entries, Entry, index);
}

/* The index of the first entry that is not below the serial. */
static guint place_of(const RwRoster *roster, uint64_t serial)
{
    guint low = 0, high = roster->entries->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (entry_at(roster, middle)->serial < serial)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void rw_roster_add(RwRoster *roster, RwJob *job)
{
    g_array_insert_vals(roster->entries, place_of(roster, job->serial), &(Entry){job->serial, job},
                        1);
}

static void close_gaps(RwRoster *roster)
{
    guint kept = 0;
    for (guint i = 0; i < roster->entries->len; i++)
        if (entry_at(roster, i)->job != NULL)
            *entry_at(roster, kept++) = *entry_at(roster, i);
    g_array_set_size(roster->entries, kept);
    roster->gaps = 0;
}

void rw_roster_remove(RwRoster *roster, const RwJob *job)
{
    entry_at(roster, place_of(roster, job->serial))->job = NULL;
    if (2 * ++roster->gaps > roster->entries->len)
        close_gaps(roster);
}

GPtrArray *rw_roster_list(const RwRoster *roster)
{
    GPtrArray *jobs = g_ptr_array_sized_new(roster->entries->len - roster->gaps);
    for (guint i = 0; i < roster->entries->len; i++)
        if (entry_at(roster, i)->job != NULL)
            g_ptr_array_add(jobs, entry_at(roster, i)->job);
    return jobs;
}
