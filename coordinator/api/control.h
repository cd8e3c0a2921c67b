/* The methods by which people overrule the scheduler. Each is safe to repeat. */
#pragma once
#include "coordinator/api/admin.h"

void *rw_method_hold_job(RwAdmin *admin, RwCall *call, GError **error);
void *rw_method_release_job(RwAdmin *admin, RwCall *call, GError **error);
void *rw_method_set_priority(RwAdmin *admin, RwCall *call, GError **error);
void *rw_method_resize_job(RwAdmin *admin, RwCall *call, GError **error);
void *rw_method_drain_node(RwAdmin *admin, RwCall *call, GError **error);
void *rw_method_resume_node(RwAdmin *admin, RwCall *call, GError **error);
