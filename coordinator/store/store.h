/* Jobs' events and apps' profiles, in SQLite. What a commit has returned survives a power cut. */
#pragma once
#include "coordinator/core/core.h"

typedef struct RwStore RwStore;

/* Refuses, untouched, a database that a newer release wrote. */
RwStore *rw_store_open(const char *path, GError **error);
void rw_store_free(RwStore *store);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(RwStore, rw_store_free)

/* Higher at each opening. */
uint64_t rw_store_epoch(const RwStore *store);

/* A core with every profile and unfinished job. A damaged job is logged and set aside. */
RwCore *rw_store_load(RwStore *store, GError **error);

/* All of the effects or none. Also fails if a lookup without a GError has failed since the last
 * commit, as they may rest on it. */
bool rw_store_commit(RwStore *store, const RwEffects *effects, GError **error);

/* At once, apart from any commit. */
bool rw_store_set_drained(RwStore *store, const char *node, bool drained, GError **error);
/* Likewise, a message under a name. Getting one that was never set gives NULL, and no error. */
bool rw_store_set_setting(RwStore *store, const char *name, const void *message, GError **error);
void *rw_store_get_setting(RwStore *store, const char *name, const ProtobufCMessageDescriptor *type,
                           GError **error);

/* Fails when the disk is too full for new jobs. What is left is kept for those already accepted. */
bool rw_store_check_space(RwStore *store, GError **error);

/* A job's record, or RW_ERROR_NOT_FOUND. */
Rw__Job *rw_store_read_job(RwStore *store, const char *id, GError **error);
/* Its events, as they are stored: with its environment. */
Rw__JobEventList *rw_store_read_events(RwStore *store, const char *id, GError **error);
/* The ID of the job with this submitter's key, or NULL. */
char *rw_store_find_key(RwStore *store, const char *key);
/* Likewise of the newest job whose key starts so. */
char *rw_store_find_key_start(RwStore *store, const char *start);
/* Up to `count` IDs, in order, of the newest jobs that have ended. */
GPtrArray *rw_store_list_ended(RwStore *store, unsigned count);
/* The jobs of a batch that failed or were cancelled, and have not been run again. */
GPtrArray *rw_store_list_failures(RwStore *store, const char *owner, const char *batch);
/* Fails unless some job has been in the batch. */
bool rw_store_check_batch(RwStore *store, const char *owner, const char *batch, GError **error);
