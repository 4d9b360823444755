/* The file: its format version, and files that are foreign, newer or damaged. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "storage/schema.h"
#include "tests/storage/samples.h"

/* Reading and writing both fail with `cause`, and neither changes a byte. */
static void assert_refused_untouched(wf_store *store, const char *cause)
{
    const uint64_t before = store_hash();
    wf_error err = {0};
    wf_run_list runs = {0};
    assert_false(wf_store_list_runs(store, 0, &runs, &err));
    assert_contains(err.message, cause);
    test_run run;
    err = (wf_error){0};
    assert_false(run_begin(&run, store, 0, 0, NULL, &err));
    assert_contains(err.message, cause);
    assert_int_equal(store_hash(), before);
    assert_false(scratch_exists("weft.db-wal"));
}

static void reading_creates_no_file(void **state)
{
    wf_error err = {0};
    wf_run_list runs = {0};
    assert_ok(wf_store_list_runs(*state, 0, &runs, &err), err);
    assert_int_equal(runs.count, 0);
    assert_null(wf_recording_new(*state, 1, &err));
    assert_contains(err.message, "no runs yet");
    assert_false(scratch_exists("weft.db"));
}

static void store_at_rest_is_one_file_with_its_format_version(void **state)
{
    scratch_write("weft.db", ""); /* as `mktemp` leaves it */
    assert_losses(*state, store_run(*state, NULL, 3));
    assert_false(scratch_exists("weft.db-wal"));
    assert_false(scratch_exists("weft.db-shm"));
    assert_int_equal(raw_sql("PRAGMA application_id"), 0x77656674);
    assert_int_equal(raw_sql("PRAGMA user_version"), 1);
    assert_int_equal(raw_sql("SELECT count(*) FROM metrics WHERE run = 1 AND name = 'loss'"), 3);
}

static void newer_store_is_refused_untouched(void **state)
{
    store_run(*state, NULL, 1);
    raw_sql("PRAGMA user_version = 99");
    assert_refused_untouched(*state, "has format 99");
}

static void database_of_another_program_is_refused_untouched(void **state)
{
    raw_sql("CREATE TABLE runs (distance)");
    assert_refused_untouched(*state, "another program's database");
}

static void file_that_is_no_database_is_refused_untouched(void **state)
{
    scratch_write("weft.db", "Notes that are long enough to be taken for a header.\n");
    assert_refused_untouched(*state, "is not a weft store");
    scratch_write("weft.db", "x");
    assert_refused_untouched(*state, "is not a weft store");
}

static void store_that_is_cut_off_is_refused_untouched(void **state)
{
    store_run(*state, NULL, 1);
    require(truncate(scratch_path("weft.db").text, store_size() / 2) == 0);
    assert_refused_untouched(*state, "damaged or cut off");
}

static void place_that_cannot_hold_a_store_is_named(void **state)
{
    (void)state;
    require(mkdir(scratch_path("folder").text, 0700) == 0);
    const char *const cases[][2] = {{"folder", "is a folder"}, {"absent/weft.db", "No such file"}};
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_error err = {0};
        wf_store *store = wf_store_open(scratch_path(cases[i][0]).text, &err);
        test_run run;
        assert_false(run_begin(&run, store, 0, 0, NULL, &err));
        assert_contains(err.message, cases[i][1]);
        assert_contains(err.message, "--db");
        wf_store_close(store);
    }
}

static void name_that_sqlite_would_interpret_is_only_a_name(void **state)
{
    (void)state;
    const char *name = "file:a b?mode=memory#%41";
    wf_error err = {0};
    wf_store *store = wf_store_open(scratch_path(name).text, &err);
    assert_losses(store, store_run(store, NULL, 2));
    wf_store_close(store);
    assert_true(scratch_exists(name));
}

static void read_only_store_can_be_read_but_not_written(void **state)
{
    enum { NOBODY = 65534 };
    const int64_t id = store_run(*state, NULL, 2);
    require(chmod(scratch_path("weft.db").text, 0444) == 0);
    require(chmod(scratch_path("").text, 0755) == 0);
    const bool is_root = getuid() == 0; /* whom permissions do not bind */
    if (is_root && setresuid(NOBODY, NOBODY, 0) != 0)
        skip();
    wf_error reading = {0};
    wf_error writing = {0};
    wf_bundle tensors = {0};
    test_run run;
    const bool was_read = wf_store_read_checkpoint(*state, id, 2, &tensors, &reading);
    const bool was_written = run_begin(&run, *state, 0, 0, NULL, &writing);
    wf_bundle_clear(&tensors);
    require(!is_root || setresuid(0, 0, 0) == 0);

    assert_ok(was_read, reading);
    assert_false(was_written);
    assert_contains(writing.message, "Permission denied");
    assert_false(scratch_exists("weft.db-wal"));
}

static void assert_checkpoint_damaged(wf_store *store, int64_t id, const char *cause)
{
    wf_error err = {0};
    wf_bundle tensors = {0};
    assert_false(wf_store_read_checkpoint(store, id, 1, &tensors, &err));
    assert_contains(err.message, cause);
    assert_int_equal(tensors.count, 0);
}

static void flipped_bit_in_a_checkpoint_is_noticed(void **state)
{
    const int64_t id = store_run(*state, NULL, 1);
    const float values[] = {123456, 123457}; /* neighbours in weights_at(1) */
    const char *bytes = scratch_read("weft.db");
    const char *found = memmem(bytes, (size_t)store_size(), values, sizeof values);
    FILE *file = fopen(scratch_path("weft.db").text, "r+b");
    require(found && file && fseek(file, found - bytes, SEEK_SET) == 0);
    require(fputc(*found ^ 1, file) != EOF && fclose(file) == 0);

    assert_checkpoint_damaged(*state, id, "'weights': its data does not match its checksum");
    assert_int_equal(assert_losses(*state, id), 1);
}

static void checkpoint_with_altered_rows_is_noticed(void **state)
{
    const char *const cases[][2] = {
        {"DELETE FROM chunks WHERE start > 0", "part of its data is missing"},
        {"DELETE FROM chunks WHERE start = 0", "checksum"},
        {"UPDATE chunks SET data = zeroblob(2000000)", "checksum"},
        {"UPDATE tensors SET dtype = 'int32'", "checksum"},
        {"UPDATE tensors SET encoding = 'zlib'", "checksum"},
        {"UPDATE tensors SET shape = '[[\"i\",5]]'", "does not match its size"},
        {"UPDATE tensors SET shape = '[[\"i\",-5]]'", "cannot read the tensor 'weights'"},
        {"UPDATE tensors SET shape = 'nonsense'", "cannot read the tensor 'weights'"},
        {"DELETE FROM tensors", "holds 0 of its 1 tensors"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        require(remove_store(NULL) == 0);
        const int64_t id = store_run(*state, NULL, 1);
        raw_sql(cases[i][0]);
        assert_checkpoint_damaged(*state, id, cases[i][1]);
    }
}

static void trigger_in_a_store_is_never_run(void **state)
{
    const int64_t id = store_run(*state, NULL, 2);
    raw_sql("CREATE TRIGGER tidy AFTER INSERT ON runs BEGIN DELETE FROM points; END");
    store_run(*state, NULL, 1);
    assert_int_equal(assert_losses(*state, id), 2);
}

static bool migrate_by(const char *second, const char *third, wf_error *err)
{
    const char *const migrations[] = {wf_current_schema.migrations[0], second, third};
    sqlite3 *db = NULL;
    require(sqlite3_open(scratch_path("weft.db").text, &db) == SQLITE_OK);
    const bool ok = wf_schema_migrate(db, &(wf_schema){migrations, WF_COUNT(migrations)}, err);
    sqlite3_close(db);
    return ok;
}

static void migrations_apply_all_together_or_not_at_all(void **state)
{
    store_run(*state, NULL, 2);
    wf_error err = {0};
    assert_false(migrate_by("CREATE TABLE two (x)", "not SQL", &err));
    assert_int_equal(raw_sql("PRAGMA user_version"), 1);

    assert_ok(migrate_by("CREATE TABLE two (x)", "INSERT INTO two SELECT step FROM points", &err),
              err);
    assert_int_equal(raw_sql("PRAGMA user_version"), 3);
    assert_int_equal(raw_sql("SELECT count(*) FROM two"), 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(reading_creates_no_file),
        store_test(store_at_rest_is_one_file_with_its_format_version),
        store_test(newer_store_is_refused_untouched),
        store_test(database_of_another_program_is_refused_untouched),
        store_test(file_that_is_no_database_is_refused_untouched),
        store_test(store_that_is_cut_off_is_refused_untouched),
        store_test(place_that_cannot_hold_a_store_is_named),
        store_test(name_that_sqlite_would_interpret_is_only_a_name),
        store_test(read_only_store_can_be_read_but_not_written),
        store_test(flipped_bit_in_a_checkpoint_is_noticed),
        store_test(checkpoint_with_altered_rows_is_noticed),
        store_test(trigger_in_a_store_is_never_run),
        store_test(migrations_apply_all_together_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
