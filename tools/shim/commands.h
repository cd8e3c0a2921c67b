/* The shim's commands. Each returns an exit status, unless it becomes another program. */
#pragma once
#include "tools/shim/shim.h"

/* On one machine:
 *
 *   --map FILE --arguments FILE [--rank-from VARIABLE] [--first-failure LINK]
 *   [--output FILE] [--error FILE] [--append]
 *
 * Binds a rank and runs the program. The arguments file holds the program's path and then its argv,
 * each ended by NUL. */
int rw_shim_local(int argc, char **argv);

/* Under the name in common/steps.h: binds a rank of a script's launcher, and runs the program. */
int rw_shim_bind_rank(char **words);

/* init FILE: the first process of a container. The file holds a directory, a number of variables,
 * those variables and an argv, each ended by NUL. */
int rw_shim_init(const char *folder, char **words);

/* In a pod, where the files "map", "topology" and "addresses" lie in `folder`, beside the shim. The
 * first two are empty if the pod is not pinned. */

/* rank PROGRAM...: binds a rank and runs the program. */
int rw_shim_rank(const char *folder, char **words);

/* daemon PROGRAM...: runs Open MPI's daemon so that it sees the pod's cores alone. */
int rw_shim_daemon(const char *folder, char **words);

/* confirm: succeeds once the pod's cpuset is the planned one, or soon says why not. */
int rw_shim_confirm(const char *folder, char **words);
enum {
    RW_SHIM_NOT_READY = 75
};

/* launch SECONDS HOSTFILE [PROGRAM...]: waits until every host confirms, then runs the program. */
int rw_shim_launch(const char *folder, char **words);

/* steward PROGRAM...: runs the program, beside a steward as in common/steward.h. */
int rw_shim_steward(const char *folder, char **words);
/* Tells the steward how rank 0 was started. */
void rw_steward_note_program(char **words);

/* moved MAP DIRECTORY PROGRAM...: as `rank`, for one that is spawned by a resize. MAP is the whole
 * job's, with semicolons between its lines. */
#define RW_SHIM_MOVED "moved"
int rw_shim_moved(const char *folder, char **words);

/* Under the name ssh: runs the image's own ssh, with addresses in place of the pods' names. */
int rw_shim_ssh(const char *folder, char **words);

/* Whether a host name, which may go on with a domain or a port, is this pod's. */
bool rw_names_this_pod(const char *host);
