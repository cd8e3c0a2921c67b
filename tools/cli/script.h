/* Job scripts, at submission. */
#pragma once
#include "common/message.h"

/* If the parsed job's program is a job script, copies it into the command, fills in what the
 * command line left open from its #SBATCH lines, and says which of those are ignored. */
bool rw_cli_adopt_script(Rw__SubmitJobRequest *job, GError **error);

/* For a command that cannot make an array. */
bool rw_cli_check_single(const Rw__SubmitJobRequest *job, GError **error);
