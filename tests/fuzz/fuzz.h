/* Targets for libFuzzer (tools/fuzz) and for the seeded test (unit/test_fuzz.c).
 *
 * To add one, put it in a table of this folder. An input that once broke a target is kept as a file
 * in found/TARGET/. */
#pragma once
#include "common/json.h"

typedef struct FuzzTarget FuzzTarget;

typedef struct {
    const char *text; /* with a NUL after it, and perhaps within */
    size_t size;
    json_t *json;  /* in the form fuzz_json */
    void *message; /* in the form fuzz_message */
} FuzzInput;

/* How inputs are written. Changing single bytes would seldom get past their syntax. */
typedef struct {
    GBytes *(*encode)(const FuzzTarget *target, const char *seed);
    /* NULL if the input is not well formed. */
    GBytes *(*mutate)(const FuzzTarget *target, GBytes *input, GRand *dice);
} FuzzForm;

/* The seeds of both are JSON with ' for ". */
extern const FuzzForm fuzz_json, fuzz_message;

struct FuzzTarget {
    const char *name;
    /* Asserts its properties, and returns whether the input was accepted, as each seed must be. */
    bool (*run)(const FuzzInput *input, GError **error);
    const char *const *seeds;
    const FuzzForm *form; /* NULL for plain text */
    const ProtobufCMessageDescriptor *type;
};

#define SEEDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Each ends with a NULL name. */
extern const FuzzTarget fuzz_words[], fuzz_files[], fuzz_calls[], fuzz_cluster[], fuzz_node[];

/* Of FuzzTarget. */
GPtrArray *fuzz_list_targets(void);
/* Of GBytes: its seeds, then what was found. Expects to be in the project's root. */
GPtrArray *fuzz_list_inputs(const FuzzTarget *target);
bool fuzz_run(const FuzzTarget *target, GBytes *bytes, GError **error);

/* For targets. */
json_t *fuzz_read_seed(const char *seed);
GBytes *fuzz_pack_seed(const ProtobufCMessageDescriptor *type, const char *seed);
/* A path at which the input can be read, until the next call. */
const char *fuzz_as_file(const FuzzInput *input);
/* Runs the main context until nothing is ready. */
void fuzz_settle(void);
/* Asserts that the message can be sent, as bytes and as JSON. */
void fuzz_check_reply(const void *message);

/* mutate.c */
GBytes *fuzz_mutate(const FuzzTarget *target, GBytes *input, GRand *dice);
/* NULL unless the bytes are such a message. */
GBytes *fuzz_mutate_packed(const ProtobufCMessageDescriptor *type, GBytes *packed, GRand *dice);
