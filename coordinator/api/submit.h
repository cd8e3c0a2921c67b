/* The methods that make jobs: one, a batch, or again. */
#pragma once
#include "coordinator/api/admin.h"

void *rw_method_submit_job(RwAdmin *admin, RwCall *call, GError **error);
void *rw_method_submit_batch(RwAdmin *admin, RwCall *call, GError **error);
void *rw_method_rerun_jobs(RwAdmin *admin, RwCall *call, GError **error);
