#include "tools/shim/shim.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

_Noreturn void rw_die(const char *what, const char *object)
{
    fprintf(stderr, "rankwise: cannot %s %s: %s\n", what, object, strerror(errno));
    _exit(errno == ENOENT ? 127 : 126);
}

void *rw_allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (memory == NULL)
        rw_die("allocate", "memory");
    return memory;
}

char *rw_format(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        rw_die("allocate", "memory");
    va_end(arguments);
    return text;
}

char *rw_slurp(const char *path, size_t *size)
{
    struct stat status;
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fstat(fd, &status) < 0)
        rw_die("read", path);
    char *text = rw_allocate((size_t)status.st_size + 1, 1);
    if (read(fd, text, (size_t)status.st_size) != status.st_size)
        rw_die("read", path);
    close(fd);
    if (size != NULL)
        *size = (size_t)status.st_size;
    return text;
}

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

RwPatience rw_patience(double seconds)
{
    return (RwPatience){now(), seconds};
}

double rw_patience_left(const RwPatience *patience)
{
    return patience->start + patience->seconds - now();
}

/* A twentieth of the time waited so far, so that polling never adds more than that share. */
bool rw_patience_pause(const RwPatience *patience, double shortest)
{
    double pause = MIN(MAX((now() - patience->start) / 20, shortest), 0.9);
    usleep((useconds_t)(pause * 1e6));
    return rw_patience_left(patience) > 0;
}
