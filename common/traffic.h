/* Traffic between ranks, as users give it: a square CSV of bytes, where row sends to column. */
#pragma once
#include "common/message.h"

/* Errors name the line and the field. */
Rw__RecordedTraffic *rw_traffic_parse(const char *text, GError **error);
Rw__RecordedTraffic *rw_traffic_load(const char *path, GError **error);

/* For a message from elsewhere: its lists must run in parallel, and name only its ranks. */
bool rw_traffic_check(const Rw__RecordedTraffic *traffic, GError **error);
