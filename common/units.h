/* Numbers as people type and read them. */
#pragma once
#include "common/base.h"

/* A whole number from 1 to `most`. */
bool rw_parse_count(const char *text, uint32_t most, uint32_t *count, GError **error);

/* "90s", "1.5h", "1h30m", "2d", "HH:MM:SS" or "D-HH:MM:SS". A bare number is refused, since
 * sleep(1) would take it as seconds and Slurm as minutes. */
bool rw_parse_duration(const char *text, double *seconds, GError **error);

/* "512M", "1.5G", "2GB" or "2Gi", all in powers of 1024. The unit is required. */
bool rw_parse_bytes(const char *text, uint64_t *bytes, GError **error);

/* "400W", "12kW" or "1.5MW". The unit is required. */
bool rw_parse_watts(const char *text, double *watts, GError **error);

/* From "0%" to "100%", as a fraction. The sign is required. */
bool rw_parse_percent(const char *text, double *fraction, GError **error);

/* Short text returned by value, for use within one expression:
 * `printf("%s", rw_duration_text(90).text)`. */
typedef struct {
    char text[32];
} RwText;

RwText rw_text(const char *format, ...) G_GNUC_PRINTF(1, 2);
RwText rw_duration_text(double seconds);
RwText rw_bytes_text(uint64_t bytes);
RwText rw_watts_text(double watts);
/* In joules up to a watt-hour or so, and then as on a bill. */
RwText rw_joules_text(double joules);
