/* How jobs come to run once the core has placed them: all that differs between one machine and a
 * cluster. An implementation starts with this struct. */
#pragma once
#include "coordinator/engine/engine.h"

typedef struct RwRunner RwRunner;

struct RwRunner {
    /* Checks and completes a submission that came through the API. */
    bool (*prepare)(RwRunner *runner, Rw__SubmitJobRequest *submission, GError **error);

    /* Adds what the agent needs to carry out a task. The task borrows all that it points to. */
    void (*fill_task)(RwRunner *runner, const RwJob *job, Rw__Task *task);

    /* An agent reported on one of the job's tasks. Reports repeat. */
    void (*task_reported)(RwRunner *runner, RwJob *job, const RwNode *node,
                          const Rw__TaskStatus *status);

    /* With neither a chunk nor an error, ask again after the engine's next turn. */
    Rw__LogChunk *(*read_log)(RwRunner *runner, const Rw__Job *job, uint64_t offset,
                              GError **error);

    void (*free)(RwRunner *runner);

    /* The rest is optional. */
    void (*node_joined)(RwRunner *runner, RwNode *node);
    void (*fill_assignment)(RwRunner *runner, const RwNode *node, Rw__Assignment *assignment);
    /* Asked of an offline node without jobs. If it has left for good, it is then freed. */
    bool (*let_node_go)(RwRunner *runner, const RwNode *node);
    uint64_t epoch;     /* in place of the store's */
    uint64_t log_limit; /* as in Task, where the runner keeps logs */
};

static inline void rw_runner_free(RwRunner *runner)
{
    runner->free(runner);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwRunner, rw_runner_free)

/* For one machine, whose agent executes the command. Expects to be in the state directory. */
RwRunner *rw_local_runner_new(RwEngine *engine);
