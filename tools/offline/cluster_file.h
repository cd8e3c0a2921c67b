/* Cluster files: YAML that describes machines to plan for. docs/placement.md has the format. */
#pragma once
#include "coordinator/core/cluster/cluster.h"

/* Joins the file's nodes to the cluster. Errors name the line and the field. */
bool rw_cluster_file_load(const char *path, RwCluster *cluster, GError **error);
