#include "tools/simulate/schedule.h"

#include "common/csv.h"

GArray *rw_schedule_new(void)
{
    return g_array_new(FALSE, FALSE, sizeof(RwStretch));
}

GArray *rw_schedule_as_logged(const RwWorkload *workload)
{
    g_autoptr(GArray) schedule = rw_schedule_new();
    for (guint i = 0; i < workload->jobs->len; i++) {
        const RwWork *work = rw_workload_job(workload, i);
        if (work->truth.logged_wait < 0)
            return NULL;
        double start = work->ask.submit + work->truth.logged_wait;
        RwStretch stretch = {i, work->ask.ranks, start, work->truth.logged_end, work->ask.submit};
        g_array_append_val(schedule, stretch);
    }
    return g_steal_pointer(&schedule);
}

void rw_schedule_write(const GArray *schedule, const RwWorkload *workload, FILE *csv)
{
    fprintf(csv, "job,start,end,ranks%s\n", workload->feedback ? ",submit" : "");
    for (guint i = 0; i < schedule->len; i++) {
        const RwStretch *stretch = &g_array_index(schedule, RwStretch, i);
        g_autofree char *id = rw_csv_quote(rw_workload_job(workload, stretch->job)->ask.id);
        fprintf(csv, "%s,%.3f,%.3f,%u", id, stretch->start, stretch->end, stretch->ranks);
        if (workload->feedback)
            fprintf(csv, ",%.3f", stretch->submit);
        fputc('\n', csv);
    }
}
