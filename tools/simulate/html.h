/* A report as one HTML page, with charts, that loads nothing and runs no script. */
#pragma once
#include "tools/simulate/report.h"

void rw_report_write_html(const RwReport *report, FILE *html);
