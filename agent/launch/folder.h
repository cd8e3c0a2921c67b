/* A task's folder, which the agent fills and a supervisor works from. While it exists, the task
 * cannot start a second time. */
#pragma once
#include "common/message.h"
#include "common/topology.h"

/* Records, which only the agent's user can change. */
#define RW_TASK_FILE "task"     /* an Rw__Task */
#define RW_TASK_STATUS "status" /* an Rw__TaskStatus, from before the program starts */
#define RW_TASK_SOCKET "socket" /* the supervisor listens here for as long as it lives */
/* Among them, links to what the task has elsewhere. Each may be missing. */
#define RW_TASK_CGROUP "cgroup"
#define RW_TASK_MEMORY "memory" /* the cgroup that limits it, which in v2 is the same one */
#define RW_TASK_TMP "tmp"
#define RW_TASK_SHM "shm"

/* The job's own files. They belong to its user, so the agent never reads one. */
#define RW_TASK_TOPOLOGY "topology" /* XML, cut down to the task's cores; one for each size */
#define RW_TASK_HANDSHAKE "resize"  /* a folder, as in common/handshake.h */

/* Marks every process of the task, with its name as the value. */
#define RW_TASK_VARIABLE "RANKWISE_TASK"

/* These take the task's name, and expect to be in the state directory. The first gives the absolute
 * path of one of the job's own files, or with NULL of their folder. The others are for records. */
char *rw_folder_path(const char *task, const char *file);
char *rw_folder_record(const char *task, const char *file);
char *rw_folder_follow(const char *task, const char *link);
void *rw_folder_read(const char *task, const char *file, const ProtobufCMessageDescriptor *type,
                     GError **error);

/* The task as it would be if it took up the offer. */
Rw__Task *rw_folder_task_after(const Rw__Task *task, const Rw__Task__Offer *offer);
/* Of a file that differs between the sizes that a task has in turn. */
char *rw_folder_sized_path(const Rw__Task *task, const char *file);
bool rw_folder_write_topology(const Rw__Task *task, RwTopology *topology, GError **error);

/* Gives the task's cgroup, if it has one, the share's cpuset, and notes that in `status`. */
bool rw_folder_apply_cpuset(const char *task, const Rw__Share *share, Rw__TaskStatus *status,
                            GError **error);

/* Where tasks get their cgroups. Either may be NULL. */
typedef struct {
    char *subtree;
    char *v1_memory;
} RwCgroupParents;

bool rw_folder_create(const Rw__Task *task, RwTopology *topology, const RwCgroupParents *parents,
                      GError **error);
/* With all that its links lead to. */
void rw_folder_remove(const char *task);
