/* Runs the command that is named, and turns its error into a message and an exit status. */
#include <fcntl.h>
#include <glib-unix.h>
#include <locale.h>
#include <stdio.h>

#include "common/error.h"
#include "tools/cli/arguments.h"
#include "tools/cli/print.h"

void rw_cli_catch_signals(GSourceFunc handler, gpointer data)
{
    g_unix_signal_add(SIGINT, handler, data ?: GINT_TO_POINTER(SIGINT));
    g_unix_signal_add(SIGTERM, handler, data ?: GINT_TO_POINTER(SIGTERM));
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN)
        g_unix_signal_add(SIGHUP, handler, data ?: GINT_TO_POINTER(SIGHUP));
}

static int print_overview(const RwCliCommand *const *commands)
{
    puts("rankwise sizes, places and pins MPI jobs.\n\n"
         "  rankwise run -n 2..16 -- ./program     in place of: mpirun -n 8 ./program\n\n"
         "Commands:");
    for (; *commands != NULL; commands++)
        printf("  %-10s %s\n", (*commands)->name, (*commands)->summary);
    puts("\n`rankwise COMMAND --help` gives options and examples.");
    return 0;
}

static int report(const RwCliCommand *command, const GError *error)
{
    rw_say("%s", error->message);
    if (error->domain == G_OPTION_ERROR) {
        rw_say("see `rankwise %s --help`", command->name);
        return RW_EXIT_USAGE;
    }
    return rw_error_code(error) == RW_ERROR_NEVER_FITS ? RW_EXIT_NEVER_FITS : RW_EXIT_FAILED;
}

static int run(const RwCliCommand *command, char **argv)
{
    g_autofree char *name = g_strconcat("rankwise ", command->name, NULL);
    g_autoptr(GError) error = NULL;
    g_set_prgname(name);
    int status = command->run(argv, &error);
    if (error == NULL && (fflush(stdout) != 0 || ferror(stdout)))
        rw_set_errno_error(&error, "cannot write the output");
    return error != NULL ? report(command, error) : status;
}

int rw_cli_main(const RwCliCommand *const *commands, char **argv)
{
    /* A closed standard stream must not come to name one of our sockets. */
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR);
    setlocale(LC_CTYPE, "");

    const char *name = argv[1] ?: "help";
    if (g_str_equal(name, "--version"))
        return puts("rankwise " RW_VERSION) < 0;
    if (g_strv_contains((const char *[]){"help", "--help", "-h", NULL}, name)) {
        if (argv[1] == NULL || argv[2] == NULL)
            return print_overview(commands);
        name = argv[1] = argv[2];
        argv[2] = "--help";
    }
    for (; *commands != NULL; commands++)
        if (g_str_equal((*commands)->name, name))
            return run(*commands, argv + 1);
    rw_say("there is no command '%s'; see `rankwise --help`", name);
    return RW_EXIT_USAGE;
}
