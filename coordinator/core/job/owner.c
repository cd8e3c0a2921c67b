#include "coordinator/core/job/owner.h"

#include <math.h>

#include "common/error.h"
#include "common/units.h"

static const double HALF_LIFE_SECONDS = 6 * 3600;

enum {
    MAX_SHARE = 1000000
};

typedef struct {
    RwOwner owner;
    bool has_own_limit;
} Entry;

struct RwOwners {
    GHashTable *entries; /* name -> Entry */
    int64_t max_cores;
};

static void entry_free(gpointer data)
{
    Entry *entry = data;
    g_sequence_free(entry->owner.line);
    g_free(entry->owner.name);
    g_free(entry);
}

RwOwners *rw_owners_new(void)
{
    RwOwners *owners = g_new(RwOwners, 1);
    *owners =
        (RwOwners){g_hash_table_new_full(g_str_hash, g_str_equal, NULL, entry_free), INT64_MAX};
    return owners;
}

void rw_owners_free(RwOwners *owners)
{
    g_hash_table_unref(owners->entries);
    g_free(owners);
}

static Entry *entry_of(RwOwners *owners, const char *name)
{
    Entry *entry = g_hash_table_lookup(owners->entries, name);
    if (entry == NULL) {
        entry = g_new(Entry, 1);
        *entry = (Entry){{g_strdup(name), 1, owners->max_cores, .line = g_sequence_new(NULL)}};
        g_hash_table_insert(owners->entries, entry->owner.name, entry);
    }
    return entry;
}

RwOwner *rw_owners_get(RwOwners *owners, const char *name)
{
    return &entry_of(owners, name)->owner;
}

/* Reads "NAME=NUMBER", or a number alone, for which `entry` becomes NULL. */
static bool parse(RwOwners *owners, const char *setting, uint32_t most, Entry **entry,
                  uint32_t *number, GError **error)
{
    const char *equals = strrchr(setting, '=');
    if (equals == setting)
        return rw_fail(error, RW_ERROR_INVALID, "'%s' has no name before the '='", setting);
    if (!rw_parse_count(equals != NULL ? equals + 1 : setting, most, number, error))
        return false;
    g_autofree char *name = equals != NULL ? g_strndup(setting, equals - setting) : NULL;
    *entry = name != NULL ? entry_of(owners, name) : NULL;
    return true;
}

static void set_default_limit(gpointer name G_GNUC_UNUSED, gpointer value, gpointer data)
{
    Entry *entry = value;
    if (!entry->has_own_limit)
        entry->owner.max_cores = ((RwOwners *)data)->max_cores;
}

static bool set_cores(RwOwners *owners, const char *setting, GError **error)
{
    Entry *entry = NULL;
    uint32_t cores = 0;
    if (!parse(owners, setting, INT32_MAX, &entry, &cores, error))
        return false;
    if (entry != NULL) {
        entry->owner.max_cores = cores;
        entry->has_own_limit = true;
    } else {
        owners->max_cores = cores;
        g_hash_table_foreach(owners->entries, set_default_limit, owners);
    }
    return true;
}

static bool set_share(RwOwners *owners, const char *setting, GError **error)
{
    Entry *entry = NULL;
    uint32_t share = 0;
    if (!parse(owners, setting, MAX_SHARE, &entry, &share, error))
        return false;
    if (entry == NULL)
        return rw_fail(error, RW_ERROR_INVALID, "'%s' names no owner, as alice=2 does", setting);
    entry->owner.share = share;
    return true;
}

static bool set_each(RwOwners *owners, const char *list,
                     bool (*set)(RwOwners *, const char *, GError **), GError **error)
{
    g_auto(GStrv) settings = g_strsplit(list ?: "", ",", -1);
    for (char **setting = settings; *setting != NULL; setting++)
        if (!set(owners, g_strstrip(*setting), error))
            return false;
    return true;
}

bool rw_owners_configure(RwOwners *owners, const char *cores, const char *shares, GError **error)
{
    return (set_each(owners, cores, set_cores, error) ||
            rw_fail_within(error, "--owner-cores: ")) &&
           (set_each(owners, shares, set_share, error) ||
            rw_fail_within(error, "--owner-shares: "));
}

static double decay(double from, double to)
{
    return to > from ? exp2((from - to) / HALF_LIFE_SECONDS) : 1;
}

double rw_owner_usage(const RwOwner *owner, double now)
{
    return owner->usage * decay(owner->usage_time, now);
}

void rw_owner_charge(RwOwner *owner, double core_seconds, double when, double now)
{
    owner->usage = MAX(rw_owner_usage(owner, now) + core_seconds * decay(when, now), 0);
    owner->usage_time = now;
}
