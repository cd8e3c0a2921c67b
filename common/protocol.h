/* The version of the stream between an agent and the coordinator.
 *
 * New fields and kinds of message need none, since both ends pass over what they do not know. It
 * rises, once a release at most, when one end must know what the other understands. */
#pragma once
#include "common/error.h"

enum {
    RW_PROTOCOL = 1
};

/* Releases one apart work together, whichever is upgraded first. */
static inline bool rw_protocol_check(unsigned agent, GError **error)
{
    return (agent <= RW_PROTOCOL + 1 && agent + 1 >= RW_PROTOCOL) ||
           rw_fail(error, RW_ERROR_REFUSED,
                   "the agent speaks protocol %u, and the coordinator (rankwise " RW_VERSION
                   ") %d; they may be 1 apart at most, so upgrade the %s",
                   agent, RW_PROTOCOL, agent > RW_PROTOCOL ? "coordinator" : "agent");
}
