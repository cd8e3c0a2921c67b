#include "tools/cli/batch.h"

#include "common/command.h"
#include "common/launcher.h"
#include "tools/cli/commands.h"

Rw__SubmitBatchRequest *rw_batch_new(void)
{
    Rw__SubmitBatchRequest *batch = RW_NEW(submit_batch_request);
    batch->shared = RW_NEW(command);
    rw_cli_add_context(batch->shared);
    rw_take_string(&batch->key, g_uuid_string_random());
    return batch;
}

/* Choosing a launcher runs other programs, which is too slow to do for each of many lines. */
static bool choose_launcher(const Rw__SubmitBatchRequest *batch, Rw__Command *command,
                            GError **error)
{
    RW_EACH_FIELD (Rw__SubmitBatchRequest__Entry, entry, batch, entries) {
        const Rw__Command *earlier = entry->command;
        if (command->launcher != RW__COMMAND__LAUNCHER__AUTO &&
            command->launcher != earlier->launcher)
            continue;
        if (earlier->mpirun.len > 0 && earlier->program.len == command->program.len &&
            memcmp(earlier->program.data, command->program.data, command->program.len) == 0) {
            command->launcher = earlier->launcher;
            command->mpirun = (ProtobufCBinaryData){
                earlier->mpirun.len, g_memdup2(earlier->mpirun.data, earlier->mpirun.len)};
            return true;
        }
    }
    return rw_launcher_choose(command, error);
}

bool rw_batch_add(Rw__SubmitBatchRequest *batch, const Rw__SubmitJobRequest *job, const char *array,
                  const char *label, GError **error)
{
    rw_auto Rw__SubmitBatchRequest__Entry *entry = RW_NEW(submit_batch_request__entry);
    Rw__Command *command = entry->command = rw_message_copy(job->command);
    entry->request = rw_message_copy(job->request);
    rw_set_string(&entry->array, array ?: "");
    rw_set_string(&entry->label, label);

    /* Lent for the checks alone: it is sent once for the whole batch. */
    command->environment = batch->shared->environment;
    command->n_environment = batch->shared->n_environment;
    bool usable = rw_command_check(command, error) && choose_launcher(batch, command, error);
    command->environment = NULL;
    command->n_environment = 0;
    if (usable)
        RW_APPEND(batch, entries, g_steal_pointer(&entry));
    return usable;
}
