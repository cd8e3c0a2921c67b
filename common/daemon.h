/* What the coordinator and the agent have in common as processes. */
#pragma once
#include "common/base.h"

/* Parses options, with --version among them, and sends the log to standard error. */
bool rw_daemon_init(char ***argv, const char *summary, const GOptionEntry *entries, GError **error);

/* Moves into the state directory as the only daemon of this name there, until the process ends. */
bool rw_daemon_enter_home(const char *name, GError **error);
/* The process that did so, or 0. */
pid_t rw_daemon_find(const char *home, const char *name);

/* Runs the main loop until SIGTERM, SIGINT or g_main_loop_quit. */
void rw_daemon_run(GMainLoop *loop);

/* Prints the error, if any, and returns the exit status. */
int rw_daemon_exit(const GError *error);
