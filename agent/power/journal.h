/* Writes the kernel's power controls, each only after its old value is on disk. */
#pragma once
#include "common/message.h"

typedef struct {
    char *path;
    uint64_t value;
    bool at_most; /* a lower value that was there before stays */
} RwSetting;

typedef struct RwPowerJournal RwPowerJournal;

/* Undoes at once what an earlier process has left in `file`. */
RwPowerJournal *rw_power_journal_open(const char *file);
/* Undoes every change. */
void rw_power_journal_close(RwPowerJournal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwPowerJournal, rw_power_journal_close)

/* Makes these the only changes in force. If one cannot be made, all are undone. */
bool rw_power_journal_apply(RwPowerJournal *journal, const RwSetting *settings, size_t count,
                            GError **error);
/* Whether the control has a value of ours. */
bool rw_power_journal_holds(const RwPowerJournal *journal, const char *path);
