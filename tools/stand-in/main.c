/* rankwise-stand-in SERIAL_SECONDS CORE_SECONDS: a replayed job. It sleeps for the first, and for
 * the second over its ranks. If it is resizable, it saves how far it has come when it is offered
 * another size, and goes on from there. */
#include <stdio.h>

#include "common/base.h"

static const double LOOK_SECONDS = 0.02;

static double clock_seconds(void)
{
    return (double)g_get_monotonic_time() / G_USEC_PER_SEC;
}

static void sleep_for(double seconds)
{
    g_usleep((gulong)(MAX(seconds, 0) * G_USEC_PER_SEC));
}

static double load(const char *path)
{
    g_autofree char *text = NULL;
    return g_file_get_contents(path, &text, NULL, NULL) ? g_ascii_strtod(text, NULL) : 0;
}

static bool save(const char *path, double done)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_ascii_dtostr(text, sizeof text, done);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL);
}

static bool run_resizably(double whole)
{
    double start = clock_seconds() - load("stand-in") * whole;
    for (double passed; (passed = clock_seconds() - start) < whole;) {
        if (rename("offer", "accepted") == 0)
            return save("stand-in", passed / whole);
        sleep_for(MIN(whole - passed, LOOK_SECONDS));
    }
    return true;
}

int main(int argc, char **argv)
{
    double ranks = g_ascii_strtod(g_getenv("RANKWISE_RANKS") ?: "", NULL);
    const char *folder = g_getenv("RANKWISE_RESIZE");
    if (argc != 3 || ranks < 1) {
        fputs("rankwise-stand-in is started by `rankwise replay`\n", stderr);
        return 2;
    }
    double whole = g_ascii_strtod(argv[1], NULL) + g_ascii_strtod(argv[2], NULL) / ranks;
    if (folder == NULL) {
        sleep_for(whole);
    } else if (chdir(folder) < 0 || !run_resizably(whole)) {
        perror(folder);
        return 1;
    }
    return 0;
}
