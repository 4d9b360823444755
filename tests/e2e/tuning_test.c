/* A run that starts from a folder, and what becomes of it when the folder changes or goes. */
#include <unistd.h>

#include "tests/e2e/small_runs.h"
#include "tests/support/hub.h"

#define FOLDER "my modèle: 100%"
#define WEIGHTS FOLDER "/model.safetensors"
#define TUNE                                                                               \
    "train", "next_token", "--init-checkpoint", FOLDER, "--data", "text.txt", "--hparams", \
        "length=8,batch_size=4,eval_examples=4,learning_rate=0.01,train_steps=10,eval_every=2"

static void make_folder(void)
{
    use_tiny_hub();
    weft_ok("-e", "pretrained('distilbert/distilgpt2'):save('" FOLDER "')");
}

static void move(const char *from, const char *to)
{
    require(rename(scratch_path(from).text, scratch_path(to).text) == 0);
}

/* Takes over the value, and returns the one that the key had. */
static json_t *set_key(const char *key, json_t *value)
{
    const test_path path = scratch_path(FOLDER "/config.json");
    json_t *config = json_load_file(path.text, 0, NULL);
    json_t *old = json_incref(json_object_get(config, key));
    require(json_object_set_new(config, key, value) == 0);
    require(json_dump_file(config, path.text, 0) == 0);
    json_decref(config);
    return old;
}

static void a_run_with_a_checkpoint_needs_its_folder_only_to_be_rerun(void **state)
{
    (void)state;
    make_folder();
    assert_contains(weft_ok(TUNE, "--steps", "4").err, "starting from " FOLDER);
    weft_ok(TUNE, "--steps", "2");
    weft_ok("rerun", "1");
    weft_ok("export", "1", "whole.db", "--with-data");
    move(FOLDER, "elsewhere");
    assert_contains(weft_ok("export", "1", "tuned/").err, "--what tensorboard");
    weft_ok("export", "1", "board/", "--what", "tensorboard");
    assert_true(scratch_exists("tuned/config.json") && !scratch_exists("board/config.json"));

    weft_ok("fork", "2", "--steps", "3");
    weft_ok("resume", "2", "--steps", "4");
    assert_same_bits(1, 2);
    assert_contains(weft_ok("decode", "1", "--prompt", "warp", "--length", "3").out, "warp");
    assert_refused(weft("rerun", "1"), 1, "which is needed to compute its first step");
    weft_ok("rerun", "1", "--db", "whole.db");
    assert_refused(weft("fork", "1", "--hparams", "init_checkpoint=elsewhere"), 2,
                   "init_checkpoint says how a run begins");
}

static void a_changed_folder_is_refused_by_a_rerun(void **state)
{
    (void)state;
    make_folder();
    weft_ok(TUNE, "--steps", "2");
    json_t *own = set_key("layer_norm_epsilon", json_real(0.5));
    assert_refused(weft("rerun", "1"), 1, "the config file in");
    json_decref(set_key("layer_norm_epsilon", own));
    weft_ok("rerun", "1");
    weft_ok("-e", "pretrained(runs()[1]):save('" FOLDER "')");
    assert_refused(weft("rerun", "1"), 1, "the weights in");
}

static void assert_refused_with(const char *key, json_t *value, const char *cause)
{
    json_t *own = set_key(key, value);
    assert_refused(weft(TUNE), 1, cause);
    json_decref(set_key(key, own));
}

static void a_damaged_folder_is_named_and_leaves_no_run(void **state)
{
    (void)state;
    make_folder();
    assert_refused_with("n_layer", json_integer(3), "lacks the tensor 'transformer.h.2.");
    assert_refused_with("n_positions", json_integer(16), "wpe.weight' is [32, 16], but the config");
    assert_refused_with("model_type", json_string("t5"), "architecture 't5' is not supported");
    require(truncate(scratch_path(WEIGHTS).text, 20000) == 0);
    assert_refused(weft(TUNE), 1, "model.safetensors: the file is cut off in the tensor");
    assert_refused(weft("plan", "moe_tiny", "--init-checkpoint", FOLDER), 2, "such as classify");
    assert_false(scratch_exists("weft.db"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        program_test(a_run_with_a_checkpoint_needs_its_folder_only_to_be_rerun),
        program_test(a_changed_folder_is_refused_by_a_rerun),
        program_test(a_damaged_folder_is_named_and_leaves_no_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
