/* rankwise-seismic: an example MPI program. It images a made-up piece of ground by reverse time
 * migration, and the picture is the same, bit for bit, on any number of ranks. Between shots it
 * can be resized in memory. */
#include <getopt.h>
#include <rankwise.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/seismic/picture.h"
#include "tools/seismic/shot.h"

static const char USAGE[] =
    "Usage: rankwise-seismic [--width POINTS] [--shots COUNT] [--only SHOT] [--output FILE.pgm]\n"
    "  --width   of the grid, 128 to 16384 (400); the work grows with its cube\n"
    "  --shots   sources spread along the surface (4)\n"
    "  --only    migrate just this one of them, counting from 1\n"
    "  --output  where the picture goes (image.pgm)\n";

typedef struct {
    int width, shots, only;
    const char *output;
} Survey;

static bool parse_number(int least, int most, int *number)
{
    char *end;
    long value = strtol(optarg, &end, 10);
    *number = (int)value;
    return *end == '\0' && value >= least && value <= most;
}

static bool parse(Survey *survey, int argc, char **argv)
{
    static const struct option options[] = {
        {"width", required_argument, NULL, 'w'},
        {"shots", required_argument, NULL, 's'},
        {"only", required_argument, NULL, '1'},
        {"output", required_argument, NULL, 'o'},
        {NULL},
    };
    opterr = 0;
    for (int option; (option = getopt_long(argc, argv, "", options, NULL)) >= 0;) {
        if (option == 'o')
            survey->output = optarg;
        else if (!(option == 'w' && parse_number(128, 16384, &survey->width)) &&
                 !(option == 's' && parse_number(1, 1000000, &survey->shots)) &&
                 !(option == '1' && parse_number(1, 1000000, &survey->only)))
            return false;
    }
    return optind == argc && survey->only <= survey->shots;
}

/* Returns the seconds that it took. */
static double stack_shots(const Survey *survey, const Slab *slab, float *image)
{
    long first = survey->only ?: 1, last = survey->only ?: survey->shots;
    double seconds = 0;
    for (long shot = first; shot <= last; shot++) {
        double started = MPI_Wtime();
        if (rankwise_resizing((double)(shot - first) / (double)(last + 1 - first))) {
            rankwise_move_copy(&shot, sizeof shot);
            rankwise_move_copy(&seconds, sizeof seconds);
            rankwise_move_block(slab_column(slab, image, 0), slab->width,
                                slab->depth * (int64_t)sizeof *image);
            rankwise_finish();
        }
        shot_migrate(slab, (int)(slab->width * shot / (survey->shots + 1)), image);
        seconds += MPI_Wtime() - started;
    }
    return seconds;
}

static bool migrate(const Survey *survey, const Slab *slab)
{
    float *image = floats_new(slab_field_size(slab));
    double seconds = stack_shots(survey, slab, image);

    float *whole = slab_gather(slab, image);
    bool written = whole == NULL || picture_write(survey->output, whole, slab->width, slab->depth);
    if (!written)
        perror(survey->output);
    else if (whole != NULL)
        printf("wrote %s after %.1f s on %d rank%s\n", survey->output, seconds, slab->ranks,
               slab->ranks == 1 ? "" : "s");
    free(whole);
    free(image);
    return written;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    Survey survey = {.width = 400, .shots = 4, .output = "image.pgm"};
    bool parsed = parse(&survey, argc, argv);
    Slab slab = slab_of(MPI_COMM_WORLD, survey.width, survey.width / 2);

    int status = 2;
    if (parsed && slab.ranks <= slab.width / HALO)
        status = migrate(&survey, &slab) ? 0 : 1;
    else if (slab.rank == 0 && parsed)
        fprintf(stderr, "rankwise-seismic: this width takes %d ranks at most\n", slab.width / HALO);
    else if (slab.rank == 0)
        fputs(USAGE, stderr);
    MPI_Finalize();
    return status;
}
