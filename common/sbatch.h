/* What the #SBATCH lines of a job script ask for. No I/O. */
#pragma once
#include "common/message.h"

enum {
    RW_MAX_SCRIPT_BYTES = 1 << 20
};

/* A number that the script does not give is 0. */
typedef struct {
    Rw__Script *script;   /* its text has no byte order mark, and Unix line ends */
    Rw__Request *request; /* the options that need no translation */
    uint32_t nodes, tasks, tasks_per_node;
    uint64_t memory_per_node, memory_per_cpu;
    char *directory;
    bool has_directives; /* of any scheduler, honoured or not */
    GPtrArray *notes;    /* of all that is not honoured, such as "line 7: ..." */
} RwSbatch;

/* Fails on a line that sbatch would refuse. script->slurm is set if the text speaks of Slurm. */
bool rw_sbatch_parse(RwSbatch *sbatch, const char *bytes, size_t size, GError **error);
void rw_sbatch_clear(RwSbatch *sbatch);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RwSbatch, rw_sbatch_clear)

/* Fills in what `request` leaves open. */
void rw_sbatch_apply(const RwSbatch *sbatch, Rw__Request *request);

/* For the parser: takes "--NAME[=VALUE]" or "-X[VALUE]", and its value if that is the next word.
 * Returns the words that are left, or NULL. `unknown` is set if the option is not honoured. */
char **rw_sbatch_take_option(RwSbatch *sbatch, char **words, bool *unknown, GError **error);
