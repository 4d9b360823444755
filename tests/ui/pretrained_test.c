/* Pretrained models at the prompt. */
#include "tests/support/hub.h"
#include "tests/support/lua.h"

static void load_models(void **state)
{
    use_tiny_hub();
    assert_runs(state, "bert = pretrained('google-bert/bert-base-uncased')\n"
                       "gpt2 = pretrained('distilbert/distilgpt2')\n"
                       "function near(a, b) return (a - b):abs():max():item() < 1e-5 end");
}

static void a_model_prints_what_it_is(void **state)
{
    load_models(state);
    assert_shows(state, "pretrained('distilbert/distilgpt2', {mesh = 'm:2', layout = 'heads:m'})",
                 "distilbert/distilgpt2: GPT-2 with 11,920 parameters\n"
                 "  2 layers, d_model 16, heads 2, d_ff 64, vocab 301, length up to 32\n"
                 "  gives next_token, hidden\n"
                 "  mesh m:2, layout heads:m");
    assert_refuses(state, "pretrained('distilbert/distilgpt2', {mesh = 'm:2', layout = 'head:m'})",
                   "did you mean 'heads'?");
}

static void padding_changes_no_input_of_a_batch(void **state)
{
    load_models(state);
    assert_gives(
        state,
        "near(bert:logits({{2, 9, 8, 7, 3}, {2, 5, 3}}):at{batch = 2}:slice{length = {1, 3}},"
        " bert:logits{2, 5, 3})",
        "true");
}

static void a_pair_of_texts_is_its_ids_in_two_segments(void **state)
{
    load_models(state);
    assert_runs(state, "local vocab = bert:tokenizer()\n"
                       "ids = {2, vocab:encode('a')[1], 3, vocab:encode('b')[1], 3}\n"
                       "paired = bert:logits('a', {pair = 'b'})");
    assert_gives(state, "near(paired, bert:logits(ids, {segments = {0, 0, 0, 1, 1}}))", "true");
    assert_gives(state, "near(paired, bert:logits(ids))", "false");
}

static void wrong_inputs_are_explained(void **state)
{
    load_models(state);
    assert_refuses(state, "bert:logits{2, 147}", "token id 147, but here they are from 0 to 146");
    assert_refuses(state, "bert:logits{{2}, {}}", "input 2 has no tokens");
    assert_refuses(state, "bert:logits(('a '):rep(31))",
                   "33 tokens, but the model reads at most 32");
    assert_refuses(state, "bert:logits({2}, {segments = {2}})", "found the segment 2");
    assert_refuses(state, "bert:logits({2}, {pair = 'b'})", "`pair` goes with a text");
    assert_refuses(state, "gpt2:logits({2}, {segments = {0}})", "no effect on GPT-2");
    assert_refuses(state, "bert:logits('a', {head = 'pool'})", "did you mean 'pooled'?");
    assert_refuses(state, "bert:generate('a')", "no head 'next_token', only masked_lm, ");
    assert_refuses(state, "gpt2:generate('a', {beam = 2, top_p = 0.5})", "top_p has no effect");
}

static void greedy_text_follows_the_largest_logits(void **state)
{
    load_models(state);
    assert_runs(state, "local ids = gpt2:tokenizer():encode('the')\n"
                       "for _ = 1, 4 do\n"
                       "  local last, best = gpt2:logits(ids):at{length = #ids}:totable(), 1\n"
                       "  for i, x in ipairs(last) do best = x > last[best] and i or best end\n"
                       "  ids[#ids + 1] = best - 1\n"
                       "end\n"
                       "want = gpt2:tokenizer():decode(ids)");
    assert_gives(state, "gpt2:generate('the', {length = 4, temperature = 0}) == want", "true");
}

static void a_text_stops_at_its_end_token_and_leaves_it_out(void **state)
{
    load_models(state);
    assert_runs(state,
                "local options = {length = 30, outputs = 80, temperature = 100, ids = true}\n"
                "ended = 0\n"
                "for _, ids in ipairs(gpt2:generate('a', options)) do\n"
                "  assert(not ids:find('300 '))\n"
                "  ended = ended + (ids:find('300$') and 1 or 0)\n"
                "end\n"
                "options.ids = nil\n"
                "texts = table.concat(gpt2:generate('a', options))");
    assert_gives(state, "{ended > 0, not texts:find('endoftext')}", "[true,true]");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(a_model_prints_what_it_is),
        lua_test(padding_changes_no_input_of_a_batch),
        lua_test(a_pair_of_texts_is_its_ids_in_two_segments),
        lua_test(wrong_inputs_are_explained),
        lua_test(greedy_text_follows_the_largest_logits),
        lua_test(a_text_stops_at_its_end_token_and_leaves_it_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
