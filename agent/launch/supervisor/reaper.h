/* Waits for every descendant of this process, however far it has run from its parent, and ends them
 * when told to. */
#pragma once
#include "common/base.h"

typedef struct RwReaper RwReaper;

typedef struct {
    /* This process was sent SIGTERM or SIGINT. */
    void (*interrupted)(void *data);
    /* None is left. `status` is the first process's exit status, or 128 + its signal. */
    void (*emptied)(int status, void *data);
} RwReaperHandler;

/* Make it before any thread or child. */
RwReaper *rw_reaper_new(const RwReaperHandler *handler, void *data);
void rw_reaper_free(RwReaper *reaper);

/* Whatever the first process leaves behind is ended too. */
void rw_reaper_follow(RwReaper *reaper, pid_t first);
/* SIGTERM now, and SIGKILL after a few seconds. Returns false if the first process had ended. */
bool rw_reaper_end_all(RwReaper *reaper);
/* SIGKILL now. */
void rw_reaper_kill_all(RwReaper *reaper);
/* The last signal that was sent. */
int rw_reaper_signal(const RwReaper *reaper);
