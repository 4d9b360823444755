/* Training to answer questions, on a made-up task that a tiny fresh model can learn. */
#include "tests/support/hub.h"
#include "tests/support/lua.h"

/* Each passage says who someone is and, unless it is one of every `gaps`, where they live. Most
 * need two windows. */
static int open_task(void **state)
{
    const int status = open_lua(state);
    assert_runs(
        state,
        "local names = {'ann', 'bob', 'cy', 'di'}\n"
        "local places = {'rome', 'new york', 'oslo', 'cape town'}\n"
        "function paragraphs(count, seed, gaps)\n"
        "  math.randomseed(seed)\n"
        "  local all = {}\n"
        "  for i = 1, count do\n"
        "    local who, where = names[math.random(4)], places[math.random(4)]\n"
        "    local lead, lacks = ('é rain. '):rep(math.random(0, 3)), gaps and i % gaps == 0\n"
        "    local at = utf8.len(lead)\n"
        "    all[i] = {context = lead .. who .. (lacks and ' sat' or ' in ' .. where) .. '.' ..\n"
        "                        (' so'):rep(math.random(0, 4)), qas = {\n"
        "      {id = i .. 'a', question = 'who', answers = {{text = who, answer_start = at}}},\n"
        "      {id = i .. 'b', question = 'where', is_impossible = lacks,\n"
        "       answers = {{text = where, answer_start = at + #who + 4}}}}}\n"
        "  end\n"
        "  return all\n"
        "end\n"
        "function write(path, all)\n"
        "  local file <close> = io.open(path, 'w')\n"
        "  file:write(json.encode{data = {{paragraphs = all}}})\n"
        "  return path\n"
        "end\n"
        "function tiny(more)\n"
        "  local cfg = config('answer')\n"
        "  "
        "cfg:set('hidden_size=16,d_ff=16,num_hidden_layers=2,length=14,dropout=0,batch_size=16,'\n"
        "          .. 'initializer_range=0.1,learning_rate=0.01')\n"
        "  cfg:set(more)\n"
        "  return cfg\n"
        "end\n"
        "function epoch(path) return train(tiny('epochs=1'), path, {mesh = 'data:1'}) end\n"
        "set = data.squad(write('train, 100%.json', paragraphs(120, 1, 3)),\n"
        "                 {eval = write('dev.json', paragraphs(20, 2, 3))})");
    return status;
}

static void check_learning(void **state, const char *architecture)
{
    assert_runs(state, wf_format("run = train(tiny('architecture=%s,epochs=12,eval_every=999'), "
                                 "set, {mesh = 'data:1'})",
                                 architecture)
                           .text);
    assert_runs(
        state,
        "local exact, f1 = run:metric('eval/exact_match').last, run:metric('eval/f1').last\n"
        "assert(exact >= 90 and f1 >= exact, exact)\n"
        "local m, questions = pretrained(run), squad.read('dev.json')\n"
        "local given = m:answer(questions)\n"
        "assert(exact_match(given, questions) == exact)\n"
        "assert(math.abs(answer_f1(given, questions) - f1) < 1e-9)\n"
        "assert(run:predict().scores.exact_match == exact)\n"
        "local r = m:answer('where', ('é rain. '):rep(9) .. 'di in new york. so')\n"
        "assert(r.answer == 'new york' and r.windows > 3 and r.no_answer < 0.5, r.answer)\n"
        "r = m:answer('where', 'é rain. bob sat.')\n"
        "assert(r.answer == '' and r.no_answer > 0.5 and tostring(r):find('^no answer'))\n"
        "assert(m:answer('where', 'é rain. bob sat.', {no_answer_threshold = 1}).answer ~= '')");
}

static void a_fresh_bert_learns_to_answer_and_to_abstain(void **state)
{
    check_learning(state, "bert");
    assert_refuses(state, "pretrained(run):answer('who', 'ann', {start_n_top = 2})", "n_best says");
    assert_refuses(state, "pretrained(run):answer('who', 'ann', {no_answer_threshold = 0})",
                   "above 0");
}

static void a_fresh_xlnet_learns_to_answer_and_to_abstain(void **state)
{
    check_learning(state, "xlnet");
    assert_runs(state, "local m = pretrained(run)\n"
                       "local function found(options)\n"
                       "  return #m:answer('who', 'ann in rome.', options).best\n"
                       "end\n"
                       "assert(found{start_n_top = 1, end_n_top = 1} == 1)\n"
                       "assert(found{start_n_top = 99, end_n_top = 99, n_best = 99} == 10)\n"
                       "local total = 0\n"
                       "for _, a in ipairs(m:answer('who', 'ann in rome.').best) do\n"
                       "  total = total + math.exp(a.start_logit + a.end_logit)\n"
                       "end\n"
                       "assert(total > 0.5 and total <= 1, total)");
}

static void sizes_of_the_search_are_checked_wherever_they_come_from(void **state)
{
    assert_runs(state,
                "run = train(tiny('architecture=xlnet'), set, {steps = 1, mesh = 'data:1'})\n"
                "m = pretrained(run)\n"
                "function stating(change)\n"
                "  m:save('stating')\n"
                "  local config = json.read('stating/config.json')\n"
                "  change(config)\n"
                "  assert(io.open('stating/config.json', 'w')):write(json.encode(config)):close()\n"
                "  return pretrained('stating'):answer('who', 'ann')\n"
                "end\n"
                "assert(m:answer('who', 'ann', {length = math.maxinteger}).windows == 1)");
    assert_refuses(state, "m:answer('who', 'ann', {start_n_top = 1025})", "at most 1024");
    assert_refuses(state, "stating(function(c) c.start_n_top = 1025 end)", "at most 1024");
    assert_refuses(state, "stating(function(c) c.answering.length = math.maxinteger end)",
                   "length must be a whole number");
    assert_refuses(state, "stating(function(c) c.answering.n_best = '3' end)",
                   "the config of stating: n_best must be");
}

static void the_layout_changes_neither_loss_nor_answers(void **state)
{
    assert_runs(
        state, "for _, architecture in ipairs{'distilbert', 'xlnet'} do\n"
               "  local cfg = tiny('precision=float64,dropout=0.1,architecture=' .. architecture)\n"
               "  local one = train(cfg, set, {steps = 2, mesh = 'data:1'})\n"
               "  local many = train(cfg, set, {steps = 2, mesh = 'a:2;b:2',\n"
               "                                layout = 'batch:a;length:b'})\n"
               "  for _, name in ipairs{'loss', 'eval/loss', 'eval/f1'} do\n"
               "    assert(math.abs(one:metric(name).last - many:metric(name).last) < 1e-9, name)\n"
               "  end\n"
               "end");
}

static void answers_are_written_as_json_with_their_lists_and_as_tsv(void **state)
{
    assert_runs(
        state,
        "run = train(tiny('n_best=3,no_answer_threshold=1'), set, {steps = 1, mesh = 'data:1'})\n"
        "write('new.json', {{context = '\"ann\"\\tin rome', qas = {\n"
        "  {id = 'q 1', question = '\"who\"\\nis it'}, {id = 2, question = 'where'}}}})\n"
        "local r = run:predict('new.json', {to = 'out.json'})\n"
        "local answers, lists = json.read('out.json'), json.read('out.nbest.json')\n"
        "assert(not r.scores and #r.predictions == 2 and #lists['2'] == 3)\n"
        "assert(answers['q 1'] == r.predictions[1].answer)\n"
        "assert(answers['2'] == lists['2'][1].text)\n"
        "run:predict('new.json', {to = 'out.tsv'})\n"
        "local next_line = io.lines('out.tsv')\n"
        "assert(next_line() == 'id\\tanswer\\tprobability\\tno_answer\\tquestion')\n"
        "assert(next_line():find('^q 1\\t[^\\t]+\\t[^\\t]+\\t[^\\t]+\\t\"\"\"who\"\" is it\"$'))");
    assert_refuses(state, "run:predict('new.json', {to = 'out.png'})", ".json or .tsv");
    assert_refuses(state, "epoch('new.json')", "\"q 1\" has no \"answers\"");
}

static void a_passage_is_held_out_with_all_its_questions_wherever_they_are(void **state)
{
    assert_runs(state, "local all = {}\n"
                       "for i = 1, 40 do\n"
                       "  all[i] = {context = 'ann ' .. i % 20, qas = {{id = i, question = 'who',\n"
                       "            answers = {{text = 'ann', answer_start = 0}}}}}\n"
                       "end\n"
                       "local held = epoch(write('twice.json', all)):predict().predictions\n"
                       "assert(#held == 4 and held[1].id + 20 == held[3].id + 0)\n"
                       "assert(held[2].id + 20 == held[4].id + 0)");
    assert_refuses(state, "epoch(write('one.json', paragraphs(1, 1)))",
                   "1 passage leaves none to train on");
}

static void flawed_answers_are_counted_and_the_rest_is_learned(void **state)
{
    assert_runs(state, "local all = paragraphs(20, 3)\n"
                       "local function loss(path)\n"
                       "  return epoch(write(path, all)):metric('loss').last\n"
                       "end\n"
                       "local right = loss('right.json')\n"
                       "for i = 1, 7 do all[i].qas[1].answers[1].answer_start = 99 end\n"
                       "assert(loss('moved.json') == right)\n"
                       "all[9].qas[2].answers[1].text = 'paris'\n"
                       "assert(loss('lost.json') > 0)\n"
                       "local shown = tostring(data.squad('lost.json'))\n"
                       "assert(shown:find('for 7 of the 40 training questions, the answer is'))\n"
                       "assert(shown:find('for 1 of .*paragraphs%[8%].qas%[1%].*paris'), shown)");
}

static void a_checkpoint_is_tuned_by_the_questions_alone(void **state)
{
    use_tiny_hub();
    assert_runs(state, "local m = pretrained('google-bert/bert-base-uncased')\n"
                       "run = train(m, set, {steps = 1, mesh = 'data:1'})\n"
                       "assert(pretrained(run):answer('who', 'the cat sat').windows == 1)");
    assert_refuses(state, "train(pretrained('distilbert/distilgpt2'), set)", "GPT-2");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_fresh_bert_learns_to_answer_and_to_abstain),
        cmocka_unit_test(a_fresh_xlnet_learns_to_answer_and_to_abstain),
        cmocka_unit_test(sizes_of_the_search_are_checked_wherever_they_come_from),
        cmocka_unit_test(the_layout_changes_neither_loss_nor_answers),
        cmocka_unit_test(answers_are_written_as_json_with_their_lists_and_as_tsv),
        cmocka_unit_test(a_passage_is_held_out_with_all_its_questions_wherever_they_are),
        cmocka_unit_test(flawed_answers_are_counted_and_the_rest_is_learned),
        cmocka_unit_test(a_checkpoint_is_tuned_by_the_questions_alone),
    };
    return cmocka_run_group_tests(tests, open_task, close_lua);
}
