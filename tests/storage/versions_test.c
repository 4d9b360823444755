/* The stores that are kept of each format, and what docs/store.md says of the current one. */
#include <inttypes.h>
#include <sqlite3.h>
#include <unistd.h>

#include "storage/schema.h"
#include "tests/storage/samples.h"

static void copy_kept_store(int version)
{
    const test_path kept = source_path(wf_format("tests/storage/formats/%d.db", version).text);
    if (access(kept.text, R_OK) != 0)
        test_fail("no store of format %d is kept; docs/store.md says how to make one", version);
    copy_store(kept.text);
    assert_int_equal(raw_sql("PRAGMA user_version"), version);
}

static void kept_stores_are_in_step_with_the_schema(void **state)
{
    (void)state;
    for (int version = 1; version <= wf_current_schema.version; version++) {
        copy_kept_store(version);
        sqlite3 *db = NULL;
        require(sqlite3_open(scratch_path("weft.db").text, &db) == SQLITE_OK);
        wf_error err = {0};
        const bool same = wf_schema_identify(db, &wf_current_schema, &(int){0}, &err);
        sqlite3_close(db);
        if (!same)
            test_fail(
                "format %d has changed. If it was released, add a migration instead. If not:\n"
                "  rm tests/storage/formats/%d.db && build/weft run --db "
                "tests/storage/formats/%d.db tests/storage/formats/make.lua\n(%s)",
                version, version, version, err.message);
    }
}

static void kept_stores_open_whole_list_check_and_resume(void **state)
{
    (void)state;
    const char *const names[] = {"words", "draws", "frames", "agent", "tuned"};
    for (int version = 1; version <= wf_current_schema.version; version++) {
        copy_kept_store(version);
        const int64_t points = raw_sql("SELECT count(*) FROM metrics");
        assert_contains(weft_ok("check").out, wf_format("6 runs, with %" PRId64, points).text);
        assert_int_equal(raw_sql("PRAGMA user_version"), wf_current_schema.version);
        weft_ok("export", "frames", "frames.png", "--what", "summary");
        const char *listing = weft_ok("runs").out;
        for (int i = 0; i < WF_COUNT(names); i++) {
            assert_contains(listing, names[i]);
            weft_ok("show", names[i]);
            assert_contains(weft_ok("resume", names[i], "--steps", "6").err, "from step 4");
        }
        assert_int_equal(raw_sql("SELECT count(*) FROM runs WHERE status = 'done' AND step = 6"),
                         WF_COUNT(names));
        weft_ok("check");
    }
}

static void kept_agents_and_tuned_models_compute_what_they_did(void **state)
{
    (void)state;
    for (int version = 1; version <= wf_current_schema.version; version++) {
        copy_kept_store(version);
        for (const char *const *name = WORDS("agent", "trial", "tuned"); *name; name++)
            weft_ok("rerun", *name);
    }
}

static const char *read_manual(void)
{
    if (!scratch_exists("store.md"))
        require(symlink(source_path("docs/store.md").text, scratch_path("store.md").text) == 0);
    return scratch_read("store.md");
}

static void example_queries_of_the_manual_give_rows(void **state)
{
    (void)state;
    const char fence[] = "```sql\n";
    int count = 0;
    for (const char *at = read_manual(); (at = strstr(at, fence)); count++) {
        at += strlen(fence);
        wf_text query = {0};
        wf_text_add_bytes(&query, at, strstr(at, "```") - at);
        const char *rows = strchr(weft_ok("sql", wf_text_string(&query)).out, '\n') + 1;
        if (!rows[0] || strncmp(rows, "NULL", 4) == 0)
            test_fail("no rows from %s", wf_text_string(&query));
        wf_text_clear(&query);
    }
    assert_true(count >= 3);
}

/* The row of the manual's table that starts with the name. */
static bool is_documented(const char *manual, const char *table, const char *column)
{
    const char *row = strstr(manual, wf_format("\n| `%s`", table).text);
    const char *found = row ? strstr(row, wf_format("`%s`", column).text) : NULL;
    return found && found < strchr(row + 1, '\n');
}

static int require_documented(void *manual, int count, char **values, char **names)
{
    (void)count;
    (void)names;
    if (!is_documented(*(const char **)manual, values[0], values[1]))
        test_fail("docs/store.md lacks the column %s.%s", values[0], values[1]);
    return 0;
}

static void manual_lists_every_column(void **state)
{
    (void)state;
    const char *manual = read_manual();
    sqlite3 *db = NULL;
    require(sqlite3_open(scratch_path("weft.db").text, &db) == SQLITE_OK);
    assert_int_equal(sqlite3_exec(db,
                                  "SELECT t.name, c.name FROM sqlite_schema AS t,"
                                  " pragma_table_info(t.name) AS c WHERE t.name NOT LIKE 'sqlite%'",
                                  require_documented, &manual, NULL),
                     SQLITE_OK);
    sqlite3_close(db);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(kept_stores_are_in_step_with_the_schema),
        cmocka_unit_test(kept_stores_open_whole_list_check_and_resume),
        cmocka_unit_test(kept_agents_and_tuned_models_compute_what_they_did),
        samples_test(example_queries_of_the_manual_give_rows),
        samples_test(manual_lists_every_column),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
