#include "coordinator/core/model/history.h"

#include <math.h>

#include "coordinator/core/model/regression.h"

/* Of the logarithm of a run time, until repeated runs show what it really is. */
static const double PRIOR_SCATTER = 0.05;
/* How many times larger an input is taken to be, at most, for its time limit alone. */
static const double STRONGEST_HINT = 1000;

enum {
    RUNS_KEPT = 128,
    RUNS_PER_CELL = 8, /* the newest, so that a program that has changed is soon learned again */
};

typedef Rw__Profile__Run Run;

/* The runs of one input at one size. */
typedef struct {
    const Run *newest;
    const Run *of_input; /* the newest run of this input at any size */
    uint32_t count;
    double sum, sum_of_squares; /* of logarithms */
    double memory;
} Cell;

typedef struct {
    const Run *wanted; /* stands for the request */
    Cell cells[RW_MAX_OBSERVATIONS];
    size_t n_cells;
} Table;

/* Where nothing names the input, as in a log, the only signs of another one are a different time
 * limit and a different preferred size. */
static bool same_input(const Run *a, const Run *b)
{
    if (*a->input != '\0' || *b->input != '\0')
        return g_str_equal(a->input, b->input);
    return a->time_limit == b->time_limit && (a->preferred_ranks == b->preferred_ranks ||
                                              a->preferred_ranks == 0 || b->preferred_ranks == 0);
}

static Cell *cell_for(Table *table, const Run *run)
{
    const Run *of_input = same_input(run, table->wanted) ? table->wanted : run;
    for (Cell *cell = table->cells; cell < table->cells + table->n_cells; cell++) {
        if (!same_input(cell->newest, run))
            continue;
        if (cell->newest->ranks == run->ranks)
            return cell;
        of_input = cell->of_input;
    }
    if (table->n_cells == RW_MAX_OBSERVATIONS)
        return NULL;
    table->cells[table->n_cells] = (Cell){run, of_input};
    return &table->cells[table->n_cells++];
}

static void add_run(Table *table, const Run *run)
{
    Cell *cell = cell_for(table, run);
    if (cell == NULL || cell->count == RUNS_PER_CELL)
        return;
    double value = log(run->seconds);
    cell->count++;
    cell->sum += value;
    cell->sum_of_squares += value * value;
    cell->memory = MAX(cell->memory, (double)run->peak_memory);
}

static size_t cells_of_size(const Table *table, uint32_t ranks)
{
    size_t count = 0;
    for (size_t i = 0; i < table->n_cells; i++)
        count += table->cells[i].newest->ranks == ranks;
    return count;
}

/* The request's own input comes first. Of the others, no one size may fill the table: it is
 * different sizes that show the curve. Returns how many cells are of the request's input. */
static size_t fill(Table *table, const Rw__Profile *profile)
{
    for (size_t r = profile->n_runs; r-- > 0;)
        if (same_input(profile->runs[r], table->wanted))
            add_run(table, profile->runs[r]);
    size_t own = table->n_cells;
    for (size_t r = profile->n_runs; r-- > 0 && table->n_cells < RW_MAX_OBSERVATIONS;) {
        const Run *run = profile->runs[r];
        if (!same_input(run, table->wanted) &&
            cells_of_size(table, run->ranks) < RW_MAX_OBSERVATIONS / 3)
            add_run(table, run);
    }
    return own;
}

static double scatter_of(const Table *table)
{
    double squares = PRIOR_SCATTER * PRIOR_SCATTER, freedom = 1;
    for (const Cell *cell = table->cells; cell < table->cells + table->n_cells; cell++) {
        squares += MAX(cell->sum_of_squares - cell->sum * cell->sum / cell->count, 0);
        freedom += cell->count - 1;
    }
    return sqrt(squares / freedom);
}

static RwObservation observe(const Table *table, const Cell *cell, double scatter)
{
    const Run *input = cell->of_input, *wanted = table->wanted;
    uint32_t first = 0;
    while (table->cells[first].of_input != input)
        first++;
    bool both_limited = input->time_limit > 0 && wanted->time_limit > 0;
    double ratio = both_limited ? input->time_limit / wanted->time_limit : 1;
    return (RwObservation){
        .input = input == wanted ? 0 : first + 1,
        .size = (double)cell->newest->ranks / (input->preferred_ranks ?: wanted->preferred_ranks),
        .hint = log(CLAMP(ratio, 1 / STRONGEST_HINT, STRONGEST_HINT)),
        .log_seconds = cell->sum / cell->count,
        .variance = scatter * scatter / cell->count,
    };
}

/* A line in 1/ranks through the smallest and the largest size. One size cannot tell how much of
 * the memory divides, so we assume the worse for a job that shrinks: all of it. */
static void fit_memory(RwCurve *curve, const Cell *cells, size_t count)
{
    const Cell *small = NULL, *large = NULL;
    for (const Cell *cell = cells; cell < cells + count; cell++) {
        if (cell->memory == 0)
            continue;
        if (small == NULL)
            small = large = cell;
        small = cell->newest->ranks < small->newest->ranks ? cell : small;
        large = cell->newest->ranks > large->newest->ranks ? cell : large;
    }
    if (small == NULL)
        return;
    double few = small->newest->ranks, many = large->newest->ranks, divided = small->memory * few;
    if (few < many)
        divided = CLAMP((small->memory - large->memory) / (1 / few - 1 / many), 0, divided);
    curve->memory_divided = (float)divided;
    curve->memory_fixed = (float)(small->memory - divided / few);
}

/* Even ratios, but every whole number where those would be closer. */
static void choose_points(RwCurve *curve, uint32_t smallest, uint32_t largest)
{
    uint32_t ranks = smallest;
    for (int left = RW_CURVE_POINTS - 1; ranks < largest; left--) {
        curve->points[curve->n_points++].ranks = ranks;
        ranks = MAX(ranks + 1, (uint32_t)lround(ranks * pow((double)largest / ranks, 1.0 / left)));
    }
    curve->points[curve->n_points++].ranks = largest;
}

RwCurve rw_history_predict(const Rw__Profile *profile, const Rw__Request *request)
{
    Run wanted = {.input = request->input,
                  .preferred_ranks = request->preferred_ranks,
                  .time_limit = request->time_limit};
    Table table = {&wanted};
    size_t own = fill(&table, profile), used = own ?: table.n_cells;
    RwCurve curve = {.basis = own > 0 ? RW_BASIS_SAME_INPUT : RW_BASIS_OTHER_INPUTS,
                     .preferred_ranks = request->preferred_ranks,
                     .scatter = (float)scatter_of(&table)};

    RwObservation observations[RW_MAX_OBSERVATIONS];
    for (size_t i = 0; i < table.n_cells; i++) {
        observations[i] = observe(&table, &table.cells[i], curve.scatter);
        curve.runs += i < used ? table.cells[i].count : 0;
    }
    choose_points(&curve, request->min_ranks, request->max_ranks);
    rw_regress(&curve, observations, table.n_cells);
    curve.seconds = rw_curve_seconds(&curve, request->preferred_ranks);
    fit_memory(&curve, table.cells, used);
    return curve;
}

/* The oldest run whose size has been run often enough since; failing that, the oldest. */
static size_t least_useful(const Rw__Profile *profile)
{
    for (size_t old = 0; old < profile->n_runs; old++) {
        size_t since = 0;
        for (size_t r = old + 1; r < profile->n_runs; r++)
            since += profile->runs[r]->ranks == profile->runs[old]->ranks;
        if (since >= RUNS_PER_CELL)
            return old;
    }
    return 0;
}

void rw_history_trim(Rw__Profile *profile)
{
    while (profile->n_runs > RUNS_KEPT) {
        size_t r = least_useful(profile);
        rw_message_free(profile->runs[r]);
        memmove(&profile->runs[r], &profile->runs[r + 1], (--profile->n_runs - r) * sizeof(Run *));
    }
}
