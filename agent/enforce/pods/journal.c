#include "agent/enforce/pods/journal.h"

#include "common/error.h"
#include "common/file.h"

struct RwJournal {
    char *path;
    GHashTable *entries; /* key -> Entry */
    GBytes *saved;
};

typedef struct {
    Rw__Original *original;
    gint64 used;
} Entry;

const char *rw_original_get(const Rw__Original *original, RwSetKind kind)
{
    return kind == RW_CPUS ? original->cpus : original->mems;
}

void rw_original_set(Rw__Original *original, RwSetKind kind, const char *set)
{
    char **field = kind == RW_CPUS ? &original->cpus : &original->mems;
    g_free(*field);
    *field = g_strdup(set);
    original->has_cpus_case = original->cpus != NULL ? RW__ORIGINAL__HAS_CPUS_CPUS : 0;
    original->has_mems_case = original->mems != NULL ? RW__ORIGINAL__HAS_MEMS_MEMS : 0;
}

static void free_entry(gpointer data)
{
    g_autofree Entry *entry = data;
    rw_message_free(entry->original);
}

RwJournal *rw_journal_open(const char *path)
{
    RwJournal *journal = g_new(RwJournal, 1);
    *journal = (RwJournal){g_strdup(path),
                           g_hash_table_new_full(g_str_hash, g_str_equal, g_free, free_entry),
                           g_bytes_new(NULL, 0)};
    g_autoptr(GError) error = NULL;
    rw_auto Rw__Journal *kept = rw_file_read_message(path, &rw__journal__descriptor, &error);
    if (kept == NULL) {
        if (rw_error_code(error) != RW_ERROR_NOT_FOUND)
            g_warning("earlier changes to cgroups cannot be undone: %s", error->message);
        return journal;
    }
    RW_EACH_FIELD (Rw__Original, original, kept, originals) {
        Entry entry = {rw_message_copy(original), g_get_monotonic_time()};
        g_hash_table_insert(journal->entries, g_strdup(original->key),
                            g_memdup2(&entry, sizeof entry));
    }
    g_bytes_unref(journal->saved);
    journal->saved = rw_message_pack(kept);
    return journal;
}

void rw_journal_free(RwJournal *journal)
{
    g_free(journal->path);
    g_hash_table_unref(journal->entries);
    g_bytes_unref(journal->saved);
    g_free(journal);
}

Rw__Original *rw_journal_entry(RwJournal *journal, const char *key)
{
    Entry *entry = g_hash_table_lookup(journal->entries, key);
    if (entry == NULL) {
        entry = g_new(Entry, 1);
        entry->original = RW_NEW(original);
        rw_set_string(&entry->original->key, key);
        g_hash_table_insert(journal->entries, g_strdup(key), entry);
    }
    entry->used = g_get_monotonic_time();
    return entry->original;
}

static bool is_changed(const Rw__Original *original)
{
    return original->has_cpus_case || original->has_mems_case || original->quota > 0;
}

static gboolean holds_change(gpointer key G_GNUC_UNUSED, gpointer entry,
                             gpointer data G_GNUC_UNUSED)
{
    return is_changed(((Entry *)entry)->original);
}

bool rw_journal_has_changes(const RwJournal *journal)
{
    return g_hash_table_find(journal->entries, holds_change, NULL) != NULL;
}

static gboolean is_stale(gpointer key G_GNUC_UNUSED, gpointer entry, gpointer limit)
{
    return ((Entry *)entry)->used < *(gint64 *)limit;
}

void rw_journal_sweep(RwJournal *journal, double seconds)
{
    gint64 limit = g_get_monotonic_time() - (gint64)(seconds * G_USEC_PER_SEC);
    g_hash_table_foreach_remove(journal->entries, is_stale, &limit);
}

bool rw_journal_save(RwJournal *journal, GError **error)
{
    g_autoptr(GPtrArray) changed = g_ptr_array_new();
    g_autoptr(GList) entries = g_hash_table_get_values(journal->entries);
    for (GList *item = entries; item != NULL; item = item->next)
        if (is_changed(((Entry *)item->data)->original))
            g_ptr_array_add(changed, ((Entry *)item->data)->original);

    Rw__Journal message = RW__JOURNAL__INIT;
    message.originals = (Rw__Original **)changed->pdata;
    message.n_originals = changed->len;
    g_autoptr(GBytes) packed = rw_message_pack(&message);
    if (g_bytes_equal(packed, journal->saved))
        return true;
    if (!rw_file_write_message(journal->path, &message, error))
        return false;
    g_bytes_unref(journal->saved);
    journal->saved = g_steal_pointer(&packed);
    return true;
}
