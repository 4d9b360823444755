/* What befalls a store, through the real program, for training and inference alike. */
#include <inttypes.h>
#include <signal.h>
#include <sqlite3.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/e2e/small_runs.h"
#include "tests/storage/samples.h"

static const char *const runs[] = {"words", "draws"};

static void check_passes_a_whole_store_and_changes_nothing(void **state)
{
    (void)state;
    const uint64_t before = store_hash();
    const char *report = weft_ok("check").out;
    assert_contains(report, "ok: 3 runs");
    assert_contains(report,
                    wf_format("%" PRId64 " points", raw_sql("SELECT count(*) FROM points")).text);
    assert_int_equal(store_hash(), before);
    assert_one_file();
    assert_refused(weft("check", "--db", "absent.db"), 1, "there is no store 'absent.db'");
}

static void check_names_each_fault_and_what_is_whole(void **state)
{
    const char *const cases[][2] = {
        {"DELETE FROM recipes WHERE run = 2", "run 2: the recipe"},
        {"UPDATE recipes SET graphs = replace(graphs, '\"op\":\"', '\"op\":\"x') WHERE run = 2",
         "run 2: the recipe: 'target': the stored graph cannot be used"},
        {"UPDATE recipes SET graphs = '{}' WHERE run = 1", "run 1: the recipe: the run's graph"},
        {"UPDATE recipes SET config = '{}' WHERE run = 2", "lacks the settings of a sampler"},
        {"UPDATE runs SET mesh = 'data:0' WHERE id = 2", "run 2: the recipe"},
        {"UPDATE recipes SET config = json_set(config, '$.dropout', 7) WHERE run = 1", "dropout"},
        {"UPDATE chunks SET checksum = 0 WHERE tensor IN (SELECT id FROM tensors WHERE recipe = 1)",
         "run 1: the recipe: cannot read the tensor"},
        {"UPDATE chunks SET data = x'00' WHERE tensor IN (SELECT id FROM tensors WHERE media)",
         "run 1: the media 'sample' at step 4"},
        {"UPDATE checkpoints SET step = -step WHERE run = 1", "a step cannot be negative"},
        {"UPDATE points SET value = 'x' WHERE series = 1", "run 1: 4 of its points"},
        {"DELETE FROM series WHERE id = 1", "4 row(s) of the table points refer to missing rows"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        restore_samples(state);
        raw_sql(cases[i][0]);
        const char *report = assert_status(weft("check"), 1).out;
        assert_contains(report, cases[i][1]);
        assert_contains(report, "readable: ");
    }
    json_t *report = program_json(assert_status(weft("check", "--json"), 1));
    assert_true(json_is_false(json_object_get(report, "ok")));
    assert_int_equal(json_array_size(json_object_get(report, "faults")), 1);
    json_decref(report);
}

static void check_finds_a_damaged_page(void **state)
{
    (void)state;
    const int64_t page = raw_sql("SELECT rootpage FROM sqlite_schema WHERE name = 'gauge_points'");
    flip_bit(8 * (page - 1) * raw_sql("PRAGMA page_size") + 6);
    const char *report = assert_status(weft("check"), 1).out;
    assert_contains(report, "damaged");
    assert_contains(report, "readable: 3 runs");
}

/* In the run's checkpoint at that step. */
static void flip_bit_of_a_tensor(int64_t run, int64_t step)
{
    const wf_phrase chunk = wf_format(
        "(SELECT chunks.rowid FROM chunks JOIN tensors ON tensors.id = tensor JOIN checkpoints"
        " ON checkpoints.id = checkpoint WHERE run = %" PRId64 " AND step = %" PRId64 ")",
        run, step);
    const int64_t row = raw_sql(wf_format("SELECT %s", chunk.text).text);
    sqlite3 *db = NULL;
    sqlite3_blob *blob = NULL;
    uint8_t byte = 0;
    require(sqlite3_open(scratch_path("weft.db").text, &db) == SQLITE_OK &&
            sqlite3_blob_open(db, "main", "chunks", "data", row, 1, &blob) == SQLITE_OK &&
            sqlite3_blob_read(blob, &byte, 1, 0) == SQLITE_OK);
    byte ^= 1;
    require(sqlite3_blob_write(blob, &byte, 1, 0) == SQLITE_OK &&
            sqlite3_blob_close(blob) == SQLITE_OK && sqlite3_close(db) == SQLITE_OK);
}

static void flipped_bit_is_named_and_the_checkpoint_before_takes_over(void **state)
{
    (void)state;
    const char *query = "SELECT * FROM metrics ORDER BY run, name, step";
    for (int i = 0; i < WF_COUNT(runs); i++) {
        weft_ok("resume", runs[i], "--steps", "5");
        const char *unbroken = weft_ok("sql", query).out;
        flip_bit_of_a_tensor(i + 1, 5);
        const char *report = assert_status(weft("check"), 1).out;
        assert_contains(report, "the checkpoint at step 5: cannot read the tensor");
        assert_contains(report, "it resumes from step 4");

        const char *notes = weft_ok("resume", runs[i]).err;
        assert_contains(notes, "does not match its checksum; going back to the one before");
        assert_contains(notes, "from step 4");
        assert_string_equal(weft_ok("sql", query).out, unbroken);
        weft_ok("check");
    }
}

static void assert_all_refuse(const char *cause)
{
    const uint64_t before = store_hash();
    assert_refused(weft("check"), 1, cause);
    assert_refused(weft("runs"), 1, cause);
    assert_refused(weft("resume", "words", "--steps", "5"), 1, cause);
    assert_refused(weft("-e", "infer(joint.named{x = dist.normal(0, 1)})"), 1, cause);
    assert_int_equal(store_hash(), before);
    assert_one_file();
}

static void file_that_is_cut_off_foreign_or_newer_is_refused_untouched(void **state)
{
    const int64_t size = store_size();
    const int64_t cuts[] = {size - 1, size - 4096, size / 2, 100};
    for (int i = 0; i < WF_COUNT(cuts); i++) {
        require(truncate(scratch_path("weft.db").text, cuts[i]) == 0);
        assert_all_refuse("cut off");
    }
    scratch_write("weft.db", "step,loss\n1,5.5\n");
    assert_all_refuse("is not a weft store");
    restore_samples(state);
    raw_sql("PRAGMA user_version = 1000; DROP TABLE points");
    assert_all_refuse("use a newer weft");
}

static void read_only_folder_is_named_and_can_be_read(void **state)
{
    enum { NOBODY = 65534 };
    const bool is_root = getuid() == 0; /* whom permissions do not bind */
    require(open_store(state) == 0 && restore_samples(NULL) == 0);
    require(chmod(scratch_path("weft.db").text, 0666) == 0);
    require(chmod(scratch_path("").text, 0555) == 0);
    const bool bound = !is_root || setresuid(NOBODY, NOBODY, 0) == 0;
    wf_error reading = {0};
    wf_error writing = {0};
    wf_bundle tensors = {0};
    const bool was_read = wf_store_read_checkpoint(*state, DRAWS_RUN, 4, &tensors, &reading);
    wf_recording_free(wf_recording_new(*state, WORDS_RUN, &writing));
    wf_bundle_clear(&tensors);
    close_store(state);
    require((!is_root || setresuid(0, 0, 0) == 0) && chmod(scratch_path("").text, 0700) == 0);
    if (!bound)
        skip();

    assert_ok(was_read, reading);
    assert_contains(writing.message, "in the folder");
    assert_contains(writing.message, "Permission denied");
    assert_one_file();
}

/* Where no file may be as large as the index of the log. */
static program_result run_without_room(const char *const *words)
{
    struct rlimit usual;
    require(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    require(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, usual.rlim_max}) == 0);
    const program running = program_start(NULL, words);
    require(setrlimit(RLIMIT_FSIZE, &usual) == 0);
    return program_wait(running);
}

static void store_with_no_room_at_all_can_still_be_read(void **state)
{
    (void)state;
    const uint64_t before = store_hash();
    assert_contains(assert_status(run_without_room(WORDS("runs")), 0).out, "draws");
    assert_status(run_without_room(WORDS("check")), 0);
    assert_refused(run_without_room(WORDS("resume", "words", "--steps", "5")), 1, "no room");
    assert_int_equal(store_hash(), before);
    assert_one_file();
}

static bool is_running(program started)
{
    siginfo_t ended = {0};
    require(waitid(P_PID, (id_t)started.pid, &ended, WEXITED | WNOHANG | WNOWAIT) == 0);
    return ended.si_pid == 0;
}

static void eight_programs_create_and_write_one_store_while_another_reads(void **state)
{
    fresh_store(state);
    const char *infer = "infer(joint.named{x = dist.normal(0, 1)},"
                        " {chains = 1, warmup = 10, draws = 10, seed = 1, mesh = 'data:1'})";
    program writers[8];
    for (int i = 0; i < WF_COUNT(writers); i++)
        writers[i] = program_start(NULL, i % 2 ? WORDS("-e", infer)
                                               : WORDS(TRAIN_SMALL, "--steps", "4", "--mesh",
                                                       "data:1", "--checkpoint-every", "1"));
    for (int i = 0; i < WF_COUNT(writers); i++) {
        while (is_running(writers[i])) {
            assert_null(strstr(weft_ok("runs").out, "interrupted"));
            if (scratch_exists("weft.db"))
                weft_ok("check");
        }
        assert_status(program_wait(writers[i]), 0);
    }
    assert_one_file();
    assert_int_equal(raw_sql("SELECT count(*) FROM runs WHERE status = 'done'"), 8);
    assert_int_equal(raw_sql("SELECT count(*) FROM metrics WHERE name = 'loss'"), 4 * 4);
    for (int id = 1; id <= WF_COUNT(writers); id++) {
        const wf_phrase first = wf_format(
            "SELECT min(id) FROM runs WHERE kind = (SELECT kind FROM runs WHERE id = %d)", id);
        assert_same_bits(id, (int)raw_sql(first.text));
    }
}

static void of_two_that_resume_one_run_one_is_refused(void **state)
{
    (void)state;
    for (int i = 0; i < WF_COUNT(runs); i++) {
        program rivals[2];
        for (int r = 0; r < 2; r++)
            rivals[r] = program_start(NULL, WORDS("resume", runs[i], "--steps", "1000000"));
        while (is_running(rivals[0]) && is_running(rivals[1]))
            usleep(200);
        const int loser = is_running(rivals[0]);
        require(kill(rivals[!loser].pid, SIGKILL) == 0);
        assert_refused(program_wait(rivals[loser]), 1, "is running now");
        assert_status(program_wait(rivals[!loser]), -SIGKILL);
        weft_ok("check");
        assert_one_file();
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        samples_test(check_passes_a_whole_store_and_changes_nothing),
        cmocka_unit_test(check_names_each_fault_and_what_is_whole),
        samples_test(check_finds_a_damaged_page),
        samples_test(flipped_bit_is_named_and_the_checkpoint_before_takes_over),
        samples_test(file_that_is_cut_off_foreign_or_newer_is_refused_untouched),
        cmocka_unit_test(read_only_folder_is_named_and_can_be_read),
        samples_test(store_with_no_room_at_all_can_still_be_read),
        cmocka_unit_test(eight_programs_create_and_write_one_store_while_another_reads),
        samples_test(of_two_that_resume_one_run_one_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
