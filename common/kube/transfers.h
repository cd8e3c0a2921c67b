/* libcurl's multi interface, driven by the default main context. */
#pragma once
#include <curl/curl.h>

#include "common/base.h"

typedef struct RwTransfers RwTransfers;

/* Gets the transfer's CURLOPT_PRIVATE. It runs outside libcurl, so it may add and remove any. */
typedef void (*RwTransferDone)(void *transfer, CURLcode result);

RwTransfers *rw_transfers_new(RwTransferDone done);
/* Remove every transfer first. */
void rw_transfers_free(RwTransfers *transfers);

void rw_transfers_add(RwTransfers *transfers, CURL *handle);
/* Also frees the handle. */
void rw_transfers_remove(RwTransfers *transfers, CURL *handle);
