/* Job arrays, written as for Slurm: "1-500", "1,4,7", "0-90:10", and "%20" for 20 at a time. */
#pragma once
#include "common/message.h"

enum {
    RW_MAX_BATCH_JOBS = 10000 /* in one submission */
};

/* A member's index is in this variable, and stands for this word in its arguments. */
#define RW_ARRAY_VARIABLE "RANKWISE_ARRAY_INDEX"
#define RW_ARRAY_WORD "{index}"

/* A job that runs another again has this key, followed by the other's ID. */
#define RW_RERUN_KEY "rerun-of:"

/* The indexes, as uint32_t in rising order. Sets *limit only if the text gives one. */
GArray *rw_array_parse(const char *text, uint32_t *limit, GError **error);

/* Turns a copy of an array's request and command, which may be NULL, into one member's. */
void rw_array_make_member(Rw__Request *request, Rw__Command *command, uint32_t index);

static inline bool rw_array_is_member(const Rw__Request *request)
{
    return request->has_array_index_case == RW__REQUEST__HAS_ARRAY_INDEX_ARRAY_INDEX;
}
