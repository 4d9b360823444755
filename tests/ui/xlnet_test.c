/* XLNet at the prompt: pre-trained, saved, loaded, used and fine-tuned. */
#include "tests/support/lua.h"

static int pre_train(void **state)
{
    const int status = open_lua(state);
    assert_runs(state,
                "function write(path, text)\n"
                "  local file = assert(io.open(path, 'w'))\n"
                "  file:write(text)\n"
                "  file:close()\n"
                "end\n"
                "function near(a, b) assert(math.abs(a - b) < 1e-5, a .. ' is not ' .. b) end\n"
                "write('text.txt', ('the cat sat on the mat and a dog ran off '):rep(60))\n"
                "local cfg = config('xlnet_tiny')\n"
                "cfg:set('hidden_size=16,d_ff=16,length=16,batch_size=2,eval_examples=2,'\n"
                "        .. 'initializer_range=0.3,untie_r=false,clamp_len=3')\n"
                "trained = pretrained(train(cfg, data.text('text.txt'), {steps = 2}))\n"
                "trained:save('model')\n"
                "m = pretrained('model')");
    return status;
}

static void a_saved_model_keeps_its_attention_and_its_shared_biases(void **state)
{
    assert_gives(state, "json.read('model/config.json').clamp_len", "3");
    assert_runs(state,
                "local text = 'the <mask> sat on the mat and a dog ran'\n"
                "near(m:fill(text).probability, trained:fill(text).probability)\n"
                "local file = json.read('model/config.json')\n"
                "file.untie_r = true\n"
                "write('model/config.json', json.encode(file))\n"
                "near(pretrained('model'):fill(text).probability, m:fill(text).probability)");
}

static void texts_with_more_or_fewer_masks_are_filled_in_one_batch(void **state)
{
    assert_runs(state, "local texts = {'the <mask> sat on <mask> mat', 'a dog <mask>'}\n"
                       "for i, found in ipairs(m:fill(texts)) do\n"
                       "  near(found.probability, m:fill(texts[i]).probability)\n"
                       "end");
}

/* As transformers writes it: the limit has 31 digits, and a mask takes the space before it. */
static void a_published_tokenizer_config_is_read(void **state)
{
    assert_runs(state,
                "m:save('published')\n"
                "local file = json.read('published/tokenizer.json')\n"
                "for _, token in ipairs(file.added_tokens) do token.lstrip = true end\n"
                "write('published/tokenizer.json', json.encode(file))\n"
                "write('published/tokenizer_config.json',\n"
                "      '{\"model_max_length\": 1000000000000000019884624838656}')\n"
                "for _, text in ipairs{'the <mask> sat', 'a dog <mask>', 'on <mask> mat'} do\n"
                "  local found = pretrained('published'):fill(text).text\n"
                "  assert(found == m:fill(text).text, found)\n"
                "end");
}

static void a_folder_with_only_spiece_model_says_how_to_convert_it(void **state)
{
    assert_runs(state, "m:save('spiece')\n"
                       "os.rename('spiece/tokenizer.json', 'spiece/spiece.model')");
    assert_refuses(state, "pretrained('spiece'):embed('cat')", "save_pretrained");
}

static void a_text_may_be_longer_than_usual(void **state)
{
    assert_runs(state,
                "local text = ('the cat sat '):rep(175) .. '<mask>'\n"
                "assert(m:fill(text).too_long and not m:fill(text, {length = 600}).too_long)");
}

static void a_classifier_reads_the_last_token_whatever_the_padding(void **state)
{
    assert_runs(
        state,
        "local rows = {'text\\tlabel'}\n"
        "for i = 1, 200 do\n"
        "  local word = i % 2 == 0 and 'cat' or 'dog'\n"
        "  rows[i + 1] = ('the '):rep(i * i % 11) .. word .. '\\t' .. word\n"
        "end\n"
        "write('rows.tsv', table.concat(rows, '\\n'))\n"
        "local run = train(m, data.labelled('rows.tsv'), {epochs = 6, learning_rate = 0.01})\n"
        "local tuned = pretrained(run)\n"
        "local texts = {'the the the the cat', 'dog', 'the cat'}\n"
        "for i, found in ipairs(tuned:classify(texts)) do\n"
        "  assert(found.label == texts[i]:sub(-3))\n"
        "  near(found.logits[1], tuned:classify(texts[i]).logits[1])\n"
        "end");
}

static void a_pretrained_model_goes_on_learning_and_memory_is_no_weight(void **state)
{
    assert_runs(state, "run = train(m, data.text('text.txt'), {steps = 1, length = 16})");
    assert_runs(state, "assert(tostring(run):find('permutation'))\n"
                       "for name in pairs(run:weights()) do assert(not name:find('memory')) end");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_saved_model_keeps_its_attention_and_its_shared_biases),
        cmocka_unit_test(texts_with_more_or_fewer_masks_are_filled_in_one_batch),
        cmocka_unit_test(a_published_tokenizer_config_is_read),
        cmocka_unit_test(a_folder_with_only_spiece_model_says_how_to_convert_it),
        cmocka_unit_test(a_text_may_be_longer_than_usual),
        cmocka_unit_test(a_classifier_reads_the_last_token_whatever_the_padding),
        cmocka_unit_test(a_pretrained_model_goes_on_learning_and_memory_is_no_weight),
    };
    return cmocka_run_group_tests(tests, pre_train, close_lua);
}
