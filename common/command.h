/* A job's command, checked against the file system before any job is made of it. */
#pragma once
#include "common/message.h"

/* For a job whose environment has no PATH. */
#define RW_DEFAULT_PATH "/usr/local/bin:/usr/bin:/bin"

/* Checks the command and fills in `program`, looking where mpirun would: on the job's PATH, then
 * in its directory. Executes nothing. */
bool rw_command_check(Rw__Command *command, GError **error);

/* Only those checks that touch no file, for a process whose rights are not the job's. */
bool rw_command_check_form(const Rw__Command *command, GError **error);

/* Fills in what the command implies and the request leaves out. `command` needs no arguments. */
void rw_command_complete_request(const Rw__Command *command, Rw__Request *request);

/* The path as the job would find it, from its directory. */
char *rw_command_resolve(const Rw__Command *command, const char *path);

/* An executable file of this name on the job's PATH, or NULL. */
char *rw_command_search_path(const Rw__Command *command, const char *name);

/* As it would be typed in a shell. */
char *rw_command_format(const Rw__Command *command);

/* Its script's Slurm settings, or NULL. Takes NULL. */
static inline const Rw__Script__Slurm *rw_command_slurm(const Rw__Command *command)
{
    return command != NULL && command->script != NULL ? command->script->slurm : NULL;
}
