/* Job files: a job on each line, written as it would follow `rankwise submit` in a shell. */
#pragma once
#include "common/base.h"

/* Takes one line's words. `label` is such as "jobs.txt: line 7". */
typedef bool (*RwJobLineFunc)(char **words, const char *label, void *data, GError **error);

/* "-" is standard input. An error names the line, and a file with no job is one. */
bool rw_job_file_read(const char *path, RwJobLineFunc take, void *data, GError **error);
