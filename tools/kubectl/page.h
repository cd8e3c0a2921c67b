/* The dashboard of a cluster, served on loopback. Its calls go on with the user's credentials,
 * which never reach the browser. */
#pragma once
#include "common/kube/kube.h"

/* Prints the address, opens it unless `url_only`, and serves until a signal comes. */
bool rw_page_serve(RwKube *kube, bool url_only, GError **error);
