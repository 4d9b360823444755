#include "src/data/labelled.h"

#include <math.h>
#include <stdlib.h>

#include "src/data/batches.h"
#include "src/graph/labels.h"
#include "tests/data/corpora.h"

/* As "name,name|cell,cell|". */
static wf_phrase listing(const char *name, const char *text)
{
    corpus_write(name, text);
    wf_cells cells = {0};
    wf_error err = {0};
    assert_ok(wf_cells_read(&cells, name, &err), err);
    wf_phrase all = {""};
    for (int64_t row = -1; row < cells.rows; row++)
        for (int64_t i = 0; i < cells.columns; i++)
            all = wf_format("%s%s%c", all.text, wf_cells_at(&cells, row, i),
                            i + 1 < cells.columns ? ',' : '|');
    wf_cells_clear(&cells);
    return all;
}

static void every_format_gives_the_same_cells(void **state)
{
    (void)state;
    static const char *const files[][2] = {
        {"bare.tsv", "text\tlabel\nA \"fine\" café; yes\t1\nTotal\t0\n"},
        {"quoted.tsv", "text\tlabel\r\n\"A \"\"fine\"\" café; yes\"\t1\r\nTotal\t0\r\n\r\n"},
        {"a: 100%.csv.gz", "\xef\xbb\xbftext,label\n\"A \"\"fine\"\" café; yes\",1\nTotal,0"},
        {"excel.csv", "text;label\r\n\"A \"\"fine\"\" caf\xe9; yes\";1\r\nTotal;0\r\n;\r\n"},
        {"rows.json", "[{\"text\": \"A \\\"fine\\\" café; yes\", \"label\": 1},\n"
                      " {\"label\": 0, \"text\": \"Total\"}]"},
        {"rows.jsonl", "{\"text\": \"A \\\"fine\\\" café; yes\", \"label\": 1}\n"
                       "{\"text\": \"Total\", \"label\": \"0\"}\n"},
        {"lists.json", "{\"text\": [\"A \\\"fine\\\" café; yes\", \"Total\"], \"label\": [1, 0]}"},
    };
    for (int i = 0; i < WF_COUNT(files); i++)
        assert_string_equal(listing(files[i][0], files[i][1]).text,
                            "text,label|A \"fine\" café; yes,1|Total,0|");
}

static void a_stray_quotation_mark_in_tsv_swallows_no_row(void **state)
{
    (void)state;
    assert_string_equal(listing("a.tsv", "text\tlabel\n\"So\t1\nit goes\"\t0\n").text,
                        "text,label|\"So,1|it goes\",0|");
    assert_string_equal(listing("a.tsv", "text\tlabel\n\"So\nit goes\"\t0\n").text,
                        "text,label|So\nit goes,0|");
}

static void a_first_line_of_data_is_no_header(void **state)
{
    (void)state;
    assert_string_equal(listing("a.tsv", "So fine\t1\nDull\t0\n").text, "1,2|So fine,1|Dull,0|");
    assert_string_equal(listing("a.tsv", "ham\tSee you\nham\tOK\n").text,
                        "1,2|ham,See you|ham,OK|");
    assert_string_equal(listing("a.tsv", "the text\tmood\nOK\tglad\n").text,
                        "the text,mood|OK,glad|");
    assert_string_equal(listing("a.txt", "Fine, \"so\".\r\nDull\n").text,
                        "text|Fine, \"so\".|Dull|");
}

static void a_broken_file_is_refused_with_the_place(void **state)
{
    (void)state;
    static const char *const files[][3] = {
        {"a.csv", "text,label\nFine, I say,1\n",
         "row 1 (line 2) has 3 cells, but the header has 2"},
        {"a.tsv", "text\tlabel\n", "it has only a header"},
        {"a.tsv", "\n", "it is empty"},
        {"a.jsonl", "{\"text\": \"a\"}\n\n{\"text\": }\n", "line 3: "},
        {"a.json", "{\"text\": [\"a\", \"b\"], \"label\": [1]}", "\"label\" has 1 items"},
        {"a.json", "[1, 2]", "item 1 is no object"},
    };
    for (int i = 0; i < WF_COUNT(files); i++) {
        corpus_write(files[i][0], files[i][1]);
        assert_contains(corpus_refusal(files[i][0], "labelled").message, files[i][2]);
    }
}

static void columns_are_read_through_both_files(void **state)
{
    (void)state;
    corpus_write("a,b.csv", "t;y\n10;1,5\n2.0;NA\n");
    corpus_write("c.csv", "y,t\n-3,2\n");
    wf_dataset *data = corpus_open("a,b.csv,c.csv", "labelled");
    wf_column t;
    wf_column y;
    wf_error err = {0};
    assert_ok(wf_labelled_column(data, "t", &t, &err) && wf_labelled_column(data, "y", &y, &err),
              err);
    wf_tensor *classes = wf_column_classes(&t, NULL, false, &err);
    wf_tensor *numbers = wf_column_numbers(&y, true, &err);
    assert_ok(classes && numbers, err);
    assert_memory_equal(wf_tensor_data(classes), ((double[]){1, 0, 0}), 3 * sizeof(double));
    assert_string_equal(wf_labels_at(wf_tensor_levels(classes)->labels, 0), "2");
    assert_true(wf_tensor_get(numbers, 0) == 1.5 && isnan(wf_tensor_get(numbers, 1)) &&
                wf_tensor_get(numbers, 2) == -3);
    assert_null(wf_column_numbers(&y, false, &err));
    assert_contains(err.message, "\"y\" is missing in row 2 of 'a,b.csv'");
    wf_tensor_unref(numbers);
    wf_tensor_unref(classes);
    wf_dataset_free(data);
}

enum { ROWS = 400, LENGTH = 32 };

static int words_in(int64_t row)
{
    return 1 + (int)(row % 25);
}

/* Each row has its own number as the field "number". */
static wf_dataset *numbered_rows(double share)
{
    wf_text text = {0};
    wf_text_add(&text, "number\ttext\n");
    for (int row = 0; row < ROWS; row++) {
        wf_text_add(&text, "%d\t", row);
        for (int i = 0; i < words_in(row); i++)
            wf_text_add(&text, "cat%c", i + 1 < words_in(row) ? ' ' : '\n');
    }
    corpus_write("rows.tsv", wf_text_string(&text));
    wf_text_clear(&text);
    wf_dataset *data = corpus_open("rows.tsv", "labelled");
    wf_error err = {0};
    wf_column column;
    assert_ok(wf_labelled_column(data, "number", &column, &err), err);
    wf_tensor *numbers = wf_column_numbers(&column, false, &err);
    wf_vocab *vocab = wf_vocab_open(source_path("tests/reference/encoders/bert_tiny").text, &err);
    wf_split *splits = wf_labelled_divide(data, share, &err);
    wf_bundle fields = {0};
    assert_ok(numbers && vocab && splits && wf_bundle_put(&fields, "number", numbers, &err), err);
    const wf_labelled_use use = {vocab, "text", NULL, LENGTH, &fields, splits};
    assert_ok(wf_labelled_ready(data, &use, &(wf_error){0}, &err), err);
    wf_bundle_clear(&fields);
    free(splits);
    wf_vocab_free(vocab);
    wf_tensor_unref(numbers);
    return data;
}

typedef struct {
    int seen[ROWS];
    int64_t real;
    int64_t slots;
} tally;

static void count_batch(tally *t, const wf_batch_plan *plan, const wf_batch *batch)
{
    const wf_bucket *bucket = wf_batch_plan_bucket(plan, batch->bucket);
    const int64_t length = wf_form_sequence(&bucket->form, "mask");
    for (int64_t row = 0; row < bucket->rows; row++) {
        int32_t tokens[LENGTH];
        int32_t mask[LENGTH];
        int32_t number;
        float present;
        wf_batch_plan_fill(plan, batch, row, (void *[]){tokens, mask, &number, &present});
        int count = 0;
        for (int64_t i = 0; i < length; i++)
            count += mask[i];
        assert_int_equal(count, present == 1 ? words_in(number) + 2 : 0);
        t->seen[number] += (int)present;
        t->real += count;
        t->slots += length;
    }
}

static void an_epoch_and_the_held_out_rows_are_each_row_once(void **state)
{
    (void)state;
    wf_dataset *data = numbered_rows(0.1);
    const wf_shape sequence = {1, {{"length", LENGTH}}};
    const wf_form form = {4,
                          {{"tokens", WF_INT32, sequence},
                           {"mask", WF_INT32, sequence},
                           {"number", WF_INT32},
                           {"present", WF_FLOAT32}}};
    assert_int_equal(data->kind->count(data, &form, WF_SPLIT_EVAL), ROWS / 10);
    tally t = {{0}};
    for (wf_split split = WF_SPLIT_TRAIN; split <= WF_SPLIT_EVAL; split++) {
        wf_error err = {0};
        wf_batch_plan *plan = wf_batch_plan_new(data, &form, split, (wf_batch_size){8}, &err);
        assert_ok(plan, err);
        for (int64_t i = 0; i < wf_batch_plan_count(plan); i++) {
            const wf_batch batch = wf_batch_plan_at(plan, 7, i);
            count_batch(&t, plan, &batch);
        }
        wf_batch_plan_free(plan);
    }
    for (int row = 0; row < ROWS; row++)
        assert_int_equal(t.seen[row], 1);
    assert_true((double)t.real > 0.75 * (double)t.slots);
    assert_false(data->holds_none_out);
    wf_dataset_free(data);
    data = numbered_rows(0);
    assert_true(data->holds_none_out);
    wf_dataset_free(data);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_gives_the_same_cells),
        cmocka_unit_test(a_stray_quotation_mark_in_tsv_swallows_no_row),
        cmocka_unit_test(a_first_line_of_data_is_no_header),
        cmocka_unit_test(a_broken_file_is_refused_with_the_place),
        cmocka_unit_test(columns_are_read_through_both_files),
        cmocka_unit_test(an_epoch_and_the_held_out_rows_are_each_row_once),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
