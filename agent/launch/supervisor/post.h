/* How a supervisor keeps the agent informed: over a link while there is an agent, and in the task's
 * folder for whichever comes later. */
#pragma once
#include "common/link.h"

typedef struct {
    Rw__TaskStatus *status;
    int file;
    RwLink *agent; /* or NULL */
    GMainLoop *loop;
    void (*received)(const Rw__Task *wanted, void *data);
    void *data;
} RwPost;

/* Agents connect to the socket that is this process's standard input. */
void rw_post_init(RwPost *post, const Rw__Task *task,
                  void (*received)(const Rw__Task *wanted, void *data), void *data);
/* Creates the status file, which keeps a later agent from starting the task again. */
bool rw_post_open(RwPost *post, const Rw__Task *task, GError **error);

void rw_post_tell(RwPost *post);
/* Tells and saves the outcome. The loop quits once it is on record. */
void rw_post_end(RwPost *post, const Rw__Outcome *outcome);
/* Runs the loop. Afterwards an agent finds this supervisor gone. */
void rw_post_serve(RwPost *post);
