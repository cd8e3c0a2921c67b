#include "tools/cli/batch.h"

#include "common/command.h"
#include "common/image.h"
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

static bool same_bytes(ProtobufCBinaryData one, ProtobufCBinaryData other)
{
    return one.len == other.len && memcmp(one.data, other.data, one.len) == 0;
}

/* In an image, the program has not been looked for yet. */
static bool same_program(const Rw__Command *command, const Rw__Command *earlier)
{
    if (command->image == NULL || earlier->image == NULL)
        return command->image == earlier->image && same_bytes(command->program, earlier->program);
    return same_bytes(command->image->path, earlier->image->path) &&
           same_bytes(command->arguments[0], earlier->arguments[0]);
}

/* Choosing a launcher runs other programs, which is too slow to do for each of many lines. */
static bool choose_launcher(const Rw__SubmitBatchRequest *batch, Rw__Command *command,
                            GError **error)
{
    RW_EACH_FIELD (Rw__SubmitBatchRequest__Entry, entry, batch, entries) {
        const Rw__Command *earlier = entry->command;
        bool suits = command->launcher == RW__COMMAND__LAUNCHER__AUTO
                         ? earlier->mpirun.len > 0
                         : command->launcher == earlier->launcher;
        if (suits && same_program(command, earlier)) {
            rw_image_adopt_choice(command, earlier);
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
