/* A pretrained model's tasks, against its logits for ids that are written out here. */
#include "src/models/pretrained/tasks.h"

#include "src/base/system.h"
#include "tests/support/hub.h"
#include "tests/support/lua.h"

/* The tiny models read 32 tokens. Their ids: [CLS] 2, [SEP] 3, [MASK] 4, the 5, cat 6, dog 7,
 * sat 8, on 9, mat 10, who 31. */
static int open_models(void **state)
{
    use_tiny_hub();
    const int status = open_lua(state);
    assert_runs(state,
                "bert = pretrained('google-bert/bert-base-uncased')\n"
                "judge = pretrained('distilbert/distilbert-base-uncased-finetuned-sst-2-english')\n"
                "reader = pretrained('distilbert/distilbert-base-cased-distilled-squad')\n"
                "function logits(m, ids, options)\n"
                "  return json.decode(json.encode(m:logits(ids, options or {})))\n"
                "end\n"
                "function near(a, b) assert(math.abs(a - b) < 1e-5, a .. ' is not ' .. b) end\n"
                "function share(list, i)\n"
                "  local total = 0\n"
                "  for _, x in ipairs(list) do total = total + math.exp(x) end\n"
                "  return math.exp(list[i]) / total\n"
                "end\n"
                "function lengths(ending)\n"
                "  local texts = {}\n"
                "  for i = 1, 40 do texts[i] = ('dog '):rep(i * 7 % 27) .. ending end\n"
                "  return texts\n"
                "end");
    return status;
}

static void each_mask_gets_its_best_tokens(void **state)
{
    assert_runs(
        state,
        "r = bert:fill('The [MASK]  sat on [MASK]', {top = 3})\n"
        "local all = logits(bert, {2, 5, 4, 8, 9, 4, 3}, {head = 'masked_lm'})\n"
        "for mask, row in ipairs{all[3], all[6]} do\n"
        "  assert(#r.masks[mask] == 3)\n"
        "  assert(row[r.masks[mask][1].id + 1] == math.max(table.unpack(row)))\n"
        "  for _, guess in ipairs(r.masks[mask]) do\n"
        "    near(guess.probability, share(row, guess.id + 1))\n"
        "  end\n"
        "end\n"
        "local function word(mask) return ((' ' .. r.masks[mask][1].token):gsub('^ ##', '')) end\n"
        "assert(r.text == 'The' .. word(1) .. '  sat on' .. word(2), r.text)\n"
        "assert(tostring(r):find('probability  mask 2'))");
    assert_gives(state, "#bert:fill('[MASK]', {top = 999}).masks[1]", "147");
    assert_refuses(state, "bert:fill{'[MASK]', 'cat'}", "text 2 has no mask; write [MASK]");
}

static void masks_in_a_long_text_see_their_surroundings(void **state)
{
    assert_runs(state, "r = bert:fill('[MASK] the cat sat on [MASK] mat dog dog', {length = 5})\n"
                       "assert(r.too_long and #r.masks == 2)\n"
                       "near(r.masks[1][1].probability, bert:fill('[MASK] the cat').probability)\n"
                       "near(r.masks[2][1].probability, bert:fill('on [MASK] mat').probability)");
}

static void texts_and_pairs_are_classified(void **state)
{
    assert_runs(state,
                "r = judge:classify('the cat')\n"
                "local want = logits(judge, {2, 5, 6, 3})\n"
                "assert(want[r.class + 1] == math.max(table.unpack(want)) and not r.too_long)\n"
                "near(r.probability, share(want, r.class + 1))\n"
                "assert(r.probabilities[r.label] == r.probability)\n"
                "want = logits(judge, {2, 6, 3, 7, 8, 3})[1]\n"
                "near(judge:classify('cat', 'dog sat').logits[1], want)\n"
                "near(judge:classify({'mat', 'cat'}, {'on', 'dog sat'})[2].logits[1], want)\n"
                "near(judge:classify('cat', {'on', 'dog sat'})[2].logits[1], want)\n"
                "near(judge:classify{'mat', {'cat', 'dog sat'}}[2].logits[1], want)\n"
                "r = judge:classify(('cat '):rep(30) .. 'dog')\n"
                "assert(r.too_long)\n"
                "near(r.logits[1], judge:classify(('cat '):rep(30)).logits[1])");
}

static void an_answer_is_the_best_span_of_the_passage(void **state)
{
    assert_runs(state,
                "local passage, words = 'The cat  sat', {'The', 'cat', 'sat'}\n"
                "local edges = logits(reader, {2, 31, 3, 5, 6, 8, 3})\n"
                "local best, text = -math.huge\n"
                "for i = 1, 3 do for j = i, 3 do\n"
                "  local score = edges[3 + i][1] + edges[3 + j][2]\n"
                "  if score > best then best, text = score, table.concat(words, ' ', i, j) end\n"
                "end end\n"
                "r = reader:answer('who', passage)\n"
                "assert(r.answer == text and #r.best == 6 and r.windows == 1)\n"
                "near(r.start_logit + r.end_logit, best)\n"
                "for _, a in ipairs(r.best) do\n"
                "  assert(passage:sub(a.first, a.last):gsub(' +', ' ') == a.answer)\n"
                "end\n"
                "assert(reader:answer{question = 'who', passage = passage}.answer == text)\n"
                "assert(#reader:answer('who', passage, {answer_length = 1}).best == 3)");
    assert_shows(state, "reader:answer('who', ' ')", "no answer: the passage is empty");
}

static void a_long_passage_is_read_to_its_end(void **state)
{
    assert_runs(state, "r = reader:answer('who', ('cat '):rep(99) .. 'dog',\n"
                       "                  {n_best = 32, answer_length = 1})\n"
                       "assert(r.windows == 8 and #r.best == 2 and not r.too_long)\n"
                       "assert(r.best[1].answer == 'dog' or r.best[2].answer == 'dog')\n"
                       "assert(tostring(r):find('read in 8 windows'))\n"
                       "assert(reader:answer(('who '):rep(40), 'cat').too_long)");
}

static void embeddings_pool_the_last_layer(void **state)
{
    assert_runs(state,
                "local hidden = logits(bert, {2, 6, 3}, {head = 'hidden'})\n"
                "local function third(options)\n"
                "  local both = bert:embed({'the dog sat', 'cat'}, options)\n"
                "  return json.decode(json.encode(both))[2][3]\n"
                "end\n"
                "near(third{}, (hidden[1][3] + hidden[2][3] + hidden[3][3]) / 3)\n"
                "near(third{pooling = 'first'}, hidden[1][3])\n"
                "near(third{pooling = 'last'}, hidden[3][3])\n"
                "near(third{pooling = 'pooled'}, logits(bert, {2, 6, 3}, {head = 'pooled'})[3])\n"
                "local unit = bert:embed('cat', {normalize = true})\n"
                "near(json.decode(json.encode((unit * unit):sum('d_model'))), 1)");
}

static void a_list_gives_what_its_texts_give_alone_in_any_layout(void **state)
{
    assert_runs(state,
                "local split = pretrained('google-bert/bert-base-uncased',\n"
                "  {mesh = 'data:2;model:2', layout = 'batch:data;heads:model;vocab:model'})\n"
                "local texts = lengths('[MASK] sat')\n"
                "texts[7] = '[MASK] [MASK] [MASK]'\n"
                "local filled, judged = split:fill(texts), judge:classify(texts)\n"
                "local answered = reader:answer('who', texts, {length = 16})\n"
                "for i = 1, #texts, 3 do\n"
                "  near(filled[i].probability, bert:fill(texts[i]).probability)\n"
                "  near(judged[i].logits[1], judge:classify(texts[i]).logits[1])\n"
                "  near(answered[i].probability,\n"
                "       reader:answer('who', texts[i], {length = 16}).probability)\n"
                "end\n"
                "near(split:fill('[MASK]').probability, bert:fill('[MASK]').probability)\n"
                "assert(tostring(judged):find('\\nand 20 more$'))");
}

static void a_missing_head_and_bad_arguments_are_named(void **state)
{
    static const char *const cases[][2] = {
        {"bert:classify('cat')", "classifier"},
        {"bert:answer('who', 'cat')", "span"},
        {"judge:fill('[MASK]')", "masked_lm"},
        {"judge:embed('cat', {pooling = 'pooled'})", "pooled"},
        {"judge:embed('cat', {pooling = 'means'})", "did you mean 'mean'"},
        {"judge:classify('cat', {length = 33})", "reads at most 32 tokens"},
        {"judge:classify{}", "a text, or a list of one or more"},
        {"judge:classify{'cat', 3}", "a string as item 2"},
        {"judge:classify{{'cat'}}", "item 1 is a table, but no pair"},
        {"judge:classify({'a', 'b'}, {'c'})", "has 2 texts, but the second 1"},
        {"reader:answer('who')", "needs the passage"},
        {"reader:answer({'who', ''}, 'cat')", "question 2 is empty"},
        {"bert:fill('[MASK]', {length = 2})", "holds only the special tokens"},
        {"pretrained('distilbert/distilgpt2'):embed('')", "the text is empty"},
    };
    for (int i = 0; i < WF_COUNT(cases); i++)
        assert_refuses(state, cases[i][0], cases[i][1]);
}

static void interrupt_after_a_batch(void *context, const wf_progress *progress)
{
    (void)context;
    wf_interrupt_set(progress->step > 0);
}

static void keep_note(void *notes, bool warning, const char *text)
{
    wf_text_add(notes, "%s%s\n", warning ? "warning: " : "", text);
}

static void cuts_are_told_once_and_an_interrupt_leaves_the_model_usable(void **state)
{
    (void)state;
    wf_error err = {0};
    wf_pretrained *model = wf_pretrained_open("google-bert/bert-base-uncased", NULL, NULL, &err);
    assert_ok(model, err);
    const char *texts[1000] = {"cat"};
    for (int i = 1; i < WF_COUNT(texts); i++)
        texts[i] = "the cat sat";
    wf_text notes = {0};
    wf_arena arena = {0};
    const wf_watcher watcher = {&notes, interrupt_after_a_batch, keep_note};
    wf_task task = {model, texts, NULL, WF_COUNT(texts), 4, &watcher, &arena};
    assert_null(wf_task_embed(&task, WF_POOL_MEAN, false, &err));
    wf_interrupt_set(false);
    assert_int_equal(err.status, WF_INTERRUPTED);
    assert_string_equal(wf_text_string(&notes), "warning: text 2 and 998 more are longer than 4 "
                                                "tokens, so the end is left out\n");
    task.count = 1;
    assert_ok(wf_task_embed(&task, WF_POOL_MEAN, false, &err), err);
    wf_text_clear(&notes);
    wf_arena_clear(&arena);
    wf_pretrained_free(model);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_mask_gets_its_best_tokens),
        cmocka_unit_test(masks_in_a_long_text_see_their_surroundings),
        cmocka_unit_test(texts_and_pairs_are_classified),
        cmocka_unit_test(an_answer_is_the_best_span_of_the_passage),
        cmocka_unit_test(a_long_passage_is_read_to_its_end),
        cmocka_unit_test(embeddings_pool_the_last_layer),
        cmocka_unit_test(a_list_gives_what_its_texts_give_alone_in_any_layout),
        cmocka_unit_test(a_missing_head_and_bad_arguments_are_named),
        cmocka_unit_test(cuts_are_told_once_and_an_interrupt_leaves_the_model_usable),
    };
    return cmocka_run_group_tests(tests, open_models, close_lua);
}
