/* Reads what `pcm-memory -csv` writes, a line at a time. The columns differ from one processor and
 * version to the next, so they are found by their two header rows: socket, then name. */
#pragma once
#include "common/base.h"

/* DRAM alone. A MB is 10^6 bytes. */
typedef struct {
    unsigned socket;
    double read_mb_s, write_mb_s;
} RwPcmSocket;

typedef struct RwPcmCsv RwPcmCsv;

RwPcmCsv *rw_pcm_csv_new(void);
void rw_pcm_csv_free(RwPcmCsv *csv);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwPcmCsv, rw_pcm_csv_free)

/* Returns an array of RwPcmSocket, which is empty unless the line is a sample, or NULL on error.
 * After an error, the next line can still be read. */
GArray *rw_pcm_csv_read(RwPcmCsv *csv, const char *line, GError **error);
bool rw_pcm_csv_has_header(const RwPcmCsv *csv);
