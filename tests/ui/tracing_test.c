/* What a network's function can say, and what it is told when that makes no sense. */
#include "tests/support/network.h"

#define DATA                                                                                       \
    "set = {x = noise{'batch', 4, 'feature', 3}, label = tensor({0, 1, 1, 2}, 'batch')}\n"         \
    "function classify(h, batch)\n"                                                                \
    "  return nn.cross_entropy(nn.dense('out', h, {to = {class = 3}}), batch.label)\n"             \
    "end\n"                                                                                        \
    "function trace(f)\n"                                                                          \
    "  return nn.model(f):summary{x = {feature = 3}, label = {}, text = {length = 4, unit = 6}}\n" \
    "end\n"

static int open_with_helpers(void **state)
{
    const int status = open_lua(state);
    assert_runs(state, NETWORK_HELPERS DATA);
    return status;
}

/* Tracing a function of `b` with these lines fails. */
#define assert_trace_refuses(state, lines, part) \
    assert_refuses(state, "trace(function(b) " lines " end)", part)

static void a_model_prints_its_layers_once_it_has_seen_data(void **state)
{
    assert_runs(state, "net = nn.model(function(batch)\n"
                       "  local step = nn.dense('step', {to = 3, frozen = true})\n"
                       "  return classify(step(step(batch.x)) - nn.state('mean', 0), batch)\n"
                       "end)\n"
                       "assert(tostring(net):find(':summary', 1, true))\n"
                       "sizes = net:summary(set, {batch_size = 2})");
    assert_gives(state, "{sizes.parameters, sizes.frozen, sizes.state}", "[12,12,1]");
    assert_shows(state, "net",
                 "network of 12 parameters, and 12 frozen, on label, x [feature=3]\n"
                 "  layer  kind      result     weights             size\n"
                 "  step   dense x2  [step=3]   weight 3x3, frozen     9\n"
                 "                              bias 3, frozen         3\n"
                 "  mean   state     []         value, state           1\n"
                 "  out    dense     [class=3]  weight 3x3             9\n"
                 "                              bias 3                 3");
}

static void a_shared_weight_gets_the_gradients_of_all_its_uses(void **state)
{
    assert_runs(state, "w = fit(function(batch)\n"
                       "  local layer = nn.scope('outer', nn.dense, 'd', {to = 1, init = 0})\n"
                       "  local y = layer(batch.x) + nn.scope('other', layer, 2 * batch.x)\n"
                       "  y = y + nn.scope('outer', nn.dense, 'd', 3 * batch.x, {to = 1})\n"
                       "  y = y + y:stop_gradient()\n"
                       "  return (y + dot(batch.x, nn.parameter('outer/d/weight'))):sum('d')\n"
                       "end, set, {steps = 1, momentum = 0, clip_grad_norm = 0}):weights()\n"
                       "same(w['outer/d/weight']:sum('d'), -0.05 * 7 * set.x:mean('batch'))\n"
                       "same(w['outer/d/bias'], -0.05 * 3)");
}

static void weights_start_as_they_are_told(void **state)
{
    assert_runs(state,
                "given = noise{'d', 2, 'feature', 3}\n"
                "function start(init)\n"
                "  return fit(function(batch)\n"
                "    local p = nn.parameter('p', given, {frozen = true})\n"
                "    return classify(p:sum('feature') *\n"
                "      nn.dense('d', batch.x, {to = 2, init = init, frozen = true}), batch)\n"
                "  end, set):weights()\n"
                "end\n"
                "w = start{weight = given, bias = 2}\n"
                "same(w['d/weight'], given) same(w['d/bias'], 2) same(w.p, given)\n"
                "usual = start()['d/weight']\n"
                "same(start(function(usual) return 3 * usual end)['d/weight'], 3 * usual)\n"
                "same(start('he')['d/weight'], math.sqrt(2) * usual)");
    assert_trace_refuses(state, "nn.dense('d', b.x, {to = 2, init = fill(0, {d = 5})})",
                         "'d/weight' is [feature=3, d=2], but its first value is [d=5]");
    assert_trace_refuses(state, "nn.dense('d', b.x, {to = 2, init = {bais = 0}})",
                         "did you mean 'bias'?");
    assert_trace_refuses(state, "return nn.parameter('p', b.x:mean())",
                         "the first value of 'p' must not depend on 'x'");
}

static void frozen_weights_neither_learn_nor_decay(void **state)
{
    assert_runs(state,
                "function f(batch)\n"
                "  local function layer(name, x) return nn.dense(name, x, {to = 3, init = 1}) end\n"
                "  nn.freeze('body/b')\n"
                "  return classify(layer('body/b', layer('body/a', batch.x)), batch)\n"
                "end\n"
                "options = {optimizer = 'adamw', weight_decay = 0.5, freeze = 'bod* out/bias'}\n"
                "run = fit(f, set, options)\n"
                "w = run:weights()\n"
                "same(w['body/a/weight'], 1) same(w['body/b/weight'], 1) same(w['out/bias'], 0)\n"
                "later = run:fork{steps = 4, hparams = 'freeze=out'}:weights()\n"
                "same(later['out/weight'], w['out/weight']) same(later['body/b/weight'], 1)\n"
                "assert((later['body/a/weight'] - 1):abs():min():item() > 1e-4)");
    assert_refuses(state, "fit(f, set, {freeze = 'body/c'})",
                   "unknown layer or weight to freeze 'body/c'");
    assert_refuses(state, "run:fork{steps = 4, hparams = 'freeze=body+out'}",
                   "every weight is frozen");
}

static void state_changes_after_each_step_of_training(void **state)
{
    assert_runs(state, "run = fit(function(batch)\n"
                       "  local total = nn.state('total', 10)\n"
                       "  nn.update(total, total + nn.step())\n"
                       "  nn.update(nn.state('still', 1), 2) nn.freeze('still')\n"
                       "  nn.log('total', total) nn.log('step', nn.step())\n"
                       "  return classify(batch.x, batch)\n"
                       "end, set, {steps = 3})");
    assert_gives(state, "run:metric('total').values", "[10.0,11.0,13.0]");
    assert_gives(state, "{run:metric('eval/total').last, run:metric('eval/step').last}",
                 "[16.0,3.0]");
    assert_gives(state, "run:weights().still", "1.0");
    assert_trace_refuses(state, "nn.update(nn.parameter('p', 0), 1)", "what nn.state gave");
    assert_trace_refuses(state, "nn.update(nn.state('s', 0), b.x)", "the state 's' is []");
    assert_trace_refuses(state, "nn.update(nn.state('s', 0), 1) nn.update('s', 2)", "twice");
    assert_trace_refuses(state,
                         "scan('length', 0, b.text, function(c, x) nn.batch_norm('n', x) end)",
                         "nn.batch_norm 'n': the state 'n/mean' cannot be updated inside a scan");
}

static void draws_are_new_at_each_call_and_do_not_follow_the_layout(void **state)
{
    assert_runs(state,
                "function f(batch)\n"
                "  local many = fill(batch.label * 0 + 1, {i = 2000})\n"
                "  nn.log('apart', (nn.normal(many) - nn.normal(many)):square() / 2)\n"
                "  nn.log('uniform', 2 * nn.uniform('u', many))\n"
                "  nn.log('gumbel', nn.gumbel(many) / 0.5772)\n"
                "  nn.log('kept', nn.dropout(many, 0.25):gt(1.3) / 0.75)\n"
                "  return classify(batch.x, batch)\n"
                "end\n"
                "one, four = fit(f, set), fit(f, set, {mesh = 'a:2;b:2', layout = 'batch:a;i:b'})\n"
                "for _, name in ipairs{'apart', 'uniform', 'gumbel', 'kept'} do\n"
                "  local values = one:metric(name).values\n"
                "  assert(math.abs(values[1] - 1) < 0.08 and values[1] ~= values[2], name)\n"
                "  same(tensor(four:metric(name).values, 't'), tensor(values, 't'))\n"
                "end");
    assert_gives(state, "one:metric('eval/kept').last", "0.0");
    assert_runs(state,
                "for _, kind in ipairs{nn.attention, nn.feed_forward} do\n"
                "  local layer = kind('shared', {dropout = 0.5})\n"
                "  local run = fit(function(batch)\n"
                "    return (layer(batch.x) - layer(batch.x)):square():mean()\n"
                "  end, {x = noise{'batch', 2, 't', 3, 'd', 4}})\n"
                "  assert(run:metric('loss').min > 0 and run:metric('eval/loss').last == 0)\n"
                "end");
}

static void losses_sum_over_features_and_average_over_positions(void **state)
{
    assert_runs(
        state, "y = noise{'batch', 2, 't', 3, 'class', 4}\n"
               "labels = tensor({{0, 3, 1}, {2, 2, 0}}, 'batch', 't')\n"
               "hot = nn.one_hot(labels, {class = 4})\n"
               "terms = -(y:log_softmax('class') * hot):sum('class')\n"
               "same(nn.cross_entropy(y, labels), terms:mean('t'))\n"
               "same(nn.cross_entropy(y, hot, 'class'), terms:mean('t'))\n"
               "same(nn.cross_entropy(y, labels, {weights = labels}), (terms * labels):mean('t'))\n"
               "same(nn.accuracy(y, labels), y:argmax('class'):eq(labels + 1):mean('t'))\n"
               "same(nn.squared_error(y, hot), (y - hot):square():sum('t', 'class'))\n"
               "same(nn.squared_error(y, 1, 't', {variance = 2}),\n"
               "  (y - 1):square():sum('t'):mean('class') / 4)\n"
               "same(nn.bernoulli_loss(y, hot, 'class'),\n"
               "  -where(hot, y, -y):log_sigmoid():sum('class'):mean('t'))");
    assert_runs(
        state, "mask = tensor({{1, 1, 1}, {0, 1, 0}}, 'batch', 't')\n"
               "same(nn.cross_entropy(y, where(mask, labels, -1), {mask = mask}):mean(),\n"
               "  (terms * mask):sum() / 4)\n"
               "same(nn.squared_error(y, where(mask, hot, 0 / 0), 'class', {mask = mask}):mean(),\n"
               "  ((y - hot):square() * mask):sum() / 4)\n"
               "same(nn.cross_entropy(y, labels, {mask = 0 * mask}), 0)");
    assert_refuses(state, "nn.squared_error(y, labels)",
                   "the targets are [batch=2, t=3], but the outputs call for");
    assert_refuses(state, "nn.cross_entropy(y, labels, {mask = y})", "the mask is");
}

static void a_masked_loss_is_a_mean_over_tokens_whatever_the_batches(void **state)
{
    assert_runs(state,
                "x = noise{'batch', 5, 't', 3}\n"
                "mask = positions{batch = 5}:ge(positions{t = 3} + 1)\n"
                "run = fit(function(batch)\n"
                "  local y = batch.x + 0 * nn.parameter('p', 0)\n"
                "  return nn.squared_error(fill(y, {d = 1}), 0, 'd', {mask = batch.mask})\n"
                "end, {x = x, mask = mask}, {batch_size = 2})\n"
                "same((x:square() * mask):sum() / mask:sum(), run:metric('eval/loss').last)");
}

static void several_losses_add_up_and_extra_ones_stay_out_of_evaluation(void **state)
{
    assert_runs(state, "run = fit(function(batch)\n"
                       "  nn.loss('extra', 8 + 0 * nn.parameter('p', 0))\n"
                       "  return {labels = batch.label, two = 2 + 0 * batch.x:sum()}\n"
                       "end, set)");
    assert_gives(state, "{run:metric('loss').last, run:metric('eval/loss').last}", "[11.0,3.0]");
    assert_gives(state, "{run:metric('labels').last, run:metric('eval/extra').last}", "[1.0,8.0]");
    assert_trace_refuses(state, "", "must return a loss");
    assert_trace_refuses(state, "return b.x", "reduce it, as with :sum(\"feature\")");
    assert_trace_refuses(state, "return b.label, b.x", "one loss, or a table of them");
    assert_trace_refuses(state, "nn.log('loss', b.x)", "the trainer logs 'loss' itself");
}

static void a_field_of_classes_sizes_the_layers_that_read_and_predict_it(void **state)
{
    assert_runs(state, "w = fit(function(batch)\n"
                       "  local h = nn.embedding('e', batch.kind, {to = 2})\n"
                       "  local logits = nn.dense('out', h, {to = batch.kind})\n"
                       "  return nn.cross_entropy(logits + nn.one_hot(batch.kind), batch.kind)\n"
                       "end, {kind = set.label:categorical('sort')}):weights()");
    assert_gives(state, "{w['e/weight']:size('sort'), w['out/bias']:size('sort')}", "[3,3]");
}

static void rows_that_fold_the_batch_follow_its_size(void **state)
{
    assert_runs(state,
                "x = noise{'batch', 4, 't', 3, 'd', 2}\n"
                "run = fit(function(batch)\n"
                "  local y = nn.dense('y', nn.flatten(batch.x, 'rows', 't', 'batch'), {to = 2})\n"
                "  y = nn.unflatten(y, 'rows', {{t = 3}, {batch = batch.x:size('batch')}})\n"
                "  return nn.output('y', y):square():mean()\n"
                "end, {x = x}):fork{steps = 3, hparams = 'batch_size=2'}\n"
                "w = run:weights()\n"
                "same(run:predict{x = x}.y, dot(x, w['y/weight']) + w['y/bias'])");
}

static void a_layers_options_reach_kfac(void **state)
{
    assert_runs(
        state,
        "x = noise{'batch', 4, 't', 3, 'd', 2}\n"
        "function learn(options, ...)\n"
        "  local order = {...}\n"
        "  options.to = 2\n"
        "  return fit(function(batch)\n"
        "    local x = order[1] and nn.flatten(batch.x, 'rows', order) or batch.x\n"
        "    local y = nn.dense('y', x, options):tanh()\n"
        "    local sizes = {t = {t = 3}, batch = {batch = 4}}\n"
        "    if order[1] then y = nn.unflatten(y, 'rows', {sizes[order[1]], sizes[order[2]]}) end\n"
        "    return nn.squared_error(y:sum('t'), 1)\n"
        "  end, {x = x}, {optimizer = 'kfac', kfac_estimation = 'exact'})\n"
        "    :weights()['y/weight']\n"
        "end\n"
        "series = learn{kfac = 'kron_series_2', uses = 't'}\n"
        "assert((series - learn{}):abs():max():item() > 1e-6)\n"
        "same(series, learn({kfac = 'kron_series_2', num_uses = 3, order = 'time_major'},\n"
        "  't', 'batch'))\n"
        "same(series, learn({kfac = 'kron_series_2', num_uses = 3, order = 'batch_major'},\n"
        "  'batch', 't'))");
    assert_refuses(state, "learn{kfac = 'round'}", "layer 'y'");
    assert_trace_refuses(state, "nn.positions('p', b.text, {learned = false, kfac = 'kron'})",
                         "it has no weights");
}

static void both_traces_must_make_the_same_weights(void **state)
{
    assert_trace_refuses(state,
                         "if nn.training() then nn.dense('d', b.x, {to = 2}) end return b.label",
                         "is made in training, but not in evaluation");
    assert_trace_refuses(state, "nn.parameter('p', {i = nn.training() and 2 or 3}) return b.label",
                         "is a weight [i=2] in training, but a weight [i=3] in evaluation");
}

static void errors_name_the_layer_and_the_line(void **state)
{
    assert_trace_refuses(state, "\n\nnn.dense('d', b.x, {from = 'unit', to = 2})",
                         ":3: nn.dense 'd': ");
    assert_trace_refuses(state, "nn.dense('d', b.x, {to = 2}) nn.dense('d', b.x, {to = 5})",
                         "a name that is used twice shares its weights");
    assert_trace_refuses(state, "nn.dense('d', b.x)", "nn.dense 'd': it needs the option `to`");
    assert_trace_refuses(state, "nn.dense(b.x, {to = 2})", "expected a name first");
    assert_trace_refuses(state, "nn.dense('d', b.label, {to = 2})", "has no features");
    assert_trace_refuses(state, "nn.dense('length', b.text, {to = 2})", "needs another name");
    assert_trace_refuses(state, "nn.dense('optimizer', b.x, {to = 2})", "keeps the name");
    assert_trace_refuses(state, "return b.lable", "did you mean 'label'?");
    assert_trace_refuses(state, "nn.conv('c', b.text, {to = 2, window = 5, padding = 0})",
                         "nn.conv 'c': a window that spans 5 does not fit 'length'");
    assert_trace_refuses(state, "nn.max_pool(b.text, {over = 'batch'})", "cannot slide over it");
    assert_trace_refuses(state, "nn.transposed_conv('c', b.text, {to = 2, padding = 3})",
                         "leaves nothing of 'length'");
    assert_trace_refuses(state, "nn.depthwise_conv('c', b.text, {bias = true})", "'bias'");
    assert_trace_refuses(state, "nn.attention('a', b.text)", "4 heads do not divide the 6");
    assert_trace_refuses(state, "nn.lstm('l', b.x, {to = 2})", "must have positions");
    assert_trace_refuses(state, "nn.experts('e', b.x, {bias_rate = 0.1})",
                         "nn.experts 'e': bias_rate has no effect unless router is loss_free");
    assert_refuses(state, "nn.dense('d', set.x, {to = 2})", "only inside the function");
}

#define tracing_test(test) cmocka_unit_test_setup_teardown(test, open_with_helpers, close_lua)

int main(void)
{
    const struct CMUnitTest tests[] = {
        tracing_test(a_model_prints_its_layers_once_it_has_seen_data),
        tracing_test(a_shared_weight_gets_the_gradients_of_all_its_uses),
        tracing_test(weights_start_as_they_are_told),
        tracing_test(frozen_weights_neither_learn_nor_decay),
        tracing_test(state_changes_after_each_step_of_training),
        tracing_test(draws_are_new_at_each_call_and_do_not_follow_the_layout),
        tracing_test(losses_sum_over_features_and_average_over_positions),
        tracing_test(a_masked_loss_is_a_mean_over_tokens_whatever_the_batches),
        tracing_test(several_losses_add_up_and_extra_ones_stay_out_of_evaluation),
        tracing_test(a_field_of_classes_sizes_the_layers_that_read_and_predict_it),
        tracing_test(rows_that_fold_the_batch_follow_its_size),
        tracing_test(a_layers_options_reach_kfac),
        tracing_test(both_traces_must_make_the_same_weights),
        tracing_test(errors_name_the_layer_and_the_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
