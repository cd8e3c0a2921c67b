/* What each format of workload file provides, and what their readers share. */
#pragma once
#include "tools/simulate/lines.h"
#include "tools/simulate/workload.h"

typedef struct {
    RwWorkload *workload;
    GHashTable *seen; /* ID -> 1 + the index of its latest job */
    void *state;      /* the format's own, for g_free */
} RwReader;

typedef struct {
    const char *name;
    bool has_curves;
    bool (*recognises)(const char *first_line);
    bool (*read_line)(RwReader *reader, char *line, GError **error);
} RwFormat;

extern const RwFormat rw_format_jsonl, rw_format_sacct, rw_format_swf;

/* Copies the job's strings, which may be NULL, unless it is a job to leave out. */
void rw_reader_add(RwReader *reader, RwWork work);
/* Likewise for a job that a log shows at one size. */
void rw_reader_add_logged(RwReader *reader, RwWork work, double cores);

static inline bool rw_reader_leave_out(RwReader *reader, RwLeftOut why)
{
    reader->workload->left_out[why]++;
    return true;
}
