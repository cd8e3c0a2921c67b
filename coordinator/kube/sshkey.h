/* The key pair by which a job's launcher logs in to its workers. */
#pragma once
#include "common/json.h"

/* The `data` of an ssh-auth Secret: a new ECDSA P-521 key as PEM, and its authorized_keys line. */
json_t *rw_ssh_key_new(void);
