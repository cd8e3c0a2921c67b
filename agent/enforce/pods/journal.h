/* What cgroups had before the agent changed them. It is saved before each change, in a folder that
 * lasts as long as the cgroups do. */
#pragma once
#include "common/message.h"
#include "rankwise/v1/pins.pb-c.h"

/* CPUs and memory nodes follow the same rules. */
typedef enum {
    RW_MEMS,
    RW_CPUS,
    RW_SET_KINDS
} RwSetKind;

/* NULL stands for a set that has not been changed. */
const char *rw_original_get(const Rw__Original *original, RwSetKind kind);
void rw_original_set(Rw__Original *original, RwSetKind kind, const char *set);

typedef struct RwJournal RwJournal;

/* Starts afresh, with a warning, from a file that cannot be read. */
RwJournal *rw_journal_open(const char *path);
void rw_journal_free(RwJournal *journal);

/* Makes a blank entry if there is none. */
Rw__Original *rw_journal_entry(RwJournal *journal, const char *key);
/* Whether anything is left to give back. */
bool rw_journal_has_changes(const RwJournal *journal);

/* Drops each entry that nobody has asked for in the last `seconds`. */
void rw_journal_sweep(RwJournal *journal, double seconds);
/* Writes only if that would change the file. */
bool rw_journal_save(RwJournal *journal, GError **error);
