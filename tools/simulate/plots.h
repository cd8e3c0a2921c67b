/* What the charts of a report show. */
#pragma once
#include "tools/simulate/report.h"

void rw_report_write_plots(const RwReport *report, FILE *html);
