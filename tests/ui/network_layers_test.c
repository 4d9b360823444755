/* Each layer of a network against its formula, and on several devices against one. */
#include "tests/support/network.h"

/* check(x, layer, formula, layout): trains the layer, and compares what it then gives with the
 * formula of x and the weights. With that layout, on two axes, it must learn the same. */
#define CHECK                                                                   \
    "function check(x, layer, formula, layout)\n"                               \
    "  local function f(batch)\n"                                               \
    "    return (nn.output('y', (layer(batch.x))) + 0.3):sin():mean()\n"        \
    "  end\n"                                                                   \
    "  local run = fit(f, {x = x})\n"                                           \
    "  local w = run:weights()\n"                                               \
    "  assert(run:metric('grad_norm').min > 1e-4)\n"                            \
    "  same(run:predict{x = x}.y, formula(x, w))\n"                             \
    "  local split = fit(f, {x = x}, {mesh = 'a:2;b:2', layout = layout})\n"    \
    "  for name, value in pairs(split:weights()) do same(value, w[name]) end\n" \
    "end\n"                                                                     \
    "function dense(x, w, name, ...)\n"                                         \
    "  return dot(x, w[name .. '/weight'], ...) + (w[name .. '/bias'] or 0)\n"  \
    "end\n"                                                                     \
    "rows = noise{'batch', 4, 'feature', 6}\n"                                  \
    "images = noise{'batch', 4, 'height', 7, 'width', 6, 'channel', 2}\n"       \
    "sequences = noise{'batch', 4, 'length', 5, 'feature', 4}\n"

/* meets(...) is 1 where a place of the window, at a position of the result, meets one of x. */
#define WINDOWS                                                                     \
    "function meets(size, count, place, window, stride, before, dilation)\n"        \
    "  local at = (positions{out = count} - 1) * stride - before +\n"               \
    "    (positions{[place] = window} - 1) * (dilation or 1)\n"                     \
    "  return at:eq(positions{source = size} - 1)\n"                                \
    "end\n"                                                                         \
    "function slide(x, dim, ...)\n"                                                 \
    "  return dot(x:rename{[dim] = 'source'}, meets(x:size(dim), ...), 'source')\n" \
    "    :rename{out = dim}\n"                                                      \
    "end\n"                                                                         \
    "function patches(x, rows, columns, ...)\n"                                     \
    "  return slide(slide(x, 'height', rows, 'window_row', ...),\n"                 \
    "    'width', columns, 'window_column', ...)\n"                                 \
    "end\n"                                                                         \
    "function filter(x, w, name, channel)\n"                                        \
    "  return dense(x, w, name, 'window_row', 'window_column', channel)\n"          \
    "end\n"

static int open_with_helpers(void **state)
{
    const int status = open_lua(state);
    assert_runs(state, NETWORK_HELPERS CHECK WINDOWS);
    return status;
}

static void dense_layers_sum_over_what_they_are_told(void **state)
{
    assert_runs(state, "check(rows, function(x)\n"
                       "  local h = nn.dense('h', x, {to = 4, init = 'glorot'}):tanh()\n"
                       "  return nn.dense('square', h, {to = {h = 4}, bias = false})\n"
                       "end, function(x, w)\n"
                       "  local h = dense(x, w, 'h', 'feature'):tanh():rename{h = 'h_in'}\n"
                       "  return dot(h, w['square/weight'], 'h_in')\n"
                       "end, 'batch:a;h:b')");
    assert_runs(state,
                "check(images, function(x)\n"
                "  return nn.dense('d', x, {from = {'height', 'channel'}, to = {i = 2, j = 3}})\n"
                "end, function(x, w) return dense(x, w, 'd', 'height', 'channel') end,\n"
                "'height:a;j:b')");
}

static void embeddings_and_positions_are_rows_of_tables(void **state)
{
    assert_runs(state, "check((noise{'batch', 4, 'length', 3} * 2 + 2):round(), function(ids)\n"
                       "  return nn.positions('p', nn.embedding('e', ids, {from = 5, to = 4}))\n"
                       "end, function(ids, w)\n"
                       "  return w['e/weight']:at{vocab = ids + 1} +\n"
                       "    w['p/weight']:rename{position = 'length'}\n"
                       "end, 'batch:a;vocab:b')");
}

static void norms_standardise_their_dimension(void **state)
{
    assert_runs(state, "check(rows, function(x)\n"
                       "  return nn.rms_norm('r', nn.layer_norm('l', x, {epsilon = 0.1}) + 1)\n"
                       "end, function(x, w)\n"
                       "  x = x - x:mean('feature')\n"
                       "  x = x / (x:square():mean('feature') + 0.1):sqrt() * w['l/scale'] +\n"
                       "    w['l/bias'] + 1\n"
                       "  return x / (x:square():mean('feature') + 1e-5):sqrt() * w['r/scale']\n"
                       "end, 'batch:a;feature:b')");
}

static void batch_norm_keeps_the_moments_of_the_whole_batch(void **state)
{
    assert_runs(state,
                "check(images, function(x) return nn.batch_norm('n', x) end, function(x, w)\n"
                "  local mean = x:mean('batch', 'height', 'width')\n"
                "  local variance = (x - mean):square():sum('batch', 'height', 'width') / 167\n"
                "  same(w['n/mean'], mean)\n"
                "  same(w['n/variance'], variance)\n"
                "  return (x - mean) / (variance + 1e-5):sqrt() * w['n/scale'] + w['n/bias']\n"
                "end, 'batch:a;height:b')");
    assert_runs(state, "run = fit(function(batch)\n"
                       "  local y = nn.batch_norm('n', batch.x * nn.step(), {decay = 0.5})\n"
                       "  nn.log('square', y:square())\n"
                       "  return y:mean()\n"
                       "end, {x = rows})\n"
                       "assert(math.abs(run:metric('square').values[1] - 1) < 1e-3)\n"
                       "same(run:weights()['n/mean'], rows:mean('batch') * (0.5 * 1 + 2) / 1.5)");
}

static void a_frozen_batch_norm_uses_its_averages(void **state)
{
    assert_runs(state, "function losses(how, options)\n"
                       "  return fit(function(batch)\n"
                       "    local h = nn.dense('h', batch.x, {to = 3})\n"
                       "    local y = nn.batch_norm('n', h, {frozen = how == 'option'})\n"
                       "    if how == 'later' then nn.freeze('n') end\n"
                       "    return (y + nn.batch_norm('other', h)):sin():mean()\n"
                       "  end, {x = rows}, options):metric('loss').last\n"
                       "end\n"
                       "local frozen = losses('option')\n"
                       "assert(math.abs(losses() - frozen) > 1e-3)\n"
                       "assert(math.abs(losses('later') - frozen) < 1e-12)\n"
                       "assert(math.abs(losses(nil, {freeze = 'n'}) - frozen) < 1e-12)");
}

static void convolutions_take_strides_margins_and_dilations(void **state)
{
    assert_runs(state,
                "for _, case in ipairs{\n"
                "  {{}, 7, 6, 3, 1, 1},\n"
                "  {{window = 4, stride = 2}, 4, 3, 4, 2, 1},\n"
                "  {{padding = 'valid', dilation = 2}, 3, 2, 3, 1, 0, 2},\n"
                "  {{window = 2, padding = 3, dilation = 3, stride = 2}, 5, 5, 2, 2, 3, 3},\n"
                "} do\n"
                "  case[1].to = 3\n"
                "  check(images, nn.conv('c', case[1]), function(x, w)\n"
                "    return filter(patches(x, table.unpack(case, 2)), w, 'c', 'channel')\n"
                "  end, case[1].dilation and 'batch:a;c:b' or 'height:a;channel:b')\n"
                "end");
}

static void a_causal_convolution_sees_only_the_past(void **state)
{
    assert_runs(state, "check(sequences,\n"
                       "  nn.conv('c', {to = {feature = 2}, padding = 'causal', dilation = 2}),\n"
                       "  function(x, w)\n"
                       "    x = slide(x, 'length', 5, 'window_row', 3, 1, 4, 2)\n"
                       "    x = dense(x, w, 'c', 'window_row', 'feature')\n"
                       "    return x:sum('window_column'):rename{filters = 'feature'}\n"
                       "  end, 'length:a;filters:b')");
}

static void a_transposed_convolution_spreads_each_position(void **state)
{
    assert_runs(
        state,
        "function spread(x, dim, place, window, before, dilation)\n"
        "  local size = x:size(dim)\n"
        "  return dot(x:rename{[dim] = 'out'},\n"
        "    meets(2 * size, size, place, window, 2, before, dilation), 'out')\n"
        "    :rename{source = dim}\n"
        "end\n"
        "check(images, nn.transposed_conv('t', {to = 3, window = {4, 3}, stride = 2}),\n"
        "  function(x, w)\n"
        "    x = spread(spread(x, 'height', 'window_row', 4, 1), 'width', 'window_column', 3, 0)\n"
        "    return filter(x, w, 't', 'channel')\n"
        "  end, 'width:a;t:b')\n"
        "check(images, nn.transposed_conv('t', {to = 3, stride = 2, dilation = 3}),\n"
        "  function(x, w)\n"
        "    x = spread(x, 'height', 'window_row', 3, 2, 3)\n"
        "    return filter(spread(x, 'width', 'window_column', 3, 2, 3), w, 't', 'channel')\n"
        "  end, 'batch:a;t:b')");
}

static void depthwise_convolutions_keep_channels_apart(void **state)
{
    assert_runs(
        state, "function depthwise(x, w)\n"
               "  x = (patches(x, 4, 3, 3, 2, 1) * w):sum('window_row', 'window_column')\n"
               "  return nn.flatten(x, 'channel', 'channel', 'multiplier')\n"
               "end\n"
               "check(noise{'batch', 2, 'height', 7, 'width', 6, 'channel', 19},\n"
               "  nn.depthwise_conv('d', {stride = 2}),\n"
               "  function(x, w) return depthwise(x, w['d/weight']) end, 'height:a;channel:b')\n"
               "check(images, nn.separable_conv('s', {to = 3, multiplier = 2, stride = 2}),\n"
               "  function(x, w)\n"
               "    x = dense(depthwise(x, w['s/depthwise/weight']), w, 's/pointwise', 'channel')\n"
               "    return x:sum('window_row', 'window_column')\n"
               "  end, 'batch:a;multiplier:b')");
}

static void pooling_leaves_padding_out(void **state)
{
    assert_runs(state, "line = tensor({-1, -5, -2, -4, -3}, 't')");
    assert_gives(state, "nn.max_pool(line)", "[-1.0,-2.0]");
    assert_gives(state, "nn.max_pool(line, {padding = 'same'})", "[-1.0,-2.0,-3.0]");
    assert_gives(state, "nn.mean_pool(line, {window = 3, stride = 2, padding = 1})",
                 "[-3.0,-3.6666666666666665,-3.5]");
    assert_gives(state, "nn.upsample(tensor({{1, 2}}, 'height', 'width'))",
                 "[[1.0,1.0,2.0,2.0],[1.0,1.0,2.0,2.0]]");
    assert_runs(state, "check(images, function(x)\n"
                       "  x = nn.max_pool(x * nn.parameter('s', {channel = 2}, {init = 1}))\n"
                       "  return nn.flatten(nn.mean_pool(x, {window = 2, stride = 1}))\n"
                       "end, function(x, w)\n"
                       "  x = patches(x * w.s, 3, 3, 2, 2, 0):max('window_row', 'window_column')\n"
                       "  x = patches(x, 2, 2, 2, 1, 0):mean('window_row', 'window_column')\n"
                       "  return nn.flatten(x, 'feature', 'height', 'width', 'channel')\n"
                       "end, 'batch:a;height:b')");
}

static void attention_reads_itself_or_a_memory(void **state)
{
    assert_runs(
        state,
        "function attend(x, memory, from, w, seen)\n"
        "  memory = memory:rename{length = 'key'}\n"
        "  local scores = dot(dense(x, w, 'a/query', 'feature'),\n"
        "    dense(memory, w, 'a/key', from), 'd_kv') / math.sqrt(2)\n"
        "  local weights = where(seen, scores, -1e30):softmax('key')\n"
        "  local read = dot(weights, dense(memory, w, 'a/value', from), 'key')\n"
        "  return dense(read, w, 'a/output', 'heads', 'd_kv')\n"
        "end\n"
        "check(sequences, nn.attention('a', {num_heads = 2, causal = true}), function(x, w)\n"
        "  return attend(x, x, 'feature', w, positions{length = 5}:ge(positions{key = 5}))\n"
        "end, 'batch:a;heads:b')");
    assert_runs(state, "function memory(x) return x:slice{length = {1, 3}, feature = {1, 3}}\n"
                       "  :rename{feature = 'other'} end\n"
                       "check(sequences, function(x)\n"
                       "  return nn.attention('a', x, memory(x), {num_heads = 2,\n"
                       "    mask = tensor({1, 0, 1}, 'length')})\n"
                       "end, function(x, w)\n"
                       "  return attend(x, memory(x), 'other', w, tensor({1, 0, 1}, 'key'))\n"
                       "end, 'length:a;other:b')");
}

static void experts_are_blocks_that_a_router_weighs(void **state)
{
    assert_runs(state,
                "check(rows, nn.feed_forward('f', {activation = 'reglu'}), function(x, w)\n"
                "  x = dense(x, w, 'f/gate', 'feature'):relu() * dense(x, w, 'f/up', 'feature')\n"
                "  return dense(x, w, 'f/down', 'd_ff')\n"
                "end, 'batch:a;d_ff:b')");
    assert_runs(
        state,
        "check(sequences, nn.experts('m', {num_experts = 4, d_ff = 3}), function(x, w)\n"
        "  local gates = moe.top_k(dense(x, w, 'm/experts/router', 'feature'), 'choice', 2)\n"
        "  x = dense(dense(x, w, 'm/experts/up', 'feature'):gelu(), w, 'm/experts/down', 'd_ff')\n"
        "  return dot(x, gates:rename{choice = 'experts'}, 'experts')\n"
        "end, 'batch:a;experts:b')");
}

static void every_router_adds_its_losses_to_training_alone(void **state)
{
    assert_runs(state,
                "for router, coefficient in pairs{mixtral = 0.01, noisy_top_k = 0.01,\n"
                "  switch = 0.01, top2 = 0.01, vq = 0.01, expert_choice = 0, loss_free = 0} do\n"
                "  local run = fit(function(batch)\n"
                "    local y = nn.experts('m', batch.x, {num_experts = 4, router = router})\n"
                "    return {task = nn.squared_error(y, batch.x)}\n"
                "  end, {x = rows})\n"
                "  local extra = run:metric('loss').last - run:metric('task').last\n"
                "  assert((extra > 1e-9) == (coefficient > 0), router)\n"
                "  assert(run:metric('eval/loss').last == run:metric('eval/task').last)\n"
                "  assert(run:metric('load_cv2/m').last >= 0)\n"
                "end");
}

/* unroll(...) applies a cell of (a, b, h, c) to each position in turn. */
#define UNROLL                                                             \
    "function unroll(x, w, cell, h)\n"                                     \
    "  local all, c = {}, 0\n"                                             \
    "  h = fill(h or 0, {r = 3})\n"                                        \
    "  for t = 1, x:size('length') do\n"                                   \
    "    h, c = cell(dense(x:at{length = t}, w, 'r/input', 'feature'),\n"  \
    "      dense(h:rename{r = 'r_in'}, w, 'r/recurrent', 'r_in'), h, c)\n" \
    "    all[t] = h\n"                                                     \
    "  end\n"                                                              \
    "  return stack('length', all), h, c\n"                                \
    "end\n"                                                                \
    "function plain(a, b) return (a + b):tanh() end\n"

static void recurrent_cells_follow_their_formulas(void **state)
{
    assert_runs(state, UNROLL);
    assert_runs(state,
                "check(sequences, nn.gru('r', {to = 3, start = tensor(0.5)}), function(x, w)\n"
                "  return (unroll(x, w, function(a, b, h)\n"
                "    local s = (a + b):sigmoid()\n"
                "    local fresh = (a:at{gate = 3} + s:at{gate = 1} * b:at{gate = 3}):tanh()\n"
                "    return s:at{gate = 2} * h + (1 - s:at{gate = 2}) * fresh\n"
                "  end, 0.5))\n"
                "end, 'batch:a;r:b')");
    assert_runs(state, "check(sequences, function(x)\n"
                       "  local all, h, c = nn.lstm('r', x, {to = 3})\n"
                       "  return all + h * c\n"
                       "end, function(x, w)\n"
                       "  local all, h, c = unroll(x, w, function(a, b, _, c)\n"
                       "    local function y(i) return (a + b):at{gate = i} end\n"
                       "    c = (y(2) + 1):sigmoid() * c + y(1):sigmoid() * y(3):tanh()\n"
                       "    return y(4):sigmoid() * c:tanh(), c\n"
                       "  end)\n"
                       "  return all + h * c\n"
                       "end, 'batch:a;feature:b')");
}

static void a_masked_position_leaves_the_state_alone(void **state)
{
    assert_runs(state, UNROLL);
    assert_runs(state,
                "check(sequences, function(x)\n"
                "  local mask = tensor({0, 1, 1, 1, 0}, 'length')\n"
                "  local all, last = nn.rnn('r', x, {to = 3, reverse = true, mask = mask})\n"
                "  return all:sum('length') + last\n"
                "end, function(x, w)\n"
                "  local all, last = unroll(x:slice{length = {2, 4}}:reverse('length'), w, plain)\n"
                "  return all:sum('length') + last\n"
                "end, 'batch:a;r:b')");
}

static void layers_work_inside_a_scan(void **state)
{
    assert_runs(state, UNROLL);
    assert_runs(state,
                "check(sequences, function(x)\n"
                "  return (scan('length', fill(0, {batch = 4, r = 3}), x, function(h, now)\n"
                "    return (nn.dense('r/input', now, {to = {r = 3}, init = {bias = 0.1}}) +\n"
                "      nn.dense('r/recurrent', h, {to = {r = 3}, bias = false})):tanh()\n"
                "  end))\n"
                "end, function(x, w) return (unroll(x, w, plain)) end, 'batch:a;r:b')");
}

#define layer_test(test) cmocka_unit_test_setup_teardown(test, open_with_helpers, close_lua)

int main(void)
{
    const struct CMUnitTest tests[] = {
        layer_test(dense_layers_sum_over_what_they_are_told),
        layer_test(embeddings_and_positions_are_rows_of_tables),
        layer_test(norms_standardise_their_dimension),
        layer_test(batch_norm_keeps_the_moments_of_the_whole_batch),
        layer_test(a_frozen_batch_norm_uses_its_averages),
        layer_test(convolutions_take_strides_margins_and_dilations),
        layer_test(a_causal_convolution_sees_only_the_past),
        layer_test(a_transposed_convolution_spreads_each_position),
        layer_test(depthwise_convolutions_keep_channels_apart),
        layer_test(pooling_leaves_padding_out),
        layer_test(attention_reads_itself_or_a_memory),
        layer_test(experts_are_blocks_that_a_router_weighs),
        layer_test(every_router_adds_its_losses_to_training_alone),
        layer_test(recurrent_cells_follow_their_formulas),
        layer_test(a_masked_position_leaves_the_state_alone),
        layer_test(layers_work_inside_a_scan),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
