/* Which block K-FAC gives each parameter, how that is chosen and reported, and what is refused. */
#include "tests/support/network.h"

/* learn(f, options)          two steps of K-FAC on a classifier 'out' on top of f
 * listed(blocks, key...)     the name and those members of each block but 'out'
 * of_preset(name, settings)  the report in its plan
 * only(blocks, key, value)   those that have that value
 * folded(options)            a run of a layer whose uses are folded, batch-major */
#define HELPERS                                                                            \
    "set = {x = noise{'batch', 4, 'feature', 3}, label = tensor({0, 1, 1, 2}, 'batch'),\n" \
    "  text = noise{'batch', 4, 'length', 3, 'feature', 2},\n"                             \
    "  image = noise{'batch', 4, 'height', 4, 'width', 4, 'channel', 2}}\n"                \
    "function learn(f, options)\n"                                                         \
    "  options = options or {}\n"                                                          \
    "  options.optimizer, options.learning_rate = 'kfac', 0.003\n"                         \
    "  return fit(function(b)\n"                                                           \
    "    local logits = nn.dense('out', nn.flatten(f(b)), {to = {class = 3}})\n"           \
    "    return nn.cross_entropy(logits, b.label)\n"                                       \
    "  end, set, options)\n"                                                               \
    "end\n"                                                                                \
    "function listed(blocks, ...)\n"                                                       \
    "  local lines = {}\n"                                                                 \
    "  for _, block in ipairs(blocks) do\n"                                                \
    "    local words = {block.layer}\n"                                                    \
    "    for _, key in ipairs{...} do words[#words + 1] = tostring(block[key]) end\n"      \
    "    if block.layer ~= 'out' then lines[#lines + 1] = table.concat(words, ' ') end\n"  \
    "  end\n"                                                                              \
    "  return table.concat(lines, '; ')\n"                                                 \
    "end\n"                                                                                \
    "function of_preset(name, settings)\n"                                                 \
    "  local cfg = config(name, 'optimizer=kfac,' .. settings)\n"                          \
    "  return plan(cfg, {mesh = 'a:1', layout = '', quiet = true}).kfac\n"                 \
    "end\n"                                                                                \
    "function only(blocks, key, value)\n"                                                  \
    "  local kept = {}\n"                                                                  \
    "  for _, block in ipairs(blocks) do\n"                                                \
    "    if block[key] == value then kept[#kept + 1] = block end\n"                        \
    "  end\n"                                                                              \
    "  return kept\n"                                                                      \
    "end\n"                                                                                \
    "function folded(options)\n"                                                           \
    "  options.to, options.from = 2, 'feature'\n"                                          \
    "  return learn(function(b)\n"                                                         \
    "    local h = nn.dense('f', nn.flatten(b.text, 'row', 'batch', 'length'), options)\n" \
    "    return nn.unflatten(h, 'row', {{batch = 4}, {length = 3}})\n"                     \
    "  end)\n"                                                                             \
    "end\n"

static int open_with_helpers(void **state)
{
    const int status = open_lua(state);
    assert_runs(state, NETWORK_HELPERS);
    assert_runs(state, HELPERS);
    return status;
}

#define blocks_test(test) cmocka_unit_test_setup_teardown(test, open_with_helpers, close_lua)

/* A step on a function of `b` with these lines lowers the loss, and `run` is that run. */
#define assert_learns(state, lines, options)                                   \
    assert_runs(state, "run = learn(function(b) " lines " end, " options ")\n" \
                       "local losses = run:metric('loss').values\n"            \
                       "assert(losses[2] < losses[1], losses[2] .. ' after ' .. losses[1])")

#define assert_learning_refuses(state, lines, options, part) \
    assert_refuses(state, "learn(function(b) " lines " end, " options ")", part)

static void the_layers_of_images_get_their_blocks(void **state)
{
    assert_learns(state,
                  "local h = nn.batch_norm('n', nn.conv('c', b.image, {to = 3}):tanh())\n"
                  "h = nn.separable_conv('s', h, {to = 2, stride = 2})\n"
                  "return nn.transposed_conv('t', h, {to = 3, window = 2})",
                  "{}");
    assert_gives(state, "listed(run:blocks(), 'kind', 'factors')",
                 "\"c convolution 19 x 3; n scale and shift 6; s/depthwise depthwise diag 27; "
                 "s/pointwise convolution 4 x 2; t transposed 2 x 12; t/bias shift 3\"");
}

static void the_layers_of_sequences_get_their_blocks(void **state)
{
    assert_learns(state,
                  "local h = nn.rms_norm('n', nn.positions('p', b.text))\n"
                  "h = nn.conv('c', h, {to = 2, padding = 'causal'})\n"
                  "return (nn.gru('g', h, {to = 2, kfac = 'kron_series_1'}))",
                  "{}");
    assert_gives(state, "listed(run:blocks(), 'approximation', 'bias', 'uses')",
                 "\"p kron_indep nil along length; n full nil along length; c kron c/bias once; "
                 "g/input kron_series_1 g/input/bias along length; "
                 "g/recurrent kron_series_1 nil along length\"");
}

static void what_is_no_layer_is_generic_and_a_side_loss_is_empirical(void **state)
{
    assert_learns(state,
                  "local h = nn.dense('tied', b.x, {to = {unit = 2}, bias = false})\n"
                  "nn.loss('aside', nn.dense('side', b.x, {to = 2}):abs():mean())\n"
                  "return dot(h, nn.parameter('tied/weight'), 'unit') * nn.parameter('t', 0):exp()",
                  "{}");
    assert_gives(state, "listed(run:blocks(), 'kind', 'empirical')",
                 "\"tied generic false; side dense true; t generic false\"");
}

static void the_report_is_a_table_with_a_line_for_layers_that_are_alike(void **state)
{
    assert_learns(state,
                  "local h = nn.dense('step1', b.x, {to = {feature = 3}}):tanh()\n"
                  "h = nn.dense('step2', h, {to = {feature = 3}}):tanh()\n"
                  "local twice = nn.dense('twice', {to = {feature = 3}, bias = false})\n"
                  "return twice(twice(h))",
                  "{}");
    assert_shows(state, "run:blocks()",
                 "K-FAC has 4 blocks, with the estimation 'gradients':\n"
                 "  layer      kind   approximation  factors  uses\n"
                 "  step* (2)  dense  kron           4 x 3    once\n"
                 "  twice      dense  kron_indep     3 x 3    2 calls\n"
                 "  out        dense  kron           4 x 3    once");
    assert_refuses(state,
                   "fit(function(b) return nn.dense('y', b.x, {to = 1}):sum() end, set):blocks()",
                   "the optimizer is sgd, and only kfac has blocks");
}

static void a_setting_chooses_by_pattern_and_overrides_the_layer(void **state)
{
    assert_learns(state,
                  "local h = nn.dense('a1', b.text, {to = 2, kfac = 'kron_series_1'})\n"
                  "h = nn.layer_norm('a2', nn.dense('a3', h, {to = 3}))\n"
                  "return nn.dense('b', h, {to = 2, kfac = 'kron_indep+diagonal_inputs'})",
                  "{kfac_approximations = 'a*:diagonal a*:kron_series_2 a3:kron_indep'}");
    assert_gives(state, "listed(run:blocks(), 'approximation', 'factors')",
                 "\"a1 kron_series_2 3 x 2; a3 kron_indep 3 x 3; a2 diagonal diag 6; "
                 "b kron_indep diag 4 x 2\"");
}

static void layers_that_are_used_many_times_can_be_diagonal(void **state)
{
    assert_learns(state,
                  "local h = nn.attention('a', b.text, {num_heads = 1, kfac = 'diagonal'})\n"
                  "h = nn.conv('c', h, {to = 2, dilation = 2, kfac = 'diagonal'})\n"
                  "return (nn.experts('e', h, {num_experts = 2, d_ff = 2, kfac = 'diagonal'}))",
                  "{}");
    assert_gives(state, "#run:blocks() - #only(run:blocks(), 'approximation', 'diagonal')", "1");
}

/* The loss is one for each example, so only the layers know of the padding. */
static void padding_that_attention_or_a_cell_hides_changes_no_step(void **state)
{
    assert_runs(
        state,
        "function weights(length, layer)\n"
        "  local data = {label = set.label, x = noise{'batch', 4, 'length', length, 'feature', "
        "2},\n"
        "    real = positions{length = length}:le(tensor({1, 2, 3, 2}, 'batch'))}\n"
        "  return fit(function(b)\n"
        "    local h = layer(nn.dense('in', b.x, {to = 2}), b.real)\n"
        "    return nn.cross_entropy(nn.dense('out', h, {to = {class = 3}}), b.label)\n"
        "  end, data, {optimizer = 'kfac', kfac_estimation = 'exact'}):weights()['in/weight']\n"
        "end\n"
        "function attend(h, real)\n"
        "  return (nn.attention('a', h, {num_heads = 1, mask = real}) * real):sum('length')\n"
        "end\n"
        "function recur(h, real)\n"
        "  return select(2, nn.rnn('r', h, {to = 2, mask = real, kfac = 'kron_series_2'}))\n"
        "end\n"
        "same(weights(3, attend), weights(5, attend))\n"
        "same(weights(3, recur), weights(5, recur))");
}

static void a_rebuilt_scan_keeps_its_draws_and_may_feed_experts(void **state)
{
    assert_runs(state, "function noisy(b)\n"
                       "  local h = scan('length', b.text:sum('length'), b.text, function(h, x)\n"
                       "    return nn.dropout(nn.dense('cell', h + x, {to = {feature = 2}}), 0.5)\n"
                       "  end)\n"
                       "  return nn.experts('e', h, {num_experts = 3, d_ff = 2}):square():mean()\n"
                       "end\n"
                       "local first = fit(noisy, set):metric('loss').values[1]\n"
                       "local run = fit(noisy, set, {optimizer = 'kfac'})\n"
                       "assert(math.abs(run:metric('loss').values[1] / first - 1) < 1e-12)");
}

static void each_family_has_blocks_for_its_layers(void **state)
{
    assert_runs(state,
                "small = 'hidden_size=8,d_ff=8,num_hidden_layers=1,'\n"
                "tied = of_preset('translate_tiny', small .. 'tie_embeddings=true').blocks\n"
                "wide = of_preset('translate_tiny', small .. 'tie_embeddings=false').blocks");
    assert_gives(state, "listed(only(tied, 'kind', 'generic'), 'approximation')",
                 "\"embedding diagonal\"");
    assert_gives(state, "#only(wide, 'kind', 'generic')", "0");
    assert_gives(state, "listed(only(wide, 'layer', 'head'), 'factors')", "\"head 8 x diag 4000\"");
    assert_runs(state, "for _, head in ipairs{'sigmoid', 'softmax', 'change'} do\n"
                       "  local report = of_preset('next_frame_tiny', "
                       "'num_compress_steps=1,pixel_head=' .. head)\n"
                       "  assert(report.estimation == 'gradients', head)\n"
                       "  assert(#only(report.blocks, 'kind', 'generic') == 0, head)\n"
                       "end\n"
                       "mixture = of_preset('image_transformer_fashion', 'num_decoder_layers=1')");
    assert_gives(state, "{mixture.estimation, #only(mixture.blocks, 'kind', 'generic')}",
                 "[\"empirical\",0]");
}

static void uses_that_do_not_add_up_are_refused_with_their_numbers(void **state)
{
    assert_learning_refuses(
        state, "local f = nn.dense('f', {to = {feature = 3}, num_uses = 3}) return f(f(b.x))", "{}",
        "layer 'f': num_uses is 3, but an example uses it 2 times, in 2 calls");
    assert_learning_refuses(state, "return nn.dense('f', b.text, {to = 2, num_uses = 2})", "{}",
                            "layer 'f': num_uses is 2, but an example uses it 3 times");
    assert_learning_refuses(state, "return nn.dense('f', b.text, {to = 2, order = 'time_major'})",
                            "{}", "its 3 uses are not folded into its rows [batch=4, length=3]");
    assert_learning_refuses(state,
                            "return nn.dense('f', b.x, {to = 2, num_uses = 2}) +\n"
                            "  nn.dense('f', b.x:tanh(), {to = 2, num_uses = 3})",
                            "{}", "'f': its num_uses is 2 in one call and 3 in another");
    assert_refuses(
        state, "folded{order = 'time_major'}",
        "layer 'f': its rows [row=12] are said to be time_major, but num_uses is missing");
    assert_refuses(state, "folded{num_uses = 3}",
                   "layer 'f': 3 uses are folded into its rows [row=12], in an unknown order");
    assert_refuses(state, "folded{num_uses = 5, order = 'time_major'}",
                   "layer 'f': its rows [row=12] cannot be divided among num_uses = 5");
    assert_refuses(state, "folded{num_uses = 0}", "'f': num_uses is 0, but must be 1 or more");
    assert_refuses(state, "folded{num_uses = 3, order = 'rows'}", "'f': the order is 'rows'");
    assert_refuses(state, "folded{uses = 'batch'}", "'batch', which counts the examples");
    assert_refuses(state, "folded{uses = 'length'}",
                   "layer 'f': its uses are said to lie along 'length', but its rows are [row=12]");
    assert_gives(state, "folded{num_uses = 3, order = 'batch_major'}:blocks()[1].uses",
                 "\"3 folded into row\"");
}

static void an_approximation_that_does_not_suit_is_refused_with_those_that_do(void **state)
{
    assert_learning_refuses(state, "return nn.dense('f', b.x, {to = 2, kfac = 'kron_series_1'})",
                            "{}",
                            "layer 'f': a dense layer that is used once has no approximation "
                            "'kron_series_1'; choose kron or diagonal");
    assert_learning_refuses(state, "return nn.depthwise_conv('d', b.image, {kfac = 'kron'})", "{}",
                            "layer 'd': a depthwise convolution");
    assert_learning_refuses(state,
                            "return nn.dense('f', b.image, {to = 2, kfac = 'kron_series_2'})", "{}",
                            "which of its rows [batch=4, height=4, width=4] is time");
    assert_learning_refuses(state, "return nn.dense('f', b.x, {to = 2, kfac = 'kron+wide'})", "{}",
                            "layer 'f': found '+wide', but expected +diagonal_inputs");
    assert_learning_refuses(state, "return b.x", "{kfac_approximations = '*:full'}",
                            "layer 'out': a dense layer");
    assert_learning_refuses(state, "return b.x", "{kfac_approximations = 'outs:kron'}",
                            "unknown layer 'outs'");
    assert_learning_refuses(state, "return b.x", "{kfac_approximations = 'kron'}",
                            "as in '*:kron'");
}

static void an_estimation_that_cannot_be_made_is_refused_with_advice(void **state)
{
    assert_refuses(state, "of_preset('moe_tiny', 'length=4,kfac_estimation=exact')",
                   "[length=4, vocab=256] would be 1024, of at most 256; 'curvature_prop'");
    assert_runs(state, "function odd(options)\n"
                       "  options.optimizer, options.eval = 'kfac', set\n"
                       "  return train(nn.model(function(b)\n"
                       "    return nn.dense('y', b.x, {to = 1}):abs():mean()\n"
                       "  end), set, options)\n"
                       "end");
    assert_refuses(state, "odd{kfac_estimation = 'exact'}", "this model has none; use 'empirical'");
    assert_refuses(state, "odd{kfac_momentum_type = 'qmodel'}", "use the momentum type adam");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        blocks_test(the_layers_of_images_get_their_blocks),
        blocks_test(the_layers_of_sequences_get_their_blocks),
        blocks_test(what_is_no_layer_is_generic_and_a_side_loss_is_empirical),
        blocks_test(the_report_is_a_table_with_a_line_for_layers_that_are_alike),
        blocks_test(a_setting_chooses_by_pattern_and_overrides_the_layer),
        blocks_test(layers_that_are_used_many_times_can_be_diagonal),
        blocks_test(padding_that_attention_or_a_cell_hides_changes_no_step),
        blocks_test(a_rebuilt_scan_keeps_its_draws_and_may_feed_experts),
        blocks_test(each_family_has_blocks_for_its_layers),
        blocks_test(uses_that_do_not_add_up_are_refused_with_their_numbers),
        blocks_test(an_approximation_that_does_not_suit_is_refused_with_those_that_do),
        blocks_test(an_estimation_that_cannot_be_made_is_refused_with_advice),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
