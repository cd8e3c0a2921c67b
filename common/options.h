/* A job's options by name, for the command line and for annotations alike. */
#pragma once
#include "common/message.h"

enum {
    RW_MAX_RANKS = 1 << 20,
    RW_MAX_CORES_PER_RANK = 4096,
    RW_MAX_PRIORITY = 100,
};

typedef struct {
    const char *name;
    char letter;
    const char *value; /* what to call the value in help */
    const char *help;
    bool (*parse)(Rw__Request *request, const char *text, GError **error);
} RwRequestOption;

/* Ends with a NULL name. */
extern const RwRequestOption rw_request_options[];

/* Fails with RW_ERROR_NOT_FOUND if there is no such option. The error does not repeat `name`. */
bool rw_request_set_option(Rw__Request *request, const char *name, const char *text,
                           GError **error);
