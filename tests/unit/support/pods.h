/* Short ways to write Kubernetes objects, and to give the core jobs of pods. */
#pragma once
#include "coordinator/kube/shape.h"
#include "tests/unit/support/core.h"

/* JSON, written with single quotes. */
json_t *test_json(const char *format, ...) G_GNUC_PRINTF(1, 2);
/* A pod whose one container has these limits, such as "'cpu':2". */
json_t *test_pod(const char *limits);

/* Offers every node's threads and 110 pods, and `more`, such as "{'gpu':2}". */
void test_offer(RwCore *core, const char *more);
/* Welcomes the job on every node. `options` are as for test_request_new. */
RwJob *test_submit_pods(RwCore *core, const RwShape *shape, const char *options);
