/* Training a pretrained model at the prompt, and using what its run leaves. */
#include "tests/support/hub.h"
#include "tests/support/lua.h"
#include "tests/support/program.h"

/* `tune` trains briefly. At the rate 0 a run ends with the weights that it began from. */
static void begin(void **state)
{
    use_tiny_hub();
    scratch_write("train.tsv", "text\tlabel\nthe cat\tno\na dog ran\tyes\nthe dog\tyes\ncat\tno\n");
    assert_runs(
        state,
        "bert = pretrained('google-bert/bert-base-uncased')\n"
        "gpt2 = pretrained('distilbert/distilgpt2')\n"
        "sst2 = pretrained('distilbert/distilbert-base-uncased-finetuned-sst-2-english')\n"
        "text = data.string(('the cat ran. a dog sat.\\n'):rep(60))\n"
        "rows = data.labelled('train.tsv', {eval = 'train.tsv'})\n"
        "function tune(model, from, options)\n"
        "  local all = {steps = 2, length = 12, batch_size = 4, eval_examples = 4,\n"
        "    learning_rate_schedule = 'constant', learning_rate = 0, mesh = 'd:1',\n"
        "    mode = 'train'}\n"
        "  for name, value in pairs(options or {}) do all[name] = value end\n"
        "  return train(model, from, all)\n"
        "end\n"
        "function gap(a, b) return (a - b):abs():max():item() end\n"
        "function apart(a, b, head)\n"
        "  return gap(a:logits({2, 9, 3}, {head = head}), b:logits({2, 9, 3}, {head = head}))\n"
        "end");
}

static void the_data_chooses_the_objective(void **state)
{
    begin(state);
    assert_gives(state, "{tune(gpt2, text).model, tune(bert, text).model, tune(bert, rows).model}",
                 "[\"next_token\",\"masked_lm\",\"classify\"]");
    assert_gives(state, "tune(bert, text, {objective = 'bert_tiny'}).model", "\"bert_tiny\"");
    assert_gives(state, "tune(bert, data.table('train.tsv'), {eval_share = 0}).model",
                 "\"classify\"");
    assert_refuses(
        state,
        "tune(bert, data.labelled('train.tsv', {treatment = 'label'}), {objective = 'classify'})",
        "treatment_column \"label\", which classify does not read");
    assert_refuses(state, "tune(gpt2, text):predict('train.tsv')", "a language model writes with");
    assert_refuses(state, "tune(gpt2, rows)", "GPT-2 learns only from");
    assert_refuses(state, "tune(bert, text, {objective = 'next_token'})", "no head 'next_token'");
    assert_refuses(state, "tune(bert, text, {objective = 'moe_tiny'})", "no pretrained model");
}

static void a_config_has_the_checkpoints_sizes_and_refuses_others(void **state)
{
    begin(state);
    assert_runs(state, "c = config(gpt2)");
    assert_gives(state, "{c.architecture, c.n_embd, c.vocab_size, c.length, c:parameters()}",
                 "[\"gpt2\",16,301,32,11920]");
    assert_runs(state, "plan(bert, {objective = 'classify', quiet = true})\n"
                       "tune(gpt2, text, {hidden_size = 16})");
    assert_refuses(state, "tune(gpt2, text, {n_layer = 3})",
                   "num_hidden_layers is set to 3, but that of distilbert/distilgpt2 is 2");
    assert_refuses(state, "tune(bert, rows, {architecture = 'gpt2'})", "is bert");
    assert_refuses(state, "tune(gpt2, text, {length = 33})", "has only 32 positions");
    assert_refuses(state, "tune(gpt2, text, {head_dropout = 0.5})", "GPT-2 has no such rate");
}

static void a_run_begins_with_the_checkpoints_weights(void **state)
{
    begin(state);
    assert_gives(state, "apart(pretrained(tune(gpt2, text)), gpt2) == 0", "true");
    assert_gives(state, "apart(pretrained(tune(gpt2, text, {precision = 'float64'})), gpt2) == 0",
                 "true");
    assert_gives(state, "apart(pretrained(tune(bert, text)), bert, 'masked_lm') == 0", "true");
    assert_gives(state, "apart(pretrained(tune(bert, rows)), bert, 'pooled') == 0", "true");
}

static void a_tasks_head_is_kept_only_if_that_is_asked(void **state)
{
    begin(state);
    scratch_write("three.tsv", "text\tlabel\na\tx\nb\ty\nc\tz\nd\tz\n");
    scratch_write("two.tsv", "text\tlabel\na\tx\nb\ty\nc\tx\nd\ty\n");
    assert_runs(state, "local three = #sst2:classify('a').logits == 3\n"
                       "local function read(name) return data.labelled(name, {eval = name}) end\n"
                       "fits, other = read('three.tsv'), read('two.tsv')\n"
                       "if not three then fits, other = other, fits end\n"
                       "new = pretrained(tune(sst2, fits))\n"
                       "kept = pretrained(tune(sst2, fits, {init_heads = 'keep'}))\n"
                       "fresh = pretrained(tune(bert, text, {init_heads = 'fresh'}))");
    assert_gives(state, "{apart(new, sst2, 'hidden') == 0, apart(new, sst2) > 0}", "[true,true]");
    assert_gives(state, "apart(kept, sst2) == 0", "true");
    assert_gives(state, "apart(fresh, bert, 'masked_lm') > 0", "true");
    assert_refuses(state, "tune(sst2, other, {init_heads = 'keep'})", "init_heads=fresh makes");
}

static void a_frozen_encoder_stays_and_costs_no_backward_pass(void **state)
{
    begin(state);
    assert_runs(state,
                "still = pretrained(tune(bert, rows))\n"
                "m = pretrained(tune(bert, rows, {freeze = 'encoder', learning_rate = 0.1}))\n"
                "function work(freeze)\n"
                "  return plan(bert, {objective = 'classify', freeze = freeze, quiet = true,\n"
                "                     mesh = 'd:1'}).devices[1].flops\n"
                "end");
    assert_gives(state, "{apart(m, still, 'hidden') == 0, apart(m, still) > 0}", "[true,true]");
    assert_gives(state, "work('encoder') < 0.4 * work('')", "true");
    assert_refuses(state, "work('encodr')", "did you mean 'encoder'?");
}

static void every_new_matrix_has_the_initializers_range(void **state)
{
    begin(state);
    assert_runs(state, "matrices = 0\n"
                       "local run = tune('classify', rows, {initializer_range = 0.003, dim = 32,\n"
                       "  n_layers = 1, d_ff = 32})\n"
                       "for name, w in pairs(run:weights()) do\n"
                       "  if name:match('weight$') then\n"
                       "    local most = w:abs():max():item()\n"
                       "    assert(most > 0.003 and most < 0.00601, name)\n"
                       "    matrices = matrices + 1\n"
                       "  end\n"
                       "end");
    assert_gives(state, "matrices", "11");
}

static void split_layouts_learn_what_one_device_does(void **state)
{
    begin(state);
    assert_runs(
        state,
        "for model, from in pairs{[gpt2] = text, [bert] = rows} do\n"
        "  local options = {optimizer = 'sgd', learning_rate = 0.1}\n"
        "  local one = pretrained(tune(model, from, options))\n"
        "  assert(apart(one, model, 'hidden') > 1e-3)\n"
        "  options.mesh = 'd:2;m:2'\n"
        "  for _, layout in ipairs{'batch:d;heads:m;d_ff:m;vocab:m', 'length:d;d_model:m'} do\n"
        "    options.layout = layout\n"
        "    assert(apart(pretrained(tune(model, from, options)), one) < 1e-4, layout)\n"
        "  end\n"
        "end");
}

static void a_run_or_its_model_is_a_start_that_the_recipe_keeps(void **state)
{
    begin(state);
    assert_runs(state, "run = tune(gpt2, text, {learning_rate = 0.01, checkpoint_every = 1,\n"
                       "  keep_latest = 2, name = 'first'})\n"
                       "early, late = pretrained(run, {from = 1}), pretrained(run)\n"
                       "function from(start)\n"
                       "  return pretrained(tune('next_token', text, {init_checkpoint = start}))\n"
                       "end\n"
                       "again = tune(early, text)");
    assert_gives(state, "apart(early, late) > 0", "true");
    assert_gives(state, "{apart(from(run), late) == 0, apart(from('first@1'), early) == 0}",
                 "[true,true]");
    assert_gives(state, "{apart(pretrained(again), early) == 0, again:config().init_checkpoint}",
                 "[true,\"run 1@1\"]");
    assert_gives(state, "config('next_token', {init_checkpoint = early, length = 8}).n_embd", "16");
    assert_runs(state,
                "trials = sweep('next_token', text, {name = 'starts', steps = 1, length = 8,\n"
                "  mesh = 'd:1', over = {init_checkpoint = {'first@1', 'first@2'}}})");
    assert_gives(state, "trials[2]:config().init_checkpoint", "\"run 1@2\"");
    weft_ok("delete", "1", "--yes");
    weft_ok("rerun", "2");
    assert_refuses(state, "pretrained(again, {from = 7})", "no checkpoint at step 7");
    assert_refuses(state, "from('99')", "init_checkpoint: there is no run 99");
}

static void a_fresh_gpt2_has_a_tokenizer_that_loses_nothing(void **state)
{
    begin(state);
    assert_runs(
        state,
        "m = pretrained(tune('next_token', text, {n_embd = 8, d_ff = 8, vocab_size = 264}))\n"
        "m:save('fresh')\n"
        "vocab = pretrained('fresh'):tokenizer()");
    assert_gives(state,
                 "vocab:decode(vocab:encode('the cät\\t\\u{ad}ran')) == 'the cät\\t\\u{ad}ran'",
                 "true");
    assert_gives(state, "#vocab:encode('the cat ran. a dog sat.') < 20", "true");
}

static void a_model_stays_itself_when_its_folder_is_written_over(void **state)
{
    begin(state);
    assert_runs(state, "gpt2:save('reused')\n"
                       "m = pretrained('reused')\n"
                       "pretrained(tune(m, text, {learning_rate = 0.1})):save('reused')\n"
                       "assert(apart(pretrained('reused'), m) > 1e-3)\n"
                       "assert(apart(pretrained(tune(m, text)), m) == 0)\n"
                       "local experts = upcycle(m, {num_experts = 2})\n"
                       "assert(apart(experts, m) < 1e-4 and experts:tokenizer())");
}

static void only_such_runs_give_a_pretrained_model(void **state)
{
    begin(state);
    assert_runs(state, "run = tune('moe_tiny', text, {hidden_size = 8, d_ff = 8})");
    assert_gives(state, "run.model", "\"moe_tiny\"");
    assert_refuses(state, "pretrained(run)", "the run's model is moe_tiny, and no BERT");
    assert_refuses(state, "pretrained(1)", "or a run");
    assert_refuses(state, "pretrained('folder', {from = 'best'})", "no effect on a folder");
    assert_gives(state, "getmetatable('').__call == nil", "true");
}

static void a_path_to_a_table_is_not_taken_for_running_text(void **state)
{
    begin(state);
    scratch_write("rows.JSONL", "{\"text\": \"the cat\", \"label\": 0}\n"
                                "{\"text\": \"a dog\", \"label\": 1}\n");
    assert_gives(state, "tune(bert, 'rows.JSONL', {eval_share = 0}).model", "\"classify\"");
    assert_refuses(state, "tune(config(bert), rows)", "use a preset such as classify");
}

static void a_named_run_tells_the_objective_when_there_is_no_data(void **state)
{
    begin(state);
    assert_runs(state, "run = tune(bert, rows, {name = 'mood'})\n"
                       "train(bert, nil, {name = 'mood', mode = 'export_only', to = 'mood'})");
    assert_gives(state, "apart(pretrained('mood'), pretrained(run), 'classifier')", "0.0");
}

static void an_encoder_shows_its_attention_and_routing(void **state)
{
    begin(state);
    assert_runs(state, "run = tune(upcycle(bert, {num_experts = 3}), rows)\n"
                       "seen = run:attention('the cat', {quiet = true})\n"
                       "routed = run:routing('the cat', {quiet = true})");
    assert_gives(state, "{#seen, #routed, #seen[2].queries, #routed[2].tokens}", "[2,2,4,4]");
    /* Padding gets none of it. */
    assert_gives(state, "(seen[2].weights:sum('key') - 1):abs():max():item() < 1e-5", "true");
    assert_refuses(state, "run:attention()", "give it a text");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(the_data_chooses_the_objective),
        lua_test(a_config_has_the_checkpoints_sizes_and_refuses_others),
        lua_test(a_run_begins_with_the_checkpoints_weights),
        lua_test(a_tasks_head_is_kept_only_if_that_is_asked),
        lua_test(a_frozen_encoder_stays_and_costs_no_backward_pass),
        lua_test(every_new_matrix_has_the_initializers_range),
        lua_test(split_layouts_learn_what_one_device_does),
        lua_test(a_run_or_its_model_is_a_start_that_the_recipe_keeps),
        lua_test(a_fresh_gpt2_has_a_tokenizer_that_loses_nothing),
        lua_test(a_path_to_a_table_is_not_taken_for_running_text),
        lua_test(a_named_run_tells_the_objective_when_there_is_no_data),
        lua_test(an_encoder_shows_its_attention_and_routing),
        lua_test(a_model_stays_itself_when_its_folder_is_written_over),
        lua_test(only_such_runs_give_a_pretrained_model),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
