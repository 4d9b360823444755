/* Finding and reading pretrained models, and what is said of damaged ones. The values that they
 * compute are checked in tests/reference. */
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/draft.h"
#include "src/base/system.h"
#include "src/graph/build.h"
#include "src/models/pretrained/hub.h"
#include "src/models/pretrained/pretrained.h"
#include "tests/support/hub.h"

#define BERT "google-bert/bert-base-uncased"
#define FOLDER "my modèle: 100%"
#define NORM "bert.embeddings.LayerNorm"

/* A tiny model in memory, to be changed and written to the scratch folder. */
typedef struct {
    json_t *config;
    json_t *header;
    char data[1 << 16];
    size_t size;
} copy;

static copy model;

static void take(const char *tiny)
{
    json_decref(model.config);
    json_decref(model.header);
    const wf_phrase folder = wf_format("tests/reference/encoders/%s", tiny);
    model.config =
        json_load_file(source_path(wf_format("%s/config.json", folder.text).text).text, 0, NULL);
    FILE *file = fopen(source_path(wf_format("%s/model.safetensors", folder.text).text).text, "rb");
    uint64_t length = 0;
    require(file && fread(&length, sizeof length, 1, file) == 1 && length < sizeof model.data);
    require(fread(model.data, 1, length, file) == length);
    model.header = json_loadb(model.data, length, 0, NULL);
    model.size = fread(model.data, 1, sizeof model.data, file);
    require(model.config && model.header && fclose(file) == 0);
}

static test_path in_folder(const char *name)
{
    return scratch_path(wf_format("%s/%s", FOLDER, name).text);
}

static void put(const char *name, const char *text)
{
    wf_error err = {0};
    assert_ok(wf_write_file(in_folder(name).text, text, strlen(text), &err), err);
}

static void save(void)
{
    mkdir(scratch_path(FOLDER).text, 0700);
    char *header = json_dumps(model.header, JSON_COMPACT);
    require(header && json_dump_file(model.config, in_folder("config.json").text, 0) == 0);
    const uint64_t length = strlen(header);
    const wf_span spans[] = {{&length, sizeof length}, {header, length}, {model.data, model.size}};
    wf_error err = {0};
    assert_ok(wf_write_spans(in_folder("model.safetensors").text, spans, WF_COUNT(spans), &err),
              err);
    free(header);
}

static void set(json_t *object, const char *key, const char *value)
{
    require(json_object_set_new(object, key, json_loads(value, JSON_DECODE_ANY, NULL)) == 0);
}

static wf_pretrained *open_saved(void)
{
    save();
    wf_error err = {0};
    wf_pretrained *m = wf_pretrained_open(scratch_path(FOLDER).text, NULL, NULL, &err);
    assert_ok(m, err);
    return m;
}

static wf_error refusal_of(const char *name)
{
    wf_error err = {0};
    assert_null(wf_pretrained_open(name, NULL, NULL, &err));
    return err;
}

static wf_error refusal(void)
{
    return refusal_of(scratch_path(FOLDER).text);
}

static wf_error refusal_once_saved(void)
{
    save();
    return refusal();
}

/* The cache */

static void check_found(void)
{
    wf_error err = {0};
    char *path = wf_hub_find(BERT, &err);
    assert_ok(path, err);
    assert_contains(path, "/hub/models--google-bert--bert-base-uncased/snapshots/0123456789");
    free(path);
}

static void the_cache_is_found_by_each_variable(void **state)
{
    (void)state;
    use_tiny_hub();
    setenv("HF_HOME", "/nowhere", 1);
    check_found();
    unsetenv("HF_HUB_CACHE");
    unsetenv("HUGGINGFACE_HUB_CACHE");
    assert_contains(refusal_of(BERT).message, "cache at /nowhere/hub;");
    setenv("HOME", scratch_path("").text, 1);
    setenv("HF_HOME", "~/cache/huggingface", 1);
    check_found();
    unsetenv("HF_HOME");
    setenv("XDG_CACHE_HOME", scratch_path("cache").text, 1);
    check_found();
    unsetenv("XDG_CACHE_HOME");
    require(symlink("cache", scratch_path(".cache").text) == 0);
    check_found();
}

static void an_absent_model_gives_the_command_that_downloads_it(void **state)
{
    (void)state;
    use_tiny_hub();
    assert_contains(refusal_of("some/model").message,
                    "hf download some/model config.json model.safetensors");
    assert_contains(refusal_of(BERT "@v2").message, "merges.txt --revision v2\n");
    assert_contains(refusal_of("../some/model").message, "is no folder; give the folder");
    assert_contains(refusal_of("a/b; ls").message, "is no folder; give the folder");
    assert_contains(refusal_of(source_path("README.md").text).message,
                    "is a file; give the folder");
}

/* Files */

static void a_missing_or_misshapen_tensor_is_named(void **state)
{
    (void)state;
    take("bert_tiny");
    json_object_del(model.header, "bert.encoder.layer.1.output.dense.weight");
    assert_contains(refusal_once_saved().message,
                    "lacks the tensor 'bert.encoder.layer.1.output.dense.weight' [16, 24]");
    take("bert_tiny");
    json_object_del(model.header, "cls.seq_relationship.weight");
    assert_contains(refusal_once_saved().message, "lacks the tensor 'cls.seq_relationship.weight'");
    take("gpt2_tiny");
    set(json_object_get(model.header, "transformer.h.0.attn.c_attn.weight"), "shape", "[48, 16]");
    assert_contains(
        refusal_once_saved().message,
        "'transformer.h.0.attn.c_attn.weight' is [48, 16], but the config makes it [16, 48]");
}

static void layers_that_the_config_leaves_out_are_named(void **state)
{
    (void)state;
    take("gpt2_tiny");
    set(model.config, "n_layer", "1");
    assert_contains(refusal_once_saved().message,
                    "'transformer.h.1.ln_1.weight', but the config has only 1");
}

static void a_damaged_file_is_refused_with_the_reason(void **state)
{
    (void)state;
    static const char *const damages[][3] = {
        {"shape", "[17]", "has 64 bytes, but its shape and dtype need 68"},
        {"shape", "[4294967296, 4294967296]", "no valid dtype, shape and data_offsets"},
        {"data_offsets", "[-64, 0]", "no valid dtype, shape and data_offsets"},
        {"data_offsets", "[32, 96]", "overlap"},
        {"dtype", "\"F33\"", "unknown dtype 'F33'"},
        {"dtype", "\"I32\"", "'" NORM ".bias' is I32, but a weight must be"},
    };
    for (int i = 0; i < WF_COUNT(damages); i++) {
        take("bert_tiny");
        set(json_object_get(model.header, NORM ".bias"), damages[i][0], damages[i][1]);
        assert_contains(refusal_once_saved().message, damages[i][2]);
    }
    take("bert_tiny");
    model.size--;
    assert_contains(
        refusal_once_saved().message,
        "model.safetensors: the file is cut off in the tensor 'cls.seq_relationship.weight'");
    require(truncate(in_folder("model.safetensors").text, 100) == 0);
    assert_contains(refusal().message, "cut off after 100 bytes");
    put("model.safetensors", "version https://git-lfs.github.com/spec/v1\n");
    assert_contains(refusal().message, "git lfs pull");
}

static void pickles_are_refused_with_the_reason(void **state)
{
    (void)state;
    take("bert_tiny");
    save();
    put("model.safetensors", "PK\3\4archive/data.pkl");
    assert_contains(refusal().message, "it is a pickle, which can run any code");
    require(rename(in_folder("model.safetensors").text, in_folder("pytorch_model.bin").text) == 0);
    assert_contains(refusal().message,
                    "refuses pytorch_model.bin, since reading a pickle can run any code");
}

static void an_unsupported_config_is_named(void **state)
{
    (void)state;
    static const char *const changes[][3] = {
        {"model_type", "\"t5\"", "the architecture 't5' is not supported; weft has bert, "},
        {"position_embedding_type", "\"relative_key\"", "supports only \"absolute\""},
        {"hidden_act", "\"mish\"", "config.json: hidden_act is \"mish\""},
        {"hidden_size", "0", "hidden_size is 0"},
        {"num_attention_heads", "3", "3 attention heads do not divide its width of 16"},
        {"num_hidden_layers", "2000000000", "the limit is 1024"},
    };
    for (int i = 0; i < WF_COUNT(changes); i++) {
        take("bert_tiny");
        set(model.config, changes[i][0], changes[i][1]);
        assert_contains(refusal_once_saved().message, changes[i][2]);
    }
}

/* Stores the first norm's 16 biases anew, and gives what is then loaded. */
static wf_tensor *load_biases(const char *dtype, const void *values, size_t bytes)
{
    take("bert_tiny");
    memcpy(model.data + model.size, values, bytes);
    set(model.header, NORM ".bias",
        wf_format("{\"dtype\": \"%s\", \"shape\": [16], \"data_offsets\": [%zu, %zu]}", dtype,
                  model.size, model.size + bytes)
            .text);
    model.size += bytes;
    wf_pretrained *m = open_saved();
    wf_error err = {0};
    wf_tensor *t = wf_engine_get(wf_pretrained_engine(m), "embedding/norm/bias", &err);
    assert_ok(t, err);
    wf_pretrained_free(m);
    return t;
}

static void check_biases(const char *dtype, const void *values, size_t bytes, const double *want)
{
    wf_tensor *t = load_biases(dtype, values, bytes);
    for (int i = 0; i < 16; i++)
        assert_close(wf_tensor_get(t, i), want[i], 0, 0);
    wf_tensor_unref(t);
}

static void weights_of_each_real_type_are_read_exactly(void **state)
{
    (void)state;
    const uint16_t half[16] = {0x3c00, 0xc100, 0x7bff, 0x0001, 0x83ff, 0x0400, 0xfc00, 0x7e00};
    const double of_half[16] = {1, -2.5, 65504, 0x1p-24, -0x3ffp-24, 0x1p-14, -INFINITY, NAN};
    const uint16_t brain[16] = {0x3f80, 0xc020, 0x7f00, 0x3f81};
    const double of_brain[16] = {1, -2.5, 0x1p127, 1 + 0x1p-7};
    check_biases("F16", half, sizeof half, of_half);
    check_biases("BF16", brain, sizeof brain, of_brain);
    check_biases("F64", of_half, sizeof of_half, of_half);
}

/* Calls */

static const int32_t ids[] = {2, 101, 4, 3};

static wf_tensor *logits_of(wf_pretrained *m, wf_head head)
{
    wf_error err = {0};
    wf_tensor *t = wf_pretrained_logits(m, head, &(wf_token_batch){1, WF_COUNT(ids), ids}, &err);
    assert_ok(t, err);
    return t;
}

static void rename_tensor(const char *from, const char *to)
{
    require(json_object_set(model.header, to, json_object_get(model.header, from)) == 0);
    json_object_del(model.header, from);
}

/* Both heads are a dense layer on the pooled output. */
static void berts_classifier_reads_the_pooled_output_under_names_with_no_prefix(void **state)
{
    (void)state;
    take("bert_tiny");
    wf_pretrained *m = open_saved();
    wf_tensor *want = logits_of(m, WF_HEAD_NEXT_SENTENCE);
    wf_pretrained_free(m);
    rename_tensor("cls.seq_relationship.weight", "classifier.weight");
    rename_tensor("cls.seq_relationship.bias", "classifier.bias");
    rename_tensor("bert.pooler.dense.weight", "pooler.dense.weight");
    set(model.config, "id2label", "{\"0\": \"bad\"}");
    m = open_saved();
    wf_tensor *got = logits_of(m, WF_HEAD_CLASSIFIER);
    assert_tensors_close(got, want, 0, 0);
    wf_text text = {0};
    wf_pretrained_describe(m, &text);
    assert_contains(wf_text_string(&text),
                    "gives classifier, masked_lm, pooled, hidden\n  labels bad, LABEL_1");
    wf_text_clear(&text);
    wf_tensor_unref(got);
    wf_tensor_unref(want);
    wf_pretrained_free(m);
}

static wf_tensor *last_layer(wf_pretrained *m, bool training)
{
    wf_error err = {0};
    wf_graph *g = wf_graph_new(WF_FLOAT32, &err);
    assert_ok(g, err);
    const wf_model_folder *folder = wf_pretrained_folder(m);
    wf_value *tokens = wf_fill(g, WF_INT32, WF_SHAPE({"batch", 2}, {"length", 8}), 7);
    wf_value *x = folder->architecture->body(&(wf_forward){g, &folder->sizes, training, tokens});
    wf_engine *engine = wf_pretrained_engine(m);
    wf_executable *program = wf_engine_load(engine, &(wf_request){g, &x, 1}, &err);
    wf_tensor *t = NULL;
    assert_ok(program && wf_engine_call(engine, program, NULL, (wf_key){0}, &t, &err), err);
    wf_graph_free(g);
    return t;
}

/* Equal rows stay equal unless something is drawn for each. */
static bool rows_differ(wf_tensor *t)
{
    const int64_t half = wf_tensor_count(t) / 2;
    double most = 0;
    for (int64_t i = 0; i < half; i++)
        most = fmax(most, fabs(wf_tensor_get(t, i) - wf_tensor_get(t, half + i)));
    wf_tensor_unref(t);
    return most > 0.01;
}

static void only_training_has_dropout(void **state)
{
    (void)state;
    static const char *const models[] = {"bert_tiny", "distilbert_tiny_qa", "gpt2_tiny"};
    for (int i = 0; i < WF_COUNT(models); i++) {
        take(models[i]);
        wf_pretrained *m = open_saved();
        assert_false(rows_differ(last_layer(m, false)));
        assert_true(rows_differ(last_layer(m, true)));
        wf_pretrained_free(m);
    }
}

/* Saves the model as two files, of which the second has its heads and the first all else. */
static void save_in_two(void)
{
    static const char *const names[] = {"part-1.safetensors", "part-2.safetensors"};
    json_t *whole = json_incref(model.header);
    json_t *map = json_object();
    json_object_del(whole, "__metadata__");
    for (int part = 0; part < 2; part++) {
        json_decref(model.header);
        model.header = json_object();
        for (void *at = json_object_iter(whole); at; at = json_object_iter_next(whole, at)) {
            const char *tensor = json_object_iter_key(at);
            if (wf_starts_with(tensor, "cls.") != (part == 1))
                continue;
            json_object_set(model.header, tensor, json_object_iter_value(at));
            json_object_set_new(map, tensor, json_string(names[part]));
        }
        save();
        require(rename(in_folder("model.safetensors").text, in_folder(names[part]).text) == 0);
    }
    json_t *index = json_pack("{so}", "weight_map", map);
    require(json_dump_file(index, in_folder(WF_WEIGHTS_INDEX).text, 0) == 0);
    json_decref(index);
    json_decref(whole);
}

static void weights_in_several_files_are_those_of_one(void **state)
{
    (void)state;
    take("bert_tiny");
    wf_pretrained *models[2] = {open_saved()};
    save_in_two();
    wf_error err = {0};
    models[1] = wf_pretrained_open(scratch_path(FOLDER).text, NULL, NULL, &err);
    assert_ok(models[1], err);
    wf_tensor *logits[] = {logits_of(models[0], WF_HEAD_MASKED_LM),
                           logits_of(models[1], WF_HEAD_MASKED_LM)};
    assert_memory_equal(wf_tensor_data(logits[0]), wf_tensor_data(logits[1]),
                        (size_t)wf_tensor_bytes(logits[0]));
    for (int i = 0; i < 2; i++) {
        wf_tensor_unref(logits[i]);
        wf_pretrained_free(models[i]);
    }
    require(remove(in_folder("part-2.safetensors").text) == 0);
    assert_contains(refusal().message, "part-2.safetensors: No such file");
    put(WF_WEIGHTS_INDEX, "{\"weight_map\": {\"a\": \"below/part-1.safetensors\"}}");
    assert_contains(refusal().message, "'a' must have the name of a file beside it");
    put(WF_WEIGHTS_INDEX, "{}");
    assert_contains(refusal().message, "index.json: it has no weight_map");
    require(remove(in_folder(WF_WEIGHTS_INDEX).text) == 0);
}

static void an_interrupt_stops_the_loading(void **state)
{
    (void)state;
    use_tiny_hub();
    wf_interrupt_set(true);
    const wf_error err = refusal_of(BERT);
    wf_interrupt_set(false);
    assert_int_equal(err.status, WF_INTERRUPTED);
}

static void xlnet_finds_its_last_token_with_padding_on_either_side(void **state)
{
    (void)state;
    static const int32_t tokens[] = {7, 8, 4, 3, 9, 9, 9, 9, 7, 8, 4, 3};
    static const int32_t mask[] = {1, 1, 1, 1, 0, 0, 0, 0, 1, 1, 1, 1};
    wf_error err = {0};
    wf_pretrained *xlnet = wf_pretrained_open(
        source_path("tests/reference/encoders/xlnet_tiny_qa").text, NULL, NULL, &err);
    assert_ok(xlnet, err);
    wf_tensor *alone =
        wf_pretrained_logits(xlnet, WF_HEAD_NO_ANSWER, &(wf_token_batch){1, 4, tokens}, &err);
    wf_tensor *padded =
        wf_pretrained_logits(xlnet, WF_HEAD_NO_ANSWER, &(wf_token_batch){2, 6, tokens, mask}, &err);
    assert_ok(alone && padded, err);
    for (int row = 0; row < 2; row++)
        assert_close(wf_tensor_get(padded, row), wf_tensor_get(alone, 0), 1e-5, 1e-5);
    wf_tensor_unref(padded);
    wf_tensor_unref(alone);
    wf_pretrained_free(xlnet);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_cache_is_found_by_each_variable),
        cmocka_unit_test(an_absent_model_gives_the_command_that_downloads_it),
        cmocka_unit_test(a_missing_or_misshapen_tensor_is_named),
        cmocka_unit_test(layers_that_the_config_leaves_out_are_named),
        cmocka_unit_test(a_damaged_file_is_refused_with_the_reason),
        cmocka_unit_test(pickles_are_refused_with_the_reason),
        cmocka_unit_test(an_unsupported_config_is_named),
        cmocka_unit_test(weights_of_each_real_type_are_read_exactly),
        cmocka_unit_test(berts_classifier_reads_the_pooled_output_under_names_with_no_prefix),
        cmocka_unit_test(only_training_has_dropout),
        cmocka_unit_test(xlnet_finds_its_last_token_with_padding_on_either_side),
        cmocka_unit_test(weights_in_several_files_are_those_of_one),
        cmocka_unit_test(an_interrupt_stops_the_loading),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
