/* `rankwise forecast`: the agent's forecaster, on a recorded series. */
#include <stdio.h>

#include "agent/forecast/forecaster.h"
#include "common/units.h"
#include "tools/cli/print.h"
#include "tools/offline/commands.h"
#include "tools/offline/series_file.h"
#include "tools/simulate/lines.h"

static bool parse_ahead(const char *text, double *seconds, GError **error)
{
    return (rw_read_number(text, seconds, NULL) && *seconds > 0) ||
           rw_parse_duration(text, seconds, NULL) ||
           rw_fail_usage(error, "--ahead: '%s' is not a number of seconds above 0", text);
}

static void predict_each(const GArray *rows, double ahead, json_t *array)
{
    g_autoptr(RwForecaster) forecaster = rw_forecaster_new(ahead);
    for (guint i = 0; i < rows->len; i++) {
        const RwSeriesRow *row = &g_array_index(rows, RwSeriesRow, i);
        RwForecast forecast =
            rw_forecaster_step(forecaster, row->seconds, row->watts, (RwCircumstances){0});
        if (array == NULL)
            printf("%.15g,%.3f\n", row->seconds + ahead, forecast.value);
        else
            json_array_append_new(array,
                                  json_pack("{sfsfsssf}", "unix_s", row->seconds + ahead,
                                            "predicted_watts", forecast.value, "predictor",
                                            forecast.predictor, "lstm_watts", forecast.lstm));
    }
}

int rw_offline_forecast(char **argv, GError **error)
{
    g_autofree char *ahead_text = NULL;
    gboolean json = FALSE;
    const GOptionEntry options[] = {
        {"ahead", 0, 0, G_OPTION_ARG_STRING, &ahead_text, "How far (default: 10)", "SECONDS"},
        RW_JSON_OPTION(&json),
        {NULL},
    };
    double ahead;
    char **paths = rw_cli_parse(&rw_command_forecast, argv, options, error);
    if (paths == NULL || !parse_ahead(ahead_text ?: "10", &ahead, error))
        return RW_EXIT_FAILED;
    g_autoptr(GArray) rows = rw_series_file_read(paths[0], error);
    if (rows == NULL)
        return RW_EXIT_FAILED;

    json_t *array = json ? json_array() : NULL;
    if (!json)
        puts("unix_s,predicted_watts");
    predict_each(rows, ahead, array);
    if (json)
        rw_print_json(array);
    return 0;
}
