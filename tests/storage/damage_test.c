/* A store is data: whatever it holds, each command works or fails with a message. $WEFT_ROUNDS and
 * $WEFT_SEED make a longer or another search of it. */
#include <inttypes.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "src/base/random.h"
#include "src/base/system.h"
#include "tests/storage/samples.h"

enum { PATIENCE_SECONDS = 3, USUAL_ROUNDS = 2 };

/* "RUN" stands for each run that is tried. */
static const char *const commands[][7] = {
    {"check"},
    {"runs"},
    {"runs", "--json"},
    {"sql", "SELECT * FROM runs JOIN metrics ON run = id"},
    {"show", "RUN"},
    {"show", "RUN", "--json", "--play"},
    {"plot", "RUN"},
    {"watch", "RUN"},
    {"decode", "RUN", "--length", "2"},
    {"export", "RUN", "out.csv"},
    {"export", "RUN", "out.json"},
    {"export", "RUN", "out.png"},
    {"export", "RUN", "out.db"},
    {"export", "RUN", "out.safetensors"},
    {"export", "RUN", "events/"},
    {"import", "weft.db", "--db", "other.db"},
    {"replay", "RUN"},
    {"compare", "RUN", "1", "2"},
    {"rerun", "RUN"},
    {"fork", "RUN", "--steps", "5"},
    {"resume", "RUN", "--steps", "5"},
    {"note", "RUN", "odd"},
    {"log", "RUN", "score", "1"},
    {"delete", "RUN", "--yes"},
    {"gc", "--checkpoints"},
};

static const char *const odd_values[] = {
    "NULL",
    "0",
    "-1",
    "2147483648",
    "9223372036854775807",
    "-9223372036854775808",
    "0.5",
    "9e999",
    "''",
    "x'00ff'",
    "'a' || char(27) || '[2J%n%s' || CAST(x'ff00c3' AS TEXT)",
    "printf('%.9999c', 'x')",
    "printf('%.9999c', '[')",
    "'[]'",
    "'{}'",
    "'null'",
    "'[[\"i\",281474976710656]]'",
    "'io.open(\"executed\", \"w\")'",
};

static const char *const odd_json[] = {
    "null",  "0",  "-1", "1",    "3",       "2147483648",         "9223372036854775807",
    "1e300", "[]", "{}", "\"\"", "\"add\"", "\"\\u001b[2J%n%s\"", "[[\"i\",0]]",
};

static wf_random chance;

static int64_t setting(const char *name, int64_t otherwise)
{
    int64_t value = 0;
    return getenv(name) && wf_parse_integer(getenv(name), &value) ? value : otherwise;
}

static int64_t below(int64_t count)
{
    return (int64_t)wf_random_below(&chance, count);
}

/* A store may ask for any amount of work, but that must stop when the user says so. */
static program_result run_for_a_while(const char *const *words)
{
    const program running = program_start(NULL, words);
    const double deadline = wf_seconds() + PATIENCE_SECONDS;
    siginfo_t ended = {0};
    while (waitid(P_PID, (id_t)running.pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0 &&
           !ended.si_pid && wf_seconds() < deadline)
        usleep(500);
    if (!ended.si_pid)
        require(kill(running.pid, SIGINT) == 0);
    return program_wait(running);
}

static bool is_clean(program_result result)
{
    if (strstr(result.err, "Sanitizer") || strstr(result.err, "runtime error") ||
        strchr(result.out, '\x1b') || strchr(result.err, '\x1b') || scratch_exists("executed"))
        return false;
    if (result.status == 1 || result.status == 2)
        return strstr(result.err, "weft: ") != NULL;
    return result.status == 0 || result.status == 128 + SIGINT || result.status == -SIGINT;
}

/* With a `cause`, every command must fail for it. */
static void try_commands(int64_t run, const char *damage, const char *cause)
{
    const wf_phrase id = wf_format("%" PRId64, run);
    unlink(scratch_path("other.db").text);
    unlink(scratch_path("out.db").text);
    for (int i = 0; i < WF_COUNT(commands); i++) {
        const char *words[WF_COUNT(commands[0]) + 1] = {0};
        for (int w = 0; w < WF_COUNT(commands[0]) && commands[i][w]; w++)
            words[w] = wf_same(commands[i][w], "RUN") ? id.text : commands[i][w];
        const program_result result = run_for_a_while(words);
        if (!is_clean(result) || (cause && (result.status != 1 || !strstr(result.err, cause))))
            test_fail("after %s, '%s' on run %s ended with %d: %s", damage, words[0], id.text,
                      result.status, result.err);
    }
}

/* Runs a statement that constraints may refuse. Gives one of the rows that it returns. */
static wf_phrase pick(const char *statement)
{
    sqlite3 *db = NULL;
    sqlite3_stmt *rows = NULL;
    require(sqlite3_open(scratch_path("weft.db").text, &db) == SQLITE_OK);
    if (sqlite3_prepare_v2(db, statement, -1, &rows, NULL) != SQLITE_OK)
        test_fail("%s: %s", statement, sqlite3_errmsg(db));
    wf_phrase picked = {0};
    for (int64_t seen = 1; sqlite3_step(rows) == SQLITE_ROW; seen++)
        if (below(seen) == 0)
            picked = wf_format("%s", sqlite3_column_text(rows, 0));
    sqlite3_finalize(rows);
    sqlite3_close(db);
    return picked;
}

/* Each does one thing to the store, says what, and may name the run that it concerns. */
typedef wf_phrase damage(int64_t *run);

static wf_phrase spoil_column(int64_t *run)
{
    raw_sql(wf_format("INSERT INTO changes VALUES (%" PRId64 ", 5, 'learning_rate', '0.1');"
                      "INSERT INTO tags VALUES (1, 'a')",
                      *run)
                .text);
    const wf_phrase target = pick("SELECT t.name || ' SET ' || c.name FROM sqlite_schema AS t,"
                                  " pragma_table_info(t.name) AS c WHERE t.type = 'table'");
    const wf_phrase update =
        wf_format("UPDATE OR IGNORE %s = %s", target.text, odd_values[below(WF_COUNT(odd_values))]);
    pick(update.text);
    return update;
}

static wf_phrase spoil_json(int64_t *run)
{
    const char *const columns[][2] = {{"recipes", "config"},
                                      {"recipes", "graphs"},
                                      {"recipes", "graphs"},
                                      {"recipes", "options"},
                                      {"media", "details"}};
    const char *const *column = columns[below(WF_COUNT(columns))];
    const wf_phrase place = pick(wf_format("SELECT run || quote(fullkey) FROM %s, json_tree(%s)"
                                           " WHERE run = %" PRId64 " OR '%s' = 'media'",
                                           column[0], column[1], *run, column[0])
                                     .text);
    if (!place.text[0]) /* The run has nothing there. */
        return spoil_json(run);
    *run = place.text[0] - '0';
    const wf_phrase update =
        wf_format("UPDATE %s SET %s = json_set(%s, %s, json('%s')) WHERE run = %" PRId64, column[0],
                  column[1], column[1], place.text + 1, odd_json[below(WF_COUNT(odd_json))], *run);
    pick(update.text);
    return update;
}

static wf_phrase spoil_bits(int64_t *run)
{
    (void)run;
    const int64_t count = 1 + below(40);
    for (int64_t i = 0; i < count; i++)
        flip_bit(below(8 * store_size()));
    return wf_format("%" PRId64 " flipped bits", count);
}

static void search(damage *spoil)
{
    const int64_t first = setting("WEFT_SEED", 1);
    for (int64_t seed = first; seed < first + setting("WEFT_ROUNDS", USUAL_ROUNDS); seed++) {
        chance = wf_random_start((wf_key){(uint64_t)seed, 0}, 0, 0);
        restore_samples(NULL);
        int64_t run = 1 + below(SAMPLE_RUNS);
        const wf_phrase what = spoil(&run);
        try_commands(run, wf_format("seed %" PRId64 ", %s", seed, what.text).text, NULL);
    }
}

static void any_value_in_any_column_is_handled(void **state)
{
    (void)state;
    search(spoil_column);
}

static void any_value_inside_stored_json_is_handled(void **state)
{
    (void)state;
    search(spoil_json);
}

static void flipped_bits_anywhere_are_handled(void **state)
{
    (void)state;
    search(spoil_bits);
}

static void view_in_place_of_a_table_is_refused_by_every_command(void **state)
{
    (void)state;
    raw_sql("DROP TABLE points; CREATE VIEW points (series, step, value) AS"
            " WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT i, i, i FROM n");
    const uint64_t before = store_hash();
    try_commands(WORDS_RUN, "an endless view", "'points' is defined differently");
    assert_int_equal(store_hash(), before);
}

static void schema_that_would_compute_is_refused(void **state)
{
    const char *const cases[][2] = {
        {"DROP VIEW metrics; CREATE VIEW metrics AS SELECT 1", "'metrics' is defined differently"},
        {"ALTER TABLE runs ADD x CHECK (length(name) > 0)", "'runs' is defined differently"},
        {"DROP TABLE tags", "is missing"},
        {"CREATE INDEX x ON runs (length(name))", "'x' was added"},
        {"CREATE INDEX x ON runs (id) WHERE length(name)", "'x' was added"},
        {"CREATE TABLE x (a, b AS (length(a)))", "'x' was added"},
        {"CREATE TABLE x (a CHECK (length(a)))", "'x' was added"},
        {"CREATE TABLE x (a REFERENCES runs ON DELETE SET DEFAULT)", "'x' was added"},
        {"CREATE TABLE pragma_integrity_check (integrity_check)", "was added"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        restore_samples(state);
        raw_sql(cases[i][0]);
        assert_contains(assert_status(weft("check"), 1).err, cases[i][1]);
    }
}

static void additions_of_the_user_are_left_alone_and_never_run(void **state)
{
    (void)state;
    raw_sql("CREATE TABLE mine (a VARCHAR(9) UNIQUE); INSERT INTO mine VALUES ('kept');"
            "CREATE INDEX by_kind ON runs (kind); CREATE VIEW ids AS SELECT id FROM runs; ANALYZE;"
            "CREATE TRIGGER tidy AFTER UPDATE ON runs BEGIN DELETE FROM mine; END");
    weft_ok("resume", "words", "--steps", "5");
    weft_ok("check");
    assert_string_equal(weft_ok("sql", "SELECT a FROM mine").out, "a\nkept\n");
}

static void text_is_not_read_as_a_number(void **state)
{
    (void)state;
    raw_sql("UPDATE points SET value = 'high' WHERE step = 2");
    assert_contains(assert_status(weft("export", "words", "out.csv"), 1).err,
                    "wrong type in points.value");
    assert_contains(assert_status(weft("check"), 1).out, "the column points.value has");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_value_in_any_column_is_handled),
        cmocka_unit_test(any_value_inside_stored_json_is_handled),
        cmocka_unit_test(flipped_bits_anywhere_are_handled),
        samples_test(view_in_place_of_a_table_is_refused_by_every_command),
        cmocka_unit_test(schema_that_would_compute_is_refused),
        samples_test(additions_of_the_user_are_left_alone_and_never_run),
        samples_test(text_is_not_read_as_a_number),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
