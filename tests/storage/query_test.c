/* The user's own SQL. */
#include <inttypes.h>

#include "src/base/system.h"
#include "tests/storage/fixture.h"

static bool add_columns(void *out, const char *const *names, int count, wf_error *err)
{
    (void)err;
    for (int i = 0; i < count; i++)
        wf_text_add(out, "%s ", names[i]);
    return true;
}

static bool add_row(void *out, const wf_cell *cells, int count, wf_error *err)
{
    (void)err;
    wf_text_add(out, "|");
    for (const wf_cell *cell = cells; cell < cells + count; cell++) {
        if (cell->type == WF_CELL_INTEGER)
            wf_text_add(out, " %" PRId64, cell->integer);
        else if (cell->type == WF_CELL_REAL)
            wf_text_add(out, " %.2f", cell->real);
        else if (cell->type == WF_CELL_NULL)
            wf_text_add(out, " null");
        else
            wf_text_add(out, " %s:%.*s", cell->type == WF_CELL_TEXT ? "text" : "blob",
                        (int)cell->length, cell->bytes);
    }
    return true;
}

/* The rows, or the message. */
static wf_phrase ask(wf_store *store, const char *sql)
{
    wf_text out = {0};
    wf_error err = {0};
    const bool ok = wf_store_query(store, sql, &(wf_row_reader){&out, add_columns, add_row}, &err);
    const wf_phrase answer = wf_format("%s", ok ? wf_text_string(&out) : err.message);
    wf_text_clear(&out);
    return answer;
}

static void view_of_metrics_has_every_point(void **state)
{
    assert_string_equal(ask(*state, "SELECT * FROM metrics").text, "run name step value ");
    store_run(*state, NULL, 2);
    assert_string_equal(ask(*state, "SELECT * FROM metrics ORDER BY step; -- both").text,
                        "run name step value | 1 text:loss 1 1.00| 1 text:loss 2 0.50");
}

static void cells_keep_their_types(void **state)
{
    assert_string_equal(ask(*state, "SELECT NULL a, '' b, x'4142' c, x'' d").text,
                        "a b c d | null text: blob:AB blob:");
}

static void statement_that_would_write_is_refused(void **state)
{
    const int64_t id = store_run(*state, NULL, 2);
    const wf_phrase copy = wf_format("VACUUM INTO '%s'", scratch_path("other.db").text);
    const wf_phrase attach = wf_format("ATTACH '%s' AS other", scratch_path("other.db").text);
    const char *const statements[] = {
        "DELETE FROM points",
        "DELETE FROM points RETURNING step",
        "WITH doomed AS (SELECT 1) DELETE FROM runs",
        "DROP TABLE points",
        "CREATE TEMP TABLE scratch (x)",
        "PRAGMA user_version = 7",
        "PRAGMA journal_mode = DELETE",
        "COMMIT",
        copy.text,
        attach.text,
    };
    for (int i = 0; i < WF_COUNT(statements); i++)
        assert_contains(ask(*state, statements[i]).text, "may only read");
    assert_contains(ask(*state, "SELECT 1; DELETE FROM points").text, "one statement");
    assert_int_equal(assert_losses(*state, id), 2);
    assert_false(scratch_exists("other.db"));
}

static void mistake_in_a_query_is_explained(void **state)
{
    assert_contains(ask(*state, " -- nothing").text, "the query is empty");
    assert_contains(ask(*state, "SELEKT 1").text, "syntax error");
    assert_contains(ask(*state, "SELECT * FROM losses").text, "metrics(run, name, step, value)");
}

static void interrupt_stops_an_endless_query(void **state)
{
    wf_interrupt_set(true);
    const wf_phrase answer =
        ask(*state, "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
                    " SELECT count(*) FROM n");
    wf_interrupt_set(false);
    assert_string_equal(answer.text, "interrupted");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(view_of_metrics_has_every_point),
        store_test(cells_keep_their_types),
        store_test(statement_that_would_write_is_refused),
        store_test(mistake_in_a_query_is_explained),
        store_test(interrupt_stops_an_endless_query),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
