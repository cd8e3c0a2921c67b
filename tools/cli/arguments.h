/* Command lines. Each command describes itself once, for dispatch and for --help. */
#pragma once
#include "common/message.h"

enum {
    RW_EXIT_FAILED = 1,
    RW_EXIT_USAGE = 2,
    RW_EXIT_NEVER_FITS = 3,
};

typedef struct {
    const char *name;
    const char *operands;
    const char *summary; /* one line */
    const char *examples;
    int least_operands, most_operands;
    /* Takes the arguments from the command's name on. Returns the exit status, unless it fails. */
    int (*run)(char **argv, GError **error);
} RwCliCommand;

/* Returns the operands, which point into `argv`, or NULL. */
char **rw_cli_parse(const RwCliCommand *command, char **argv, const GOptionEntry *options,
                    GError **error);

/* Likewise for a command that takes a job's options and a program, which it turns into a request
 * and a command with only its arguments, directory and launcher. */
Rw__SubmitJobRequest *rw_cli_parse_job(const RwCliCommand *command, char **argv,
                                       const GOptionEntry *options, GError **error);

#define RW_JSON_OPTION(flag)                                                                       \
    {                                                                                              \
        "json", 0, 0, G_OPTION_ARG_NONE, flag, "Print JSON"                                        \
    }

#define RW_BATCH_OPTION(name, help)                                                                \
    {                                                                                              \
        "batch", 'b', 0, G_OPTION_ARG_FILENAME, name, help, "NAME"                                 \
    }

/* For a command that takes either job IDs or --batch. */
bool rw_cli_check_selection(char **ids, const char *batch, GError **error);

/* Sets an error that makes the command exit with RW_EXIT_USAGE, and yields false. */
#define rw_fail_usage(error, ...)                                                                  \
    (g_set_error(error, G_OPTION_ERROR, G_OPTION_ERROR_FAILED, __VA_ARGS__), false)

/* Makes an error that is already set one of those. Returns RW_EXIT_USAGE. */
int rw_cli_blame_usage(GError **error);

/* Calls `handler` from the main context at SIGINT, SIGTERM and, unless under nohup, SIGHUP. If
 * `data` is NULL, it gets the signal's number instead. */
void rw_cli_catch_signals(GSourceFunc handler, gpointer data);

/* Runs the command that argv[1] names. `commands` ends with NULL. */
int rw_cli_main(const RwCliCommand *const *commands, char **argv);
