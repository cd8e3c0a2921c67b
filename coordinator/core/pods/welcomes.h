/* How many pods of each kind the nodes welcome, by their labels, taints and neighbours alone. A
 * kind is known by the digest of its rules, and a node by its index. */
#pragma once
#include "common/base.h"

typedef struct RwWelcomes RwWelcomes;

RwWelcomes *rw_welcomes_new(void);
void rw_welcomes_free(RwWelcomes *welcomes);

void rw_welcomes_set(RwWelcomes *welcomes, const char *rules, uint32_t node, uint32_t pods);
/* 0 unless it was set. It is quick for the two kinds that were last asked about. */
uint32_t rw_welcomes_get(RwWelcomes *welcomes, const char *rules, uint32_t node);

void rw_welcomes_forget_rules(RwWelcomes *welcomes, const char *rules);
/* The nodes after it move up by one. */
void rw_welcomes_forget_node(RwWelcomes *welcomes, uint32_t node);
