#include "agent/power/journal.h"

#include <errno.h>

#include "agent/sensors/sensor.h"
#include "common/file.h"
#include "common/units.h"

typedef struct {
    uint64_t original, present;
    bool wanted;
} Change;

struct RwPowerJournal {
    char *file, *boot;
    GHashTable *changes; /* path -> Change */
};

static void note(RwPowerJournal *journal, const char *path, uint64_t original, uint64_t present)
{
    g_hash_table_insert(journal->changes, g_strdup(path),
                        g_memdup2(&(Change){original, present}, sizeof(Change)));
}

/* It need not outlive a power cut, and neither do the changes. */
static bool save(const RwPowerJournal *journal, GError **error)
{
    if (g_hash_table_size(journal->changes) == 0) {
        unlink(journal->file);
        return true;
    }
    rw_auto Rw__PowerJournal *saved = RW_NEW(power_journal);
    rw_set_string(&saved->boot, journal->boot);
    GHashTableIter each;
    gpointer path, change;
    for (g_hash_table_iter_init(&each, journal->changes);
         g_hash_table_iter_next(&each, &path, &change);) {
        Rw__PowerJournal__Change *entry = RW_NEW(power_journal__change);
        rw_set_string(&entry->path, path);
        entry->original = ((Change *)change)->original;
        RW_APPEND(saved, changes, entry);
    }
    return rw_file_write_message(journal->file, saved, error);
}

static bool put(const char *path, Change *change, uint64_t value, GError **error)
{
    if (value != change->present &&
        !rw_file_poke(path, rw_text("%" G_GUINT64_FORMAT, value).text, error))
        return false;
    change->present = value;
    return true;
}

/* What cannot be undone now stays in the journal, and is tried again. */
static gboolean undo_if_unwanted(gpointer path, gpointer data, gpointer stuck)
{
    Change *change = data;
    if (change->wanted)
        return FALSE;
    if (put(path, change, change->original, NULL) || errno == ENOENT)
        return TRUE;
    *(const char **)stuck = path;
    return FALSE;
}

static bool note_originals(RwPowerJournal *journal, const RwSetting *settings, size_t count,
                           GError **error)
{
    guint before = g_hash_table_size(journal->changes);
    for (const RwSetting *setting = settings; setting < settings + count; setting++) {
        uint64_t original;
        if (rw_power_journal_holds(journal, setting->path))
            continue;
        if (!rw_sensor_number(&original, "%s", setting->path))
            return rw_fail(error, RW_ERROR_FAILED, "cannot read %s", setting->path);
        note(journal, setting->path, original, original);
    }
    return g_hash_table_size(journal->changes) == before || save(journal, error);
}

static bool put_all(RwPowerJournal *journal, const RwSetting *settings, size_t count,
                    GError **error)
{
    for (const RwSetting *setting = settings; setting < settings + count; setting++) {
        Change *change = g_hash_table_lookup(journal->changes, setting->path);
        uint64_t value = setting->at_most ? MIN(setting->value, change->original) : setting->value;
        if (!put(setting->path, change, value, error))
            return false;
    }
    return true;
}

static void mark_unwanted(gpointer path G_GNUC_UNUSED, gpointer change, gpointer data G_GNUC_UNUSED)
{
    ((Change *)change)->wanted = false;
}

bool rw_power_journal_apply(RwPowerJournal *journal, const RwSetting *settings, size_t count,
                            GError **error)
{
    bool applied =
        note_originals(journal, settings, count, error) && put_all(journal, settings, count, error);
    g_hash_table_foreach(journal->changes, mark_unwanted, NULL);
    for (size_t i = 0; applied && i < count; i++)
        ((Change *)g_hash_table_lookup(journal->changes, settings[i].path))->wanted = true;

    const char *stuck = NULL;
    if (g_hash_table_foreach_remove(journal->changes, undo_if_unwanted, &stuck) > 0)
        save(journal, NULL); /* undoing a change twice does no harm */
    return applied &&
           (stuck == NULL || rw_fail(error, RW_ERROR_FAILED, "cannot restore %s", stuck));
}

bool rw_power_journal_holds(const RwPowerJournal *journal, const char *path)
{
    return g_hash_table_contains(journal->changes, path);
}

static void undo_all(RwPowerJournal *journal)
{
    g_autoptr(GError) error = NULL;
    if (!rw_power_journal_apply(journal, NULL, 0, &error))
        g_warning("%s", error->message);
}

RwPowerJournal *rw_power_journal_open(const char *file)
{
    RwPowerJournal *journal = g_new(RwPowerJournal, 1);
    *journal = (RwPowerJournal){
        g_strdup(file),
        rw_sensor_text("%s/proc/sys/kernel/random/boot_id", rw_sensor_root()) ?: g_strdup(""),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
    };
    rw_auto Rw__PowerJournal *left =
        rw_file_read_message(file, &rw__power_journal__descriptor, NULL);
    if (left != NULL && g_str_equal(left->boot, journal->boot)) {
        g_message("restoring the power controls that an earlier agent left changed");
        RW_EACH_FIELD (Rw__PowerJournal__Change, change, left, changes)
            note(journal, change->path, change->original, ~change->original);
    }
    undo_all(journal);
    save(journal, NULL);
    return journal;
}

void rw_power_journal_close(RwPowerJournal *journal)
{
    undo_all(journal);
    g_hash_table_unref(journal->changes);
    g_free(journal->file);
    g_free(journal->boot);
    g_free(journal);
}
