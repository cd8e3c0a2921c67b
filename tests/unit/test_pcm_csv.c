#include "agent/sensors/pcm_csv.h"

enum {
    CASES = 500,
    MOST_SOCKETS = 8,
};

typedef struct {
    GString *rows[3]; /* groups, names, sample */
    char separator;
    bool quoted, decimal_comma;
    int sockets;
    RwPcmSocket truth[MOST_SOCKETS];
} Recording;

static void add_cell(Recording *recording, const char *group, const char *name, const char *value)
{
    const char *cells[] = {group, name, value}, *quote = recording->quoted ? "\"" : "";
    for (int row = 0; row < 3; row++)
        g_string_append_printf(recording->rows[row], "%s%s%s%c", quote, cells[row], quote,
                               recording->separator);
}

static double add_rate(Recording *recording, GRand *dice, const char *group, const char *name)
{
    double rate = g_rand_int_range(dice, 0, 50000000) / 100.0;
    g_autofree char *text = g_strdup_printf("%8.2f", rate);
    add_cell(recording, group, name,
             recording->decimal_comma ? g_strdelimit(text, ".", ',') : text);
    return rate;
}

static void add_decoys(Recording *recording, GRand *dice, const char *group)
{
    static const char *const names[] = {
        "Ch0Read",           "Ch11PMM_Write",   "P. Write (T/s)",    " PMM_Write (MB/s)",
        "PMM_Read (MB/s)",   "HBM Read (MB/s)", " HBM Write (MB/s)", "CXL.mem_P0Read",
        "NM miss Bw (MB/s)", "Memory (MB/s)",   "MCDRAM Read (MB/s)"};
    for (int left = g_rand_int_range(dice, 0, 12); left > 0; left--) {
        const char *name = names[g_rand_int_range(dice, 0, G_N_ELEMENTS(names))];
        if (g_rand_boolean(dice))
            add_rate(recording, dice, group, name);
        else
            add_cell(recording, group, name, "");
    }
}

static Recording make_recording(GRand *dice)
{
    Recording recording = {{g_string_new(NULL), g_string_new(NULL), g_string_new(NULL)},
                           ",;\t"[g_rand_int_range(dice, 0, 3)],
                           g_rand_boolean(dice),
                           .sockets = g_rand_int_range(dice, 1, MOST_SOCKETS + 1)};
    recording.decimal_comma =
        (recording.separator != ',' || recording.quoted) && g_rand_boolean(dice);
    bool phi = g_rand_boolean(dice);
    add_cell(&recording, "", "Date", "2024-02-12");
    add_cell(&recording, "", "Time", "21:04:08.168");
    for (int socket = 0; socket < recording.sockets; socket++) {
        g_autofree char *group = g_strdup_printf("SKT%d", socket);
        add_decoys(&recording, dice, group);
        recording.truth[socket].read_mb_s =
            add_rate(&recording, dice, group, phi ? "DDR4 Read (MB/s)" : "Mem Read (MB/s)");
        recording.truth[socket].write_mb_s =
            add_rate(&recording, dice, group, phi ? " DDR4 Write (MB/s)" : "Mem Write (MB/s)");
        add_decoys(&recording, dice, group);
    }
    add_rate(&recording, dice, "System", "Memory");
    return recording;
}

static void clear_recording(Recording *recording)
{
    for (int row = 0; row < 3; row++)
        g_string_free(recording->rows[row], TRUE);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Recording, clear_recording)

static void assert_no_sample(RwPcmCsv *csv, const char *line)
{
    g_autoptr(GArray) sockets = rw_pcm_csv_read(csv, line, NULL);
    g_assert_nonnull(sockets);
    g_assert_cmpuint(sockets->len, ==, 0);
}

static void assert_reads(RwPcmCsv *csv, const Recording *recording)
{
    assert_no_sample(csv, "Disabling RDT usage because PCM_NO_RDT=1 environment variable is set.");
    assert_no_sample(csv, recording->rows[0]->str);
    assert_no_sample(csv, recording->rows[1]->str);
    assert_no_sample(csv, "");
    g_autoptr(GArray) sockets = rw_pcm_csv_read(csv, recording->rows[2]->str, NULL);
    g_assert_nonnull(sockets);
    g_assert_cmpint(sockets->len, ==, recording->sockets);
    for (int i = 0; i < recording->sockets; i++) {
        const RwPcmSocket *socket = &g_array_index(sockets, RwPcmSocket, i);
        g_assert_cmpint(socket->socket, ==, i);
        g_assert_cmpfloat(socket->read_mb_s, ==, recording->truth[i].read_mb_s);
        g_assert_cmpfloat(socket->write_mb_s, ==, recording->truth[i].write_mb_s);
    }
}

/* One reader for all, as for recordings that were appended to one file. */
static void test_any_layout(void)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(1);
    g_autoptr(RwPcmCsv) csv = rw_pcm_csv_new();
    for (int i = 0; i < CASES; i++) {
        g_auto(Recording) recording = make_recording(dice);
        assert_reads(csv, &recording);
    }
}

static void test_damage_is_survived(void)
{
    g_autoptr(GRand) dice = g_rand_new_with_seed(2);
    g_autoptr(RwPcmCsv) csv = rw_pcm_csv_new();
    for (int i = 0; i < CASES; i++) {
        g_auto(Recording) recording = make_recording(dice);
        for (int row = 0; row < 3; row++) {
            g_autofree char *line = g_strdup(recording.rows[row]->str);
            for (int hits = g_rand_int_range(dice, 0, 3); hits > 0; hits--)
                line[g_rand_int_range(dice, 0, (int)recording.rows[row]->len)] =
                    ",;\"-x\xff"[g_rand_int_range(dice, 0, 7)];
            g_autoptr(GError) error = NULL;
            g_autoptr(GArray) sockets = rw_pcm_csv_read(csv, line, &error);
            g_assert_true((sockets == NULL) != (error == NULL));
        }
        assert_reads(csv, &recording);
    }
}

static void test_refusals(void)
{
    static const char *const cases[][2] = {
        {"2024,1,,7", "SKT0: '' is not a rate*"},
        {"2024,-1,2,7", "SKT0: '-1' is not a rate*"},
        {"2024,nan,2,7", "SKT0: 'nan' is not a rate*"},
        {"2024,\"1,234\",2,7", "SKT0: '1,234' is not a rate*"},
        {"2024,1,5,2,5,7", "6 columns, where the header has 4"},
        {"2024,1,2", "3 columns, where the header has 4"},
    };
    g_autoptr(RwPcmCsv) csv = rw_pcm_csv_new();
    assert_no_sample(csv, ",SKT0,SKT0,System");
    assert_no_sample(csv, "Date,Mem Read (MB/s),Mem Write (MB/s),Memory");
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(rw_pcm_csv_read(csv, cases[i][0], &error));
        g_assert_true(g_pattern_match_simple(cases[i][1], error->message));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/pcm-csv/any-layout", test_any_layout);
    g_test_add_func("/pcm-csv/damage-is-survived", test_damage_is_survived);
    g_test_add_func("/pcm-csv/refusals", test_refusals);
    return g_test_run();
}
