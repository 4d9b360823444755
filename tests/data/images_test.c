#include "src/data/pictures/images.h"

#include "src/data/pictures/shards.h"
#include "tests/data/albums.h"

enum { MOST_BYTES = 3072, CIFAR_PLANE = 1024 };

typedef struct {
    uint8_t pixels[MOST_BYTES];
    int32_t label;
} image;

static wf_form form_of(wf_frames size)
{
    const wf_shape *shape =
        WF_SHAPE({"row", size.height}, {"column", size.width}, {"channel", size.channels});
    return (wf_form){2, {{"image", WF_UINT8, *shape}, {"label", WF_INT32}}};
}

static wf_dataset *open_at(const char *source, wf_frames size)
{
    wf_dataset *data = corpus_open(source, "images");
    load_pictures(data, &(wf_picture_use){.take.size = size, .windows.length = 1});
    return data;
}

static image image_at(const wf_dataset *data, wf_split split, int64_t index)
{
    const wf_form form = form_of(wf_dataset_pictures(data)->use.take.size);
    wf_error err = {0};
    assert_ok(data->kind->check(data, &form, &err), err);
    image found = {0};
    data->kind->fill(data, &form, (wf_example){7, split, index},
                     (void *[]){found.pixels, &found.label});
    return found;
}

/* "value:label " for each image of a split, in the order of their first values. */
static wf_phrase listing(const wf_dataset *data, wf_split split)
{
    int labels[256];
    memset(labels, -1, sizeof labels);
    for (int64_t i = 0; i < data->kind->count(data, NULL, split); i++) {
        const image found = image_at(data, split, i);
        assert_int_equal(labels[found.pixels[0]], -1);
        labels[found.pixels[0]] = found.label;
    }
    wf_phrase all = {0};
    for (int value = 0; value < WF_COUNT(labels); value++)
        if (labels[value] >= 0)
            all = wf_format("%s%d:%d ", all.text, value, labels[value]);
    return all;
}

#define BYTES(...) (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__})
#define IMAGES_OF_1X2(count) 0, 0, 8, 3, 0, 0, 0, count, 0, 0, 0, 1, 0, 0, 0, 2
#define LABELS(count) 0, 0, 8, 1, 0, 0, 0, count

static void write_idx(void)
{
    corpus_write_bytes("idx/train-images-idx3-ubyte.gz",
                       BYTES(IMAGES_OF_1X2(3), 10, 11, 20, 21, 30, 31));
    corpus_write_bytes("idx/train-labels-idx1-ubyte", BYTES(LABELS(3), 2, 0, 1));
    corpus_write_bytes("idx/t10k-images-idx3-ubyte", BYTES(IMAGES_OF_1X2(1), 40, 41));
    corpus_write_bytes("idx/t10k-labels-idx1-ubyte.gz", BYTES(LABELS(1), 3));
}

static void idx_finds_its_labels_and_holds_out_the_test_split(void **state)
{
    (void)state;
    write_idx();
    const char *const sources[] = {"idx", "idx/train-images-idx3-ubyte.gz"};
    for (int i = 0; i < WF_COUNT(sources); i++) {
        assert_string_equal(wf_source_content(sources[i]), "images");
        wf_dataset *data = open_at(sources[i], (wf_frames){NULL, 1, 1, 2, 1});
        assert_string_equal(listing(data, WF_SPLIT_TRAIN).text, "10:2 20:0 30:1 ");
        assert_string_equal(listing(data, WF_SPLIT_EVAL).text, "40:3 ");
        assert_int_equal(image_at(data, WF_SPLIT_EVAL, 0).pixels[1], 41);
        wf_dataset_free(data);
    }
    assert_contains(description_of("idx", "images").message, "4 classes: 0, 1, 2, 3");
    corpus_write("idx/classes.txt", "\xef\xbb\xbf"
                                    "ankle boot \r\n\r\nbag\r\ncoat\r\ndress");
    assert_contains(description_of("idx", "images").message, ": ankle boot, bag, coat, dress");
    assert_contains(corpus_refusal("idx", "clips").message, "holds images, but clips are needed");
}

static void images_are_cropped_resized_and_coloured_to_suit_the_model(void **state)
{
    (void)state;
    const uint8_t file[] = {0, 0, 8,         3,  0,  0,  0,  2,  0,  0,  0,  2,  0,  0,
                            0, 6, [28] = 99, 99, 10, 20, 99, 99, 99, 99, 30, 40, 99, 99};
    corpus_write_bytes("wide.bin", file, sizeof file);
    wf_dataset *data = open_at("wide.bin", (wf_frames){NULL, 1, 1, 1, 3});
    wf_form form = form_of((wf_frames){NULL, 1, 1, 1, 3});
    wf_error err = {0};
    assert_false(data->kind->check(data, &form, &err));
    assert_contains(err.message, "reads a field 'label', but");
    form.count = 1;
    assert_ok(data->kind->check(data, &form, &err), err);
    uint8_t pixel[3];
    data->kind->fill(data, &form, (wf_example){0, WF_SPLIT_EVAL}, (void *[]){pixel});
    assert_memory_equal(pixel, ((uint8_t[]){25, 25, 25}), 3);
    wf_dataset_free(data);
}

static void idx_that_is_cut_or_lies_is_refused(void **state)
{
    (void)state;
#define HUGE_HEADER 0, 0, 8, 3, 127, 255, 255, 255, 0, 0, 64, 0, 0, 0, 64, 0
    const struct {
        const char *name;
        const uint8_t *bytes;
        size_t count;
        const char *message;
    } cases[] = {
        {"a.idx3", BYTES(IMAGES_OF_1X2(2), 1, 2, 3), "2 images in 20 bytes, but the file has 19"},
        {"b.idx3.gz", BYTES(IMAGES_OF_1X2(2), 1, 2, 3), "ends after 1 of the 2 items"},
        {"c.idx3.gz", BYTES(IMAGES_OF_1X2(1), 1, 2, 3), "goes on after the 1 items"},
        {"d.idx3", BYTES(HUGE_HEADER, 1), "promises 2,147,483,647 images"},
        {"e.idx3.gz", BYTES(HUGE_HEADER, 1), "but the file has at most"},
        {"f.idx3", BYTES(0, 0, 8, 3, 0, 0), "ends inside its header"},
        {"g.idx3", BYTES(0, 0, 13, 3), "only bytes (0x08)"},
        {"h.idx3", BYTES(IMAGES_OF_1X2(0)), "expected 1 or more images"},
        {"i.idx3", BYTES('<', 'h', 't', 'm', 'l'), "does not begin as an IDX file"},
        {"labels", BYTES(LABELS(1), 0), "name the file of images"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++) {
        corpus_write_bytes(cases[i].name, cases[i].bytes, (int64_t)cases[i].count);
        assert_contains(description_of(cases[i].name, "images").message, cases[i].message);
    }
    corpus_write_bytes("odd/images-idx3", BYTES(IMAGES_OF_1X2(1), 1, 2));
    corpus_write_bytes("odd/labels-idx1", BYTES(LABELS(2), 0, 0));
    assert_contains(corpus_refusal("odd", "images").message, "has 2 labels, but");
}

/* One record, whose planes are value, value + 1 and value + 2, less `missing` bytes. */
static void write_cifar(const char *name, int label_bytes, int label, int value, int missing)
{
    uint8_t record[2 + MOST_BYTES] = {19};
    record[label_bytes - 1] = (uint8_t)label;
    for (int i = 0; i < MOST_BYTES; i++)
        record[label_bytes + i] = (uint8_t)(value + i / CIFAR_PLANE);
    corpus_write_bytes(name, record, label_bytes + MOST_BYTES - missing);
}

static void cifar_planes_become_pixels_with_the_fine_label(void **state)
{
    (void)state;
    write_cifar("ten/inner/data_batch_1.bin", 1, 9, 10, 0);
    write_cifar("ten/inner/data_batch_2.bin", 1, 4, 20, 0);
    write_cifar("ten/inner/test_batch.bin", 1, 0, 30, 0);
    write_cifar("hundred/train.bin", 2, 99, 10, 0);
    write_cifar("hundred/test.bin", 2, 57, 30, 0);
    const char *const cases[][3] = {{"ten", "10:9 20:4 ", "30:0 "},
                                    {"hundred", "10:99 ", "30:57 "}};
    for (int i = 0; i < WF_COUNT(cases); i++) {
        wf_dataset *data = open_at(cases[i][0], (wf_frames){NULL, 1, 32, 32, 3});
        assert_string_equal(listing(data, WF_SPLIT_TRAIN).text, cases[i][1]);
        assert_string_equal(listing(data, WF_SPLIT_EVAL).text, cases[i][2]);
        const image held = image_at(data, WF_SPLIT_EVAL, 0);
        assert_memory_equal(&held.pixels[MOST_BYTES - 4], ((uint8_t[]){32, 30, 31, 32}), 4);
        assert_int_equal(wf_dataset_pictures(data)->classes.count, i == 0 ? 10 : 100);
        wf_dataset_free(data);
    }
    write_cifar("cut/data_batch_1.bin", 1, 0, 0, 1);
    write_cifar("packed/data_batch_1.bin.gz", 1, 0, 0, 1);
    write_cifar("wrong/data_batch_1.bin", 1, 10, 0, 0);
    corpus_write("pickled/data_batch_1", "\x80\x02}");
    assert_contains(description_of("cut", "images").message, "3,072 bytes, which is no whole");
    assert_contains(description_of("packed", "images").message, "3,072 bytes, which is no whole");
    assert_contains(description_of("wrong", "images").message, "the label 10");
    assert_contains(description_of("pickled", "images").message, "fetch the binary version");
}

static const wf_frames small = {NULL, 1, 2, 2, 3};

static void subfolders_are_splits_and_classes_and_other_files_are_named(void **state)
{
    (void)state;
    write_flat_png("pets/Train/10/a.png", small, 10);
    write_flat_png("pets/Train/9/deep/test.PNG", (wf_frames){NULL, 1, 6, 3, 1}, 20);
    write_flat_png("pets/Train/train/a.png", small, 30);
    write_flat_png("pets/test/10/a.png", small, 40);
    write_flat_png("pets/test/loose.png", small, 50);
    write_flat_png("pets/extra/a.png", small, 60);
    corpus_write("pets/Train/9/broken.jpg", "not a picture");
    corpus_write("pets/Train/9/notes.txt", "good dog");
    wf_dataset *data = open_at("pets", small);
    assert_string_equal(listing(data, WF_SPLIT_TRAIN).text, "10:1 20:0 30:2 ");
    assert_string_equal(listing(data, WF_SPLIT_EVAL).text, "40:1 ");
    wf_dataset_free(data);
    const wf_error said = description_of("pets", "images");
    assert_contains(said.message, "3 classes: 9, 10, train");
    assert_contains(said.message, "broken.jpg' is left out");
    assert_contains(said.message, "notes.txt' is left out");
    assert_contains(said.message, "loose.png' is left out, as it is in no class");
    assert_contains(said.message, "extra/a.png' is left out, as it is in none of train");
}

static void a_class_named_train_is_no_split_and_every_tenth_is_held_out(void **state)
{
    (void)state;
    for (int i = 1; i <= 20; i++)
        write_flat_png(wf_format("vehicles/%s/%d.png", i <= 10 ? "bus" : "train", i).text, small,
                       i);
    wf_dataset *data = open_at("vehicles", small);
    assert_string_equal(listing(data, WF_SPLIT_EVAL).text, "10:0 20:1 ");
    assert_int_equal(data->kind->count(data, NULL, WF_SPLIT_TRAIN), 18);

    wf_error err = {0};
    wf_text report = {0};
    assert_ok(wf_shards_write(data, "ready", &(wf_shard_options){0}, &report, &(wf_lines){0}, &err),
              err);
    wf_dataset *prepared = open_at("ready", small);
    for (int split = WF_SPLIT_TRAIN; split <= WF_SPLIT_EVAL; split++)
        assert_string_equal(listing(prepared, split).text, listing(data, split).text);
    assert_contains(description_of("ready", "images").message, "2 classes: bus, train");
    wf_text_clear(&report);
    wf_dataset_free(prepared);
    wf_dataset_free(data);
}

static uint64_t digest_of(const char *source)
{
    wf_dataset *data = corpus_open(source, "images");
    const uint64_t digest = data->digest;
    wf_dataset_free(data);
    return digest;
}

static void digest_goes_by_pixels_and_classes_and_not_by_place(void **state)
{
    (void)state;
    const char *const classes[] = {"b", "b", "b", "a"};
    uint64_t digests[WF_COUNT(classes)];
    for (int i = 0; i < WF_COUNT(classes); i++) {
        write_flat_png(wf_format("set%d/a/1.png", i).text, small, 1);
        write_flat_png(wf_format("set%d/%s/2.png", i, classes[i]).text, small, i == 2 ? 3 : 2);
        digests[i] = digest_of(wf_format("set%d", i).text);
    }
    assert_true(digests[0] == digests[1]);
    assert_true(digests[0] != digests[2]);
    assert_true(digests[0] != digests[3]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(idx_finds_its_labels_and_holds_out_the_test_split),
        cmocka_unit_test(images_are_cropped_resized_and_coloured_to_suit_the_model),
        cmocka_unit_test(idx_that_is_cut_or_lies_is_refused),
        cmocka_unit_test(cifar_planes_become_pixels_with_the_fine_label),
        cmocka_unit_test(subfolders_are_splits_and_classes_and_other_files_are_named),
        cmocka_unit_test(a_class_named_train_is_no_split_and_every_tenth_is_held_out),
        cmocka_unit_test(digest_goes_by_pixels_and_classes_and_not_by_place),
    };
    return cmocka_run_group_tests(tests, enter_scratch, NULL);
}
