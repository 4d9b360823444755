/* Runs that leave the store: as stores, as weights, for TensorBoard and for spreadsheets. */
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/e2e/small_runs.h"
#include "tests/storage/fixture.h"

#define TRAIN TRAIN_SMALL, "--mesh", "data:1", "--steps"

static void move(const char *from, const char *to)
{
    assert_int_equal(rename(scratch_path(from).text, scratch_path(to).text), 0);
}

static int no_files(void **state)
{
    unlink(scratch_path("out.db").text);
    return fresh_store(state);
}

#define sharing_test(test) cmocka_unit_test_setup(test, no_files)

static int64_t rows_of(const char *table)
{
    return raw_sql(wf_format("SELECT count(*) FROM [%s]", table).text);
}

/* Stores */

/* A new table fails this until the run here has a row in it, and the row arrives. */
static void every_table_travels(void **state)
{
    (void)state;
    weft_ok(TRAIN, "2");
    raw_sql("INSERT INTO changes VALUES (1, 2, 'learning_rate', '0.5');"
            "INSERT INTO tags VALUES (1, 'kept')");
    weft_ok("export", "1", "out.db");
    move("weft.db", "first.db");
    weft_ok("import", "out.db");
    json_t *tables = program_json(weft_ok(
        "sql", "--json",
        "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"));
    assert_true(json_array_size(tables) > 10);
    for (size_t i = 0; i < json_array_size(tables); i++) {
        const char *table = json_string_value(json_object_get(json_array_get(tables, i), "name"));
        if (rows_of(table) == 0)
            test_fail("no row of '%s' arrived", table);
        const wf_phrase all = wf_format("SELECT count(*) FROM [%s]", table);
        assert_string_equal(weft_ok("sql", all.text).out,
                            weft_ok("--db", "first.db", "sql", all.text).out);
    }
    json_decref(tables);
    const char *whole = "SELECT * FROM runs JOIN recipes ON run = id";
    assert_string_equal(weft_ok("sql", "--json", whole).out,
                        weft_ok("--db", "first.db", "sql", "--json", whole).out);
}

static void lineage_is_remapped_and_a_second_import_adds_nothing(void **state)
{
    (void)state;
    for (int i = 0; i < 3; i++)
        weft_ok(TRAIN, "2");
    raw_sql("UPDATE runs SET parent = 2, parent_step = 2 WHERE id = 3");
    weft_ok("export", "3", "out.db");
    assert_false(scratch_exists("out.db-wal"));
    remove_store(state);
    for (int i = 0; i < 2; i++)
        weft_ok(TRAIN, "2");
    assert_string_equal(weft_ok("import", "out.db").out,
                        "its run 2 is now run 3\nits run 3 is now run 4\n");
    assert_int_equal(raw_sql("SELECT parent FROM runs WHERE id = 4"), 3);
    assert_same_bits(1, 4);
    const int64_t chunks = rows_of("chunks");
    assert_contains(weft_ok("import", "out.db").out, "its run 3 was already here as run 4");
    assert_int_equal(rows_of("runs"), 4);
    assert_int_equal(rows_of("chunks"), chunks);

    weft_ok("--db", "out.db", "resume", "3", "--steps", "3");
    assert_contains(weft_ok("import", "out.db").out, "its run 3 is now run 5");
    assert_int_equal(raw_sql("SELECT parent FROM runs WHERE id = 5"), 3);
}

static void a_run_with_its_data_resumes_where_the_file_is_not(void **state)
{
    (void)state;
    weft_ok(TRAIN, "4");
    weft_ok(TRAIN, "2");
    weft_ok("export", "2", "bare.db");
    weft_ok("export", "2", "out.db", "--with-data");
    unlink(scratch_path("text.txt").text);
    assert_refused(weft("export", "2", "late.db", "--with-data"), 1, "no longer at");
    assert_false(scratch_exists("late.db"));
    assert_refused(weft("export", "2", "out.db"), 1, "would lose what it holds");
    raw_sql("UPDATE runs SET uid = 'another' WHERE id = 2");
    weft_ok("import", "bare.db");
    assert_status(weft("resume", "3", "--steps", "4"), 1);
    assert_contains(weft_ok("import", "out.db").out, "already here as run 3");
    weft_ok("resume", "3", "--steps", "4");
    assert_int_equal(
        raw_sql("SELECT count(*) FROM metrics a JOIN metrics b USING (name, step, value)"
                " WHERE a.run = 1 AND b.run = 3 AND name = 'loss'"),
        4);
}

static void a_bad_file_adds_nothing(void **state)
{
    (void)state;
    assert_refused(weft("import", "absent.db"), 1, "No such file");
    assert_refused(weft("import", "text.txt"), 1, "not a weft store");
    assert_false(scratch_exists("weft.db"));
    weft_ok(TRAIN, "1");
    weft_ok(TRAIN, "1");
    raw_sql("UPDATE runs SET name = 'last' WHERE id = 2");
    move("weft.db", "out.db");
    assert_refused(weft("import", "out.db"), 1, "last");
    assert_int_equal(rows_of("runs") + rows_of("chunks"), 0);

    weft_ok(TRAIN, "1");
    raw_sql(
        "UPDATE chunks SET checksum = checksum + 1 WHERE rowid = (SELECT max(rowid) FROM chunks)");
    move("weft.db", "out.db");
    assert_refused(weft("import", "out.db"), 1, "checksum");
    assert_false(scratch_exists("weft.db"));
}

static void a_cycle_of_parents_is_cut_and_no_copy_is_running(void **state)
{
    (void)state;
    weft_ok(TRAIN, "1");
    weft_ok(TRAIN, "1");
    raw_sql("UPDATE runs SET parent = 3 - id, status = 'running'");
    weft_ok("export", "1", "out.db");
    move("out.db", "weft.db");
    assert_int_equal(raw_sql("SELECT count(*) FROM runs WHERE status = 'interrupted'"), 2);
    assert_int_equal(raw_sql("SELECT count(parent) FROM runs"), 1);
}

static void an_export_never_replaces_other_runs(void **state)
{
    (void)state;
    weft_ok(TRAIN, "1");
    weft_ok("export", "1", "out.db");
    weft_ok("export", "1", "out.db");
    weft_ok("--db", "out.db", TRAIN, "1");
    assert_refused(weft("export", "1", "out.db"), 1, "would lose what it holds");
    weft_ok("--db", "out.db", "show", "2");
    assert_refused(weft("export", "1", "x.csv", "--with-data"), 2, "write a .db file");
    assert_refused(weft("export", "1", "x.csv", "--what", "weights"), 2, "a .safetensors file");
    assert_refused(weft("export", "1", "x.db", "--what", "metrics"), 2, "holds only 'run'");
}

static void an_export_never_replaces_what_only_the_file_has(void **state)
{
    (void)state;
    static const char *const edits[][3] = {
        {"log", "bleu", "5"},
        {"log", "said", "--text=hello"},
        {"tag", "paper", "best"},
        {"note", "only there", "--replace"},
    };
    weft_ok(TRAIN, "1");
    for (int i = 0; i < WF_COUNT(edits); i++) {
        weft_ok("export", "1", "out.db");
        weft_ok("--db", "out.db", edits[i][0], "1", edits[i][1], edits[i][2]);
        assert_refused(weft("export", "1", "out.db"), 1, "would lose what it holds");
        assert_contains(weft_ok("import", "out.db").out, "merged");
    }
    weft_ok("resume", "1", "--steps", "2");
    weft_ok("export", "1", "out.db");
    weft_ok("--db", "out.db", "name", "1", "theirs");
    assert_refused(weft("export", "1", "out.db"), 1, "would lose what it holds");
}

static void a_copy_that_went_another_way_is_another_run(void **state)
{
    static const char *const differences[] = {
        "INSERT INTO changes VALUES (1, 2, 'learning_rate', '0.5')",
        "UPDATE points SET value = value + 1 WHERE step = 2",
    };
    for (int i = 0; i < WF_COUNT(differences); i++) {
        no_files(state);
        weft_ok(TRAIN, "2");
        weft_ok("fork", "1", "--steps", "3");
        weft_ok("export", "2", "out.db");
        raw_sql("UPDATE runs SET uid = 'another' WHERE id = 2");
        raw_sql(differences[i]);
        assert_string_equal(weft_ok("import", "out.db").out,
                            "its run 1 is now run 3\nits run 2 is now run 4\n");
        assert_int_equal(raw_sql("SELECT parent FROM runs WHERE id = 4"), 3);
        assert_contains(weft_ok("import", "out.db").out, "its run 1 was already here as run 3");
        assert_int_equal(rows_of("runs"), 4);
    }
}

static void a_second_import_merges_and_overwrites_nothing(void **state)
{
    (void)state;
    weft_ok("new", "u");
    weft_ok("log", "u", "loss", "1");
    weft_ok("note", "u", "shared");
    weft_ok("export", "u", "out.db");
    weft_ok("log", "u", "loss", "2");
    weft_ok("note", "u", "ours");
    weft_ok("--db", "out.db", "log", "u", "loss", "3");
    weft_ok("--db", "out.db", "log", "u", "loss", "4");
    weft_ok("--db", "out.db", "log", "u", "said", "--text", "hello");
    weft_ok("--db", "out.db", "tag", "u", "best");
    weft_ok("--db", "out.db", "note", "u", "theirs");
    assert_string_equal(weft_ok("import", "out.db").out,
                        "its run 1 was already here as run 1\n  merged 1 logged point\n"
                        "  merged 1 logged text or picture\n  merged 1 tag\n"
                        "  merged 1 line of notes\n"
                        "  conflict: left 1 logged point in the file, and kept what is here\n");
    assert_null(strstr(weft_ok("import", "out.db").out, "merged"));
    assert_int_equal(raw_sql("SELECT sum(value) FROM points"), 1 + 2 + 4);
    assert_int_equal(raw_sql("SELECT step FROM runs WHERE notes = 'shared\nours\ntheirs'"), 3);
    assert_int_equal(rows_of("media") + rows_of("tags"), 2);
    weft_ok("check");
}

/* Other tools */

static wf_text read_bytes(const char *path)
{
    FILE *file = fopen(path, "rbe");
    require(file);
    wf_text bytes = {0};
    char block[4096];
    for (size_t count = 0; !feof(file) && !ferror(file);) {
        count = fread(block, 1, sizeof block, file);
        wf_text_add_bytes(&bytes, block, (int64_t)count);
    }
    fclose(file);
    require(bytes.length > 8);
    return bytes;
}

static int64_t length_at(const char *bytes)
{
    int64_t length;
    memcpy(&length, bytes, sizeof length);
    return length;
}

static void safetensors_hold_the_weights_without_gaps(void **state)
{
    (void)state;
    weft_ok(TRAIN, "2");
    weft_ok("export", "1", "w.safetensors");
    wf_text file = read_bytes(scratch_path("w.safetensors").text);
    const int64_t length = length_at(file.bytes);
    assert_int_equal(length % 8, 0);
    json_t *header = json_loadb(file.bytes + 8, (size_t)length, 0, NULL);
    wf_error err = {0};
    wf_store *store = wf_store_open(scratch_path("weft.db").text, &err);
    wf_bundle saved = {0};
    assert_ok(store && wf_store_read_checkpoint(store, 1, 2, &saved, &err), err);
    assert_in_range(json_object_size(header), 10, saved.count / 2); /* no optimizer's state */
    json_object_del(header, "__metadata__");
    int64_t reached = 0;
    for (void *at = json_object_iter(header); at; at = json_object_iter_next(header, at)) {
        const wf_tensor *weight = wf_bundle_get(&saved, json_object_iter_key(at));
        json_int_t from = 0;
        json_int_t to = 0;
        require(weight && json_unpack(json_object_iter_value(at), "{s[II]}", "data_offsets", &from,
                                      &to) == 0);
        assert_int_equal(from, reached);
        assert_int_equal(to - from, wf_tensor_bytes(weight));
        assert_memory_equal(file.bytes + 8 + length + from, wf_tensor_data(weight),
                            (size_t)(to - from));
        reached = to;
    }
    assert_int_equal(8 + length + reached, file.length);
    wf_bundle_clear(&saved);
    wf_store_close(store);
    json_decref(header);
    wf_text_clear(&file);
}

static void events_are_records_with_every_point_and_sample(void **state)
{
    (void)state;
    weft_ok(TRAIN, "3");
    weft_ok("export", "1", "board/");
    weft_ok("export", "1", "board", "--what", "tensorboard");
    glob_t found;
    require(glob(scratch_path("board/events.out.tfevents.*").text, 0, NULL, &found) == 0);
    assert_int_equal(found.gl_pathc, 1);
    wf_text file = read_bytes(found.gl_pathv[0]);
    /* The length 24 and its checksum, with which TensorFlow's own files of this version begin. */
    assert_memory_equal(file.bytes, "\x18\0\0\0\0\0\0\0\xa3\x7f\x4b\x22", 12);
    int64_t records = 0;
    int64_t at = 0;
    for (; at < file.length; at += 16 + length_at(file.bytes + at))
        records++;
    assert_int_equal(at, file.length);
    assert_int_equal(records, 1 + rows_of("points") + rows_of("media"));
    wf_text_clear(&file);
    unlink(found.gl_pathv[0]);
    globfree(&found);
}

static void stored_text_stays_text_and_every_number_is_kept(void **state)
{
    (void)state;
    weft_ok(TRAIN, "2");
    raw_sql("UPDATE series SET name = '=cmd(\"<x>\")' WHERE name = 'loss';"
            "UPDATE points SET value = iif(step = 1, NULL, -9e999) WHERE series ="
            " (SELECT id FROM series WHERE name LIKE '=%');"
            "UPDATE runs SET name = '</text><script>' || char(1, 65535, 27)");
    weft_ok("export", "1", "m.csv");
    assert_contains(scratch_read("m.csv"),
                    "1,\"'=cmd(\"\"<x>\"\")\",1,nan\n1,\"'=cmd(\"\"<x>\"\")\",2,-inf\n");
    weft_ok("export", "1", "m.json");
    assert_contains(scratch_read("m.json"), "[\"nan\", \"-inf\"]");
    weft_ok("export", "1", "r.svg", "--what", "replay");
    const char *svg = scratch_read("r.svg");
    assert_contains(svg, "&#60;script&#62;");
    assert_true(!strstr(svg, "<script") && !strstr(svg, "<x>") && !strpbrk(svg, "\001\033"));
    assert_null(strstr(svg, "\xef\xbf\xbf")); /* XML has no such character. */
}

static void csv_fields_are_never_formulas(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"z[1]", "z[1]"}, {"z[1,2]", "\"z[1,2]\""}, {"+1", "'+1"},        {"@a", "'@a"},
        {" =1", "' =1"},  {"\t1", "\"'\t1\""},      {"a;=1", "\"a;=1\""}, {"a\n=1", "\"a\n=1\""},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_text field = {0};
        wf_text_add_csv(&field, cases[i][0]);
        assert_string_equal(wf_text_string(&field), cases[i][1]);
        wf_text_clear(&field);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        sharing_test(every_table_travels),
        sharing_test(lineage_is_remapped_and_a_second_import_adds_nothing),
        sharing_test(a_run_with_its_data_resumes_where_the_file_is_not),
        sharing_test(a_bad_file_adds_nothing),
        sharing_test(a_cycle_of_parents_is_cut_and_no_copy_is_running),
        sharing_test(an_export_never_replaces_other_runs),
        sharing_test(an_export_never_replaces_what_only_the_file_has),
        sharing_test(a_copy_that_went_another_way_is_another_run),
        sharing_test(a_second_import_merges_and_overwrites_nothing),
        sharing_test(safetensors_hold_the_weights_without_gaps),
        sharing_test(events_are_records_with_every_point_and_sample),
        sharing_test(stored_text_stays_text_and_every_number_is_kept),
        cmocka_unit_test(csv_fields_are_never_formulas),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
