/* Writing a model as a Hugging Face folder. */
#include <dirent.h>
#include <sys/stat.h>

#include "src/base/system.h"
#include "src/graph/safetensors.h"
#include "src/models/pretrained/save.h"
#include "tests/support/hub.h"
#include "tests/support/lua.h"
#include "tests/support/program.h"

enum { MOST_ELEMENTS = 8192 };

static wf_pretrained *open_model(const char *path, const char *mesh, const char *layout)
{
    wf_error err = {0};
    wf_pretrained *model = wf_pretrained_open(path, mesh, layout, &err);
    assert_ok(model, err);
    return model;
}

static test_path tiny(const char *name)
{
    return source_path(wf_format("tests/reference/encoders/%s", name).text);
}

static wf_safetensors *open_weights(const char *folder)
{
    wf_error err = {0};
    wf_safetensors *file =
        wf_safetensors_open(wf_format("%s/model.safetensors", folder).text, &err);
    assert_ok(file, err);
    return file;
}

/* The keys are the names of its tensors. */
static json_t *header_of(const char *folder)
{
    FILE *file = fopen(wf_format("%s/model.safetensors", folder).text, "rbe");
    require(file && fseek(file, sizeof(uint64_t), SEEK_SET) == 0);
    json_t *header = json_loadf(file, JSON_DISABLE_EOF_CHECK, NULL);
    require(fclose(file) == 0 && header);
    json_object_del(header, "__metadata__");
    return header;
}

static void assert_same_tensor(const wf_safetensors *a, const wf_safetensors *b, const char *name)
{
    static float values[2][MOST_ELEMENTS];
    const wf_safetensor *first = wf_safetensors_find(a, name);
    const wf_safetensor *second = wf_safetensors_find(b, name);
    if (!first || !second)
        test_fail("only one file has '%s'", name);
    assert_int_equal(first->rank, second->rank);
    assert_memory_equal(first->shape, second->shape, (size_t)first->rank * sizeof(int64_t));
    const int64_t count = (first->end - first->begin) / (int64_t)sizeof(float);
    if (wf_same(name, "transformer.mask_emb") &&
        !wf_safetensors_find(b, "lm_loss.bias")) /* Nothing reads it. */
        return;
    wf_error err = {0};
    require(count <= MOST_ELEMENTS);
    assert_ok(wf_safetensors_read(a, first, 0, count, values[0], &err), err);
    assert_ok(wf_safetensors_read(b, second, 0, count, values[1], &err), err);
    assert_memory_equal(values[0], values[1], (size_t)count * sizeof(float));
}

static wf_phrase class_of(const char *folder)
{
    json_t *config = json_load_file(wf_format("%s/config.json", folder).text, 0, NULL);
    const char *name =
        json_string_value(json_array_get(json_object_get(config, "architectures"), 0));
    require(name);
    const wf_phrase class = wf_format("%s", name);
    json_decref(config);
    return class;
}

static void assert_same_folder(const char *saved, const char *original)
{
    wf_safetensors *files[] = {open_weights(saved), open_weights(original)};
    json_t *headers[] = {header_of(saved), header_of(original)};
    for (int i = 0; i < 2; i++)
        for (void *at = json_object_iter(headers[i]); at;
             at = json_object_iter_next(headers[i], at))
            assert_same_tensor(files[0], files[1], json_object_iter_key(at));
    assert_string_equal(class_of(saved).text, class_of(original).text);
    for (int i = 0; i < 2; i++) {
        json_decref(headers[i]);
        wf_safetensors_close(files[i]);
    }
}

/* The transformers library wrote the originals. */
static void a_saved_model_has_the_class_and_the_tensors_of_its_original(void **state)
{
    (void)state;
    static const char *const names[] = {"bert_tiny",          "distilbert_tiny_classifier",
                                        "distilbert_tiny_qa", "gpt2_tiny",
                                        "xlnet_tiny",         "xlnet_tiny_qa"};
    for (int i = 0; i < WF_COUNT(names); i++) {
        wf_pretrained *model = open_model(tiny(names[i]).text, "m:2", "heads:m;d_ff:m;vocab:m");
        wf_error err = {0};
        assert_ok(wf_pretrained_save(model, scratch_path(names[i]).text, NULL, &err), err);
        wf_pretrained_free(model);
        assert_same_folder(scratch_path(names[i]).text, tiny(names[i]).text);
    }
}

static void an_old_checkpoint_is_saved_under_the_present_names(void **state)
{
    assert_runs(state,
                wf_format("pretrained('%s'):save('old')", tiny("bert_tiny_legacy").text).text);
    assert_gives(state, "json.read('old/config.json').model_type", "\"bert\"");
    json_t *header = header_of("old");
    assert_non_null(json_object_get(header, "bert.embeddings.LayerNorm.weight"));
    json_decref(header);
}

static void load_models(void **state)
{
    use_tiny_hub();
    assert_runs(state,
                "bert = pretrained('google-bert/bert-base-uncased')\n"
                "gpt2 = pretrained('distilbert/distilgpt2')\n"
                "sst2 = pretrained('distilbert/distilbert-base-uncased-finetuned-sst-2-english')\n"
                "function same(a, b) return (a - b):abs():max():item() == 0 end");
}

static void labels_and_the_tokenizer_come_back(void **state)
{
    load_models(state);
    assert_runs(state, "sst2:save('a 100% é:x/')\nagain = pretrained('a 100% é:x')");
    assert_gives(state, "same(again:logits('A fine film.'), sst2:logits('A fine film.'))", "true");
    assert_gives(state, "again:classify('No.').label == sst2:classify('No.').label", "true");
    assert_runs(state, "config = json.read('a 100% é:x/config.json')");
    assert_gives(state, "config.label2id[config.id2label['1']]", "1");
}

static void weights_that_the_class_lacks_are_kept_beside_it(void **state)
{
    wf_pretrained *model = open_model(tiny("bert_tiny").text, NULL, NULL);

    wf_bundle weights = {0};
    wf_error err = {0};
    assert_ok(wf_pretrained_weights(model, &weights, &err), err);
    assert_ok(wf_bundle_put(&weights, "dragon/g/weight", weights.items[0].tensor, &err), err);
    assert_ok(wf_model_save(wf_pretrained_folder(model), &weights, NULL, "own", NULL, &err), err);
    wf_bundle_clear(&weights);
    wf_pretrained_free(model);

    assert_string_equal(class_of("own").text, "BertModel");
    json_t *header = header_of("own");
    assert_non_null(json_object_get(header, "pooler.dense.weight"));
    assert_null(json_object_get(header, "cls.predictions.bias"));
    json_decref(header);
    wf_safetensors *extra = wf_safetensors_open("own/extra.safetensors", &err);
    assert_true(extra && wf_safetensors_find(extra, "dragon/g/weight"));
    wf_safetensors_close(extra);
    load_models(state);
    assert_gives(state, "same(pretrained('own'):logits{2, 9, 3}, bert:logits{2, 9, 3})", "true");
}

static int entries_in(const char *folder)
{
    DIR *dir = opendir(folder);
    require(dir);
    int count = -2;
    while (readdir(dir))
        count++;
    closedir(dir);
    return count;
}

static void only_an_earlier_model_is_replaced(void **state)
{
    load_models(state);
    require(mkdir("shared", 0777) == 0);
    scratch_write("shared/notes.txt", "mine");
    scratch_write("shared/config.json", "{\"mine\": 1}");
    assert_refuses(state, "bert:save('shared')", "has a config.json that is not part of a model");
    assert_string_equal(scratch_read("shared/config.json"), "{\"mine\": 1}");
    assert_int_equal(entries_in("shared"), 2);

    require(remove("shared/config.json") == 0);
    assert_runs(state, "bert:save('shared')\nsst2:save('shared')");
    assert_refuses(state, "gpt2:save('shared')", "its vocab.txt would be read as part of this");
    assert_gives(state, "same(pretrained('shared'):logits('a'), sst2:logits('a'))", "true");
    assert_string_equal(scratch_read("shared/notes.txt"), "mine");
    assert_int_equal(entries_in("shared"), 4);
    assert_refuses(state, "bert:save('shared/notes.txt')", "it is a file; name a folder");
    assert_refuses(state, "bert:save('no/such/folder')", "choose a folder that exists");
}

static void an_interrupted_save_leaves_nothing(void **state)
{
    (void)state;
    wf_pretrained *model = open_model(tiny("bert_tiny").text, NULL, NULL);
    require(mkdir(scratch_path("stopped").text, 0777) == 0);
    wf_error err = {0};
    wf_interrupt_set(true);
    assert_false(wf_pretrained_save(model, scratch_path("stopped/model").text, NULL, &err));
    wf_interrupt_set(false);
    wf_pretrained_free(model);
    assert_int_equal(err.status, WF_INTERRUPTED);
    assert_int_equal(entries_in(scratch_path("stopped").text), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_model_has_the_class_and_the_tensors_of_its_original),
        lua_test(an_old_checkpoint_is_saved_under_the_present_names),
        lua_test(labels_and_the_tokenizer_come_back),
        lua_test(weights_that_the_class_lacks_are_kept_beside_it),
        lua_test(only_an_earlier_model_is_replaced),
        cmocka_unit_test(an_interrupted_save_leaves_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
