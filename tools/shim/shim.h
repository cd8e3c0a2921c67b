/* What the shim's commands share. The shim is static and uses libc alone, so that it starts at once
 * in any image and fits in a ConfigMap. It is short-lived, and frees nothing. */
#pragma once
#include <stdbool.h>
#include <stddef.h>

/* Reports errno, and exits as a shell does when it cannot run a program. */
_Noreturn void rw_die(const char *what, const char *object);
void *rw_allocate(size_t count, size_t size);
char *rw_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* NUL-terminated. `size` may be NULL. */
char *rw_slurp(const char *path, size_t *size);

/* Paces a loop that waits for something: briskly at first, then ever more slowly. */
typedef struct {
    double start, seconds;
} RwPatience;

RwPatience rw_patience(double seconds);
double rw_patience_left(const RwPatience *patience);
/* Sleeps for a while, and returns false once the time is up. */
bool rw_patience_pause(const RwPatience *patience, double shortest);
