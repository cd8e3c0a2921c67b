/* The comparison of several schedules of one workload, for a terminal, a script or a browser. */
#pragma once
#include "common/json.h"
#include "common/units.h"
#include "tools/simulate/score.h"

typedef struct {
    const char *path;
    const RwWorkload *workload;
    RwAssumptions assumptions; /* unless the workload has its own curves */
    uint32_t cores;
    GPtrArray *scores;                 /* of RwScore */
    const RwScore *subject, *baseline; /* the two that the verdict compares */
    const RwScore *logged;             /* NULL if the file does not tell */
    const RwScore *predicted;          /* the simulation of a live subject, or NULL */
    double speed;                      /* of a live replay, else 0 */
    double overhead; /* the real seconds that the simulation of it adds to each job */
    bool is_study;   /* then the subject is the resizable run, and the baseline the rigid one */
} RwReport;

void rw_report_print(const RwReport *report);
json_t *rw_report_to_json(const RwReport *report);

/* The parts that every form shares. */

typedef struct {
    const char *key, *label;
    RwText (*text)(double value);
} RwFigureName;

extern const RwFigureName rw_figure_names[RW_FIGURES];

/* Whether the workload gives the figure a meaning. */
bool rw_report_has(const RwReport *report, RwFigure figure);
/* Sentences: what was read, left out and assumed. */
GStrv rw_report_notes(const RwReport *report);
/* A few sentences, or NULL if the subject is the baseline. */
char *rw_report_verdict(const RwReport *report);
