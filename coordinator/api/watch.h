/* The methods that show the cluster as it changes, and its past. */
#pragma once
#include "coordinator/api/admin.h"

void *rw_method_watch(RwAdmin *admin, RwCall *call, GError **error);
void *rw_method_list_job_events(RwAdmin *admin, RwCall *call, GError **error);
void *rw_method_get_history(RwAdmin *admin, RwCall *call, GError **error);
