/* Running text from folders, from gzip, and from files too large to hold. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/system.h"
#include "src/data/lines.h"
#include "tests/data/corpora.h"

enum { LARGE = WF_SPOOL_HELD * 3 / 2 };

static void assert_whole_text(const char *source, const char *text)
{
    wf_dataset *data = corpus_open(source, "text");
    wf_dataset *expected = corpus_hold("text", text);
    assert_int_equal(wf_dataset_corpus(data)->text.size, strlen(text));
    assert_int_equal(data->digest, expected->digest);
    wf_dataset_free(expected);
    wf_dataset_free(data);
}

static void folder_is_its_text_files_in_order(void **state)
{
    (void)state;
    corpus_write("books/b.txt.gz", "second\n");
    corpus_write_bytes("books/a.txt",
                       "\xff\xfe"
                       "f\0i\0r\0s\0t\0",
                       12);
    corpus_write("books/c/train.txt", "third\n");
    corpus_write("books/empty.txt", "");
    corpus_write("books/.git/config", "hidden\n");
    corpus_write("books/LICENSE", "notes\n");
    corpus_write_bytes("books/cover.png", "\x89PNG\0\0", 6);
    assert_whole_text("books", "first\nsecond\nthird\n");
    wf_dataset *data = corpus_open("books", "text");
    assert_contains(wf_dataset_corpus(data)->warning.message,
                    "cover.png' is left out, as it is not text");
    wf_dataset_free(data);
    assert_int_equal(mkdir("bare", 0700), 0);
    assert_contains(corpus_refusal("bare", "text").message, "has no files of data");
}

static void names_in_a_folder_give_its_splits(void **state)
{
    (void)state;
    corpus_write("wiki/wiki.train.tokens", "a\nb\n");
    corpus_write("wiki/wiki.valid.tokens", "c\n");
    corpus_write("wiki/test/1.txt", "d\n");
    corpus_write("wiki/training-notes.txt", "e\n");
    wf_dataset *data = corpus_open("wiki", "text");
    assert_string_equal(corpus_listing(data, WF_SPLIT_TRAIN).text, "a|b|");
    assert_string_equal(corpus_listing(data, WF_SPLIT_EVAL).text, "c|");
    assert_string_equal(corpus_listing(data, WF_SPLIT_TEST).text, "d|");
    assert_contains(wf_dataset_corpus(data)->warning.message, "its name gives no split");
    wf_dataset_free(data);
}

static void gzip_that_is_cut_or_damaged_is_refused(void **state)
{
    (void)state;
    struct stat status;
    corpus_write("whole.gz", "the warp and the weft, the weft and the warp\n");
    require(stat("whole.gz", &status) == 0);
    FILE *file = fopen("whole.gz", "r+be");
    require(file);
    assert_int_equal(fseek(file, -8, SEEK_END), 0); /* its checksum */
    fputs("????", file);
    fclose(file);
    assert_contains(corpus_refusal("whole.gz", "text").message,
                    "'whole.gz': its gzip data is damaged");
    corpus_write("whole.gz", "the warp and the weft, the weft and the warp\n");
    for (off_t size = status.st_size - 1; size >= 2; size--) {
        assert_int_equal(truncate("whole.gz", size), 0);
        assert_contains(corpus_refusal("whole.gz", "text").message,
                        "'whole.gz': its gzip data is cut short");
    }
}

static void other_archives_and_pipes_are_not_taken_for_text(void **state)
{
    (void)state;
    char tar[512] = "plays.txt";
    memcpy(tar + 257, "ustar", sizeof "ustar");
    corpus_write_bytes("plays.tar.gz", tar, sizeof tar);
    corpus_write("plays.zip", "PK\x03\x04 and so on");
    corpus_write("plays.bz2", "BZh91AY&SY and so on");
    assert_int_equal(mkfifo("pipe", 0600), 0);
    assert_contains(corpus_refusal("plays.tar.gz", "text").message, "is a tar archive");
    assert_contains(corpus_refusal("plays.zip", "text").message, "unpack it with unzip");
    assert_contains(corpus_refusal("plays.bz2", "text").message, "unpack it with bunzip2");
    assert_contains(corpus_refusal("pipe", "text").message, "is a pipe or a device");
}

static uint8_t byte_at(int64_t position)
{
    return (uint8_t)(position % 89 + ' ');
}

static void write_large(const char *name)
{
    uint8_t *bytes = malloc(LARGE);
    require(bytes);
    for (int64_t i = 0; i < LARGE; i++)
        bytes[i] = byte_at(i);
    corpus_write_bytes(name, bytes, LARGE);
    free(bytes);
}

static void large_text_is_read_from_disk_plain_or_packed(void **state)
{
    (void)state;
    static const char *const names[] = {"large.txt", "large.gz"};
    uint64_t digests[2];
    for (int i = 0; i < WF_COUNT(names); i++) {
        write_large(names[i]);
        wf_dataset *data = corpus_open(names[i], "text");
        const wf_spool *text = &wf_dataset_corpus(data)->text;
        assert_true(text->held.capacity < LARGE / 2);
        assert_int_equal(text->size, LARGE);
        const int64_t starts[] = {0, wf_min_i64(text->in_file - 50, LARGE - 100), LARGE - 100};
        for (int j = 0; j < WF_COUNT(starts); j++) {
            uint8_t bytes[100];
            wf_spool_read(text, starts[j], sizeof bytes, bytes);
            for (int k = 0; k < WF_COUNT(bytes); k++)
                assert_int_equal(bytes[k], byte_at(starts[j] + k));
        }
        digests[i] = data->digest;
        wf_dataset_free(data);
    }
    assert_int_equal(digests[0], digests[1]);
}

static void large_text_is_decoded_to_its_end(void **state)
{
    (void)state;
    write_large("large.txt");
    FILE *file = fopen("large.txt", "abe");
    require(file);
    fputs("\nf\xfcnf\r\n", file);
    fclose(file);
    wf_dataset *data = corpus_open("large.txt", "text");
    char end[sizeof "\nfünf\n"] = "";
    wf_spool_read(&wf_dataset_corpus(data)->text, LARGE, sizeof end - 1, end);
    assert_string_equal(end, "\nfünf\n");
    wf_dataset_free(data);
}

static void large_file_that_changes_under_a_run_is_noticed(void **state)
{
    (void)state;
    write_large("large.txt");
    wf_dataset *data = corpus_open("large.txt", "text");
    wf_error err = {0};
    assert_ok(wf_dataset_check_intact(data, &err), err);
    assert_int_equal(truncate("large.txt", 10), 0);
    assert_false(wf_dataset_check_intact(data, &err));
    assert_contains(err.message, "was written to while the run read it");
    wf_dataset_free(data);
}

static void read_that_fails_under_a_run_is_noticed(void **state)
{
    (void)state;
    write_large("large.gz");
    wf_dataset *data = corpus_open("large.gz", "text");
    const int unreadable = open("other", O_WRONLY | O_CREAT, 0600);
    require(unreadable >= 0 && dup2(unreadable, wf_dataset_corpus(data)->text.file) >= 0);
    close(unreadable);
    wf_error err = {0};
    assert_ok(wf_dataset_check_intact(data, &err), err);
    wf_spool_read(&wf_dataset_corpus(data)->text, 0, 1, &(char){0});
    assert_false(wf_dataset_check_intact(data, &err));
    assert_contains(err.message, "a read failed");
    wf_dataset_free(data);
}

static void missing_temporary_folder_is_named(void **state)
{
    (void)state;
    write_large("large.gz");
    const program_options options = {.variable = "TMPDIR=absent"};
    const program_result result = program_run(&options, WORDS("-e", "data.text('large.gz')"));
    assert_status(result, 1);
    assert_contains(result.err, "a temporary file in 'absent'");
}

static void reading_stops_at_an_interrupt(void **state)
{
    (void)state;
    corpus_write("short.txt", "warp\n");
    wf_interrupt_set(true);
    const wf_error err = corpus_refusal("short.txt", "text");
    wf_interrupt_set(false);
    assert_int_equal(err.status, WF_INTERRUPTED);
}

static void lines_may_be_longer_than_a_block(void **state)
{
    (void)state;
    static const int lengths[] = {0, WF_BLOCK_BYTES - 2, 1, 3 * WF_BLOCK_BYTES, 0, 7};
    wf_text text = {0};
    for (int i = 0; i < WF_COUNT(lengths); i++)
        wf_text_add(&text, "%s%*s", i > 0 ? "\n" : "", lengths[i], "");
    wf_dataset *data = corpus_hold("text", wf_text_string(&text));
    wf_line_reader reader = {wf_spool_whole(&wf_dataset_corpus(data)->text)};
    for (int i = 0; i < WF_COUNT(lengths); i++) {
        wf_span line;
        wf_error err = {0};
        assert_false(wf_line_reader_is_done(&reader));
        assert_ok(wf_line_reader_next(&reader, &line, &err), err);
        assert_int_equal(line.count, lengths[i]);
    }
    assert_true(wf_line_reader_is_done(&reader));
    wf_line_reader_clear(&reader);
    wf_dataset_free(data);
    wf_text_clear(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(folder_is_its_text_files_in_order),
        cmocka_unit_test(names_in_a_folder_give_its_splits),
        cmocka_unit_test(gzip_that_is_cut_or_damaged_is_refused),
        cmocka_unit_test(other_archives_and_pipes_are_not_taken_for_text),
        cmocka_unit_test(large_text_is_read_from_disk_plain_or_packed),
        cmocka_unit_test(large_text_is_decoded_to_its_end),
        cmocka_unit_test(large_file_that_changes_under_a_run_is_noticed),
        cmocka_unit_test(read_that_fails_under_a_run_is_noticed),
        cmocka_unit_test(missing_temporary_folder_is_named),
        cmocka_unit_test(reading_stops_at_an_interrupt),
        cmocka_unit_test(lines_may_be_longer_than_a_block),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
