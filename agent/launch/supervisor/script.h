/* A job script: its copy, and where its output goes. */
#pragma once
#include "common/message.h"

/* Writes the copy. Returns the words that run it, which the job's own arguments follow. */
GStrv rw_script_install(const Rw__Task *task, GError **error);
/* For when the job has ended. Does nothing for one that has no script. */
void rw_script_remove(const Rw__Task *task);

/* Adds the shim's options for the files that #SBATCH lines name. */
void rw_script_add_redirections(GStrvBuilder *argv, const Rw__Task *task, GStrv environment);
