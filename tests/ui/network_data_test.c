/* What a user's network trains on, and what is computed with it afterwards. */
#include "tests/support/lua.h"
#include "tests/support/program.h"

#define COMMON                                                                                     \
    "function far(a, b) return (a - b):abs():max():item() end\n"                                   \
    "x = dist.normal(0, 1):over{row = 50}:over{feature = 3}:sample{seed = 1}\n"                    \
    "y = x:sum('feature')\n"                                                                       \
    "function line(v) return nn.dense('line', v, {from = 'feature', to = {o = 1}}):sum('o') end\n" \
    "net = nn.model(function(b)\n"                                                                 \
    "  return nn.squared_error(nn.output('y', line(b.x)), b.y)\n"                                  \
    "end)\n"                                                                                       \
    "function by_hand(run, v) local w = run:weights()\n"                                           \
    "  return (dot(v, w['line/weight'], 'feature') + w['line/bias']):sum('o') end\n"

static int open_with_line(void **state)
{
    const int status = open_lua(state);
    assert_runs(state, COMMON);
    return status;
}

#define line_test(test) cmocka_unit_test_setup_teardown(test, open_with_line, close_lua)

static void a_line_is_learned_from_tensors_in_any_order_of_dimensions(void **state)
{
    assert_runs(state, "local turned = fill(0, {feature = 3}) + fill(0, {row = 50}) + x\n"
                       "a = train(net, {x = x, y = y}, {steps = 300, learning_rate = 0.05})\n"
                       "b = train(net, {x = turned, y = y}, {steps = 300, lr = 0.05})\n"
                       "assert(a:metric('eval/loss').last < 1e-6)\n"
                       "assert(a:metric('loss').last == b:metric('loss').last)");
}

static void a_tenth_is_held_out_unless_eval_says_otherwise(void **state)
{
    assert_runs(state,
                "local ids = positions{row = 50}\n"
                "local seen = nn.model(function(b)\n"
                "  nn.log('id', b.id) return (nn.parameter('p', 0) - b.id):square() end)\n"
                "function fit(eval) return train(seen, {id = ids}, {steps = 1, eval = eval}) end\n"
                "function part(run, split)\n"
                "  return run:apply(function(b) return b.id end, nil, {split = split}) end\n"
                "local run = fit()\n"
                "local kept, held = part(run, 'train'), part(run, 'val')\n"
                "assert(kept:size('batch') == 45 and held:size('batch') == 5)\n"
                "assert(kept:sum():item() + held:sum():item() == ids:sum():item())\n"
                "assert(kept:eq(held:rename{batch = 'other'}):sum():item() == 0)\n"
                "assert(math.abs(run:metric('eval/id').last - held:mean():item()) < 1e-4)\n"
                "assert(math.abs(run:metric('id').last - kept:mean():item()) < 1e-4)\n"
                "assert(part(fit(0.5), 'val'):size('batch') == 25)\n"
                "run = fit{id = tensor({100, 300, 500}, 'k')}\n"
                "assert(run:metric('eval/id').last == 300 and run:metric('id').last == 25.5)\n"
                "none = fit(false)");
    assert_refuses(state, "none:metric('eval/loss')", "eval/loss");
    assert_refuses(state, "part(none, 'val')", "no examples in the split val");
    assert_refuses(state, "fit(1)", "must be from 0 and below 1");
    assert_refuses(state, "fit{other = 1}", "the held-out data: the data has no field 'id'");
}

static void tiny_sets_and_no_data_at_all_can_be_trained_on(void **state)
{
    assert_runs(
        state,
        "local one = {x = x:slice{row = {1, 1}}, y = y:slice{row = {1, 1}}}\n"
        "assert(train(net, one, {steps = 2}):config().batch_size == 1)\n"
        "local two = {x = x:slice{row = {1, 2}}, y = y:slice{row = {1, 2}}}\n"
        "local a = train(net, two, {steps = 2})\n"
        "local b = train(net, two, {steps = 2, batch_size = 8, mesh = 'data:3'})\n"
        "assert(math.abs(a:metric('loss').last - b:metric('loss').last) < 1e-5)\n"
        "local bowl = nn.model(function() return (nn.parameter('p', 0) - 3):square() end)\n"
        "local run = train(bowl, nil, {steps = 40, optimizer = 'sgd', lr = 0.25, momentum = 0})\n"
        "assert(math.abs(run:weights().p:item() - 3) < 1e-4)");
}

static void bad_data_and_options_are_refused_by_name(void **state)
{
    assert_refuses(state, "train(net, {x = x, y = y:rename{row = 'r'}})",
                   "one dimension of examples");
    assert_refuses(state, "train(net, {x = x, y = y:slice{row = {1, 7}}})",
                   "'x' has 50 examples along 'row', but 'y' has 7");
    assert_refuses(state, "train(net, {x = x, y = fill(0, {feature = 3}) + fill(0, {row = 50})})",
                   "{examples = 'row'}");
    assert_refuses(state, "train(net, {x = x, y = y}, {examples = 'feature'})",
                   "the field 'y' has no examples");
    assert_refuses(state, "train(net, {x = x, y = y:log()})", "'y' has missing or infinite values");
    assert_runs(state, "train(net, {x = x, y = y, unread = y:log()}, {steps = 1})");
    assert_refuses(state, "train(net, {x = x, y = y}, {learning_rat = 1})", "'learning_rate'");
    assert_refuses(state, "train(net, {x = x, y = y}, {step = 1})", "did you mean 'steps'");
    assert_refuses(state, "train(net, {x = x, y = y}, {batch_size = 0})", "batch_size");
    assert_refuses(state, "train(net, 'moving_shapes')", "this data holds clips");
    assert_refuses(state, "train(net, data.string('abc'), {eval = 0.5})", "is for tensors");
}

static void write_flowers(void)
{
    static const char *const kinds[] = {"rose", "iris", "aster"};
    wf_text text = {0};
    wf_text_add(&text, "kind,soil,c1,c2,c3,c4,c5,c6,c7,c8,c9\n");
    for (int i = 0; i < 60; i++) {
        wf_text_add(&text, "%s,%s", kinds[i % 3], i % 3 ? "sand" : "clay");
        for (int c = 1; c <= 9; c++)
            wf_text_add(&text, ",%d", c == 9 ? i % 3 == 1 : (i * c) % 2);
        wf_text_add(&text, "\n");
    }
    scratch_write("flowers.csv", wf_text_string(&text));
    wf_text_clear(&text);
    scratch_write("new.csv", "soil,c9,c1,c2,c3,c4,c5,c6,c7,c8\nsand,1,0,0,0,0,0,0,0,0\n"
                             "sand,0,0,0,0,0,0,0,0,0\n");
    scratch_write("odd.csv", "soil,c9,c1,c2,c3,c4,c5,c6,c7,c8\npeat,1,0,0,0,0,0,0,0,0\n");
}

static void a_wide_table_keeps_its_levels_from_training_to_prediction(void **state)
{
    write_flowers();
    assert_runs(state, "local net = nn.model(function(b)\n"
                       "  local columns = {b.soil:is('sand')}\n"
                       "  for c = 1, 9 do columns[c + 1] = b['c' .. c] end\n"
                       "  local soils = tensor({7, 5}, 'soil'):label{soil = {'sand', 'clay'}}\n"
                       "  nn.output('soil', soils:at{soil = b.soil})\n"
                       "  local l = nn.dense('l', stack('c', columns), {to = b.kind:levels()})\n"
                       "  return nn.cross_entropy(nn.output('logits', l), b.kind)\n"
                       "end)\n"
                       "run = train(net, data.table('flowers.csv'), {steps = 80, lr = 0.1})\n"
                       "new = data.table('new.csv')\n"
                       "p = run:predict(new)");
    assert_gives(state, "p.logits:labels('kind')", "[\"aster\",\"iris\",\"rose\"]");
    assert_gives(state, "p.logits:argmax('kind'):eq(tensor({2, 1}, 'row')):sum():item()", "2.0");
    assert_gives(state, "run:predict('new.csv').logits:sum():item() == p.logits:sum():item()",
                 "true");
    assert_refuses(state, "train(function() end, new)", "as nn.model(function(batch) ... end)");
    assert_refuses(state, "net(x)", "train(net, data):predict(new_data)");
    assert_gives(state, "p.soil:sum():item()", "14.0"); /* Sand is the first level of the new. */
    assert_gives(state, "run:apply(function(b) return b.soil:sum() end, new):item()", "2.0");
    assert_refuses(state, "run:predict(data.table('odd.csv'))",
                   "which the model was not trained on; it knows clay, sand");
    const char *printed = weft_ok("predict", "last", "--from", "new.csv").out;
    assert_contains(printed, "highest of logits");
    assert_contains(printed, "iris");
    weft_ok("predict", "last", "--from", "new.csv", "--to", "out.csv");
    assert_runs(state, "assert(far(data.table('out.csv')['logits[iris]'],\n"
                       "           p.logits:at{kind = 'iris'}) < 1e-6)");
    assert_contains(assert_status(weft("predict", "last", "--from", "odd.csv"), 1).err, "peat");
    assert_status(weft("predict", "last", "--from", "new.csv", "--to", "new.csv"), 2);
}

static void predictions_cover_any_number_of_examples_and_need_only_their_fields(void **state)
{
    assert_runs(
        state,
        "run = train(net, {x = x, y = y}, {steps = 2})\n"
        "for _, n in ipairs{1, 256, 700} do\n"
        "  local new = dist.normal(0, 1):over{feature = 3}:over{case = n}:sample()\n"
        "  local p = run:predict{x = new}.y\n"
        "  assert(p:size('case') == n and far(p, by_hand(run, new)) < 1e-5)\n"
        "  assert(far(run:predict({x = new}, {mesh = 'data:3'}).y, p) < 1e-5)\n"
        "end\n"
        "local lone = x:at{row = 4}\n"
        "assert(math.abs(run:predict{x = lone}.y:item() - by_hand(run, lone):item()) < 1e-5)\n"
        "named = x:slice{row = {1, 2}}:label{row = {'a', 'b'}}");
    assert_gives(state, "run:predict{x = named}.y:labels('row')", "[\"a\",\"b\"]");
    assert_refuses(state, "run:predict{y = y}", "no field 'x'; it needs 'x', and has 'y'");
    assert_refuses(state, "run:predict{x = x:slice{feature = {1, 2}}}",
                   "is [row=50, feature=2], but the model reads [feature=3]");
    assert_refuses(state, "run:predict{x = x:log()}", "missing or infinite in the example");
}

static void outputs_are_joined_along_the_batch_wherever_it_is_or_see_all_of_it(void **state)
{
    assert_runs(state,
                "local function fit(f) return train(nn.model(function(b)\n"
                "  nn.output('o', f(b.x)) return line(b.x):square() end), {x = x, y = y}, {steps = "
                "1}) end\n"
                "local new = dist.normal(0, 1):over{row = 600}:over{feature = 3}:sample()\n"
                "local function turn(v) return stack('k', {1, 2}) * v:at{feature = 1} end\n"
                "assert(far(fit(turn):predict{x = new}.o, turn(new)) < 1e-6)\n"
                "local sums = fit(function(v) return v:sum('batch') end):predict{x = new}.o\n"
                "assert(far(sums, new:sum('row')) < 1e-3)");
}

static void a_new_function_is_applied_with_the_runs_weights(void **state)
{
    assert_runs(
        state, "run = train(net, {x = x, y = y}, {steps = 2})\n"
               "local a, b = run:apply(function(b) return line(b.z), line(2 * b.z) end, {z = x},\n"
               "                       {examples = 'row'})\n"
               "assert(far(a, by_hand(run, x)) < 1e-5 and far(b, by_hand(run, 2 * x)) < 1e-5)\n"
               "local function draw(seed) return run:apply(function()\n"
               "  return {y = line(nn.normal{feature = 3, n = 4})} end, nil, {seed = seed}).y end\n"
               "assert(far(draw(1), draw(1)) == 0 and far(draw(1), draw(2)) > 0)");
    assert_refuses(state, "run:apply(function(b) return nn.dense('lime', b.x, {to = 1}) end, x)",
                   "did you mean 'line/weight'");
    assert_refuses(state, "run:apply(function(b) return nn.dense('line', b.x, {to = 2}) end, x)",
                   "was trained as [feature=3, o=1]");
    assert_refuses(state, "run:apply(function() end)", "gives nothing");
}

static void a_network_starts_from_the_weights_that_it_shares_with_a_run(void **state)
{
    assert_runs(state,
                "first = train(net, {x = x, y = y}, {steps = 5})\n"
                "local more = nn.model(function(b)\n"
                "  nn.freeze('line')\n"
                "  return nn.squared_error(nn.parameter('gain', 1) * line(b.x), b.y)\n"
                "end)\n"
                "local run = train(more, {x = x, y = y}, {steps = 3, init = first, seed = 5})\n"
                "assert(far(run:weights()['line/weight'], first:weights()['line/weight']) == 0)\n"
                "assert(run:weights().gain:item() ~= 1)");
    weft_ok("delete", "1", "--yes");
    assert_contains(weft_ok("rerun", "last").out, "identical");
    assert_refuses(state, "train(net, {x = x, y = y}, {init = {other = 1}})", "none has the name");
    assert_refuses(state, "train(net, {x = x, y = y}, {init = {['line/weight'] = 1}})",
                   "'line/weight' is [feature=3, o=1] here");
}

static void text_comes_as_windows_of_bytes_or_subwords(void **state)
{
    assert_runs(
        state,
        "text = data.string(('warp and weft '):rep(200))\n"
        "local function fit(size, options) return train(nn.model(function(b)\n"
        "  local next = b.tokens:shift('length', -1, 0) - b.targets\n"
        "  nn.log('gap', next:slice{length = {1, 7}}:abs())\n"
        "  nn.output('ids', b.tokens)\n"
        "  return nn.cross_entropy(nn.embedding('e', b.tokens, {to = {v = size}}), b.targets)\n"
        "end), text, options) end\n"
        "bytes = fit(256, {steps = 2, length = 8})\n"
        "words = fit(262, {steps = 2, length = 8, vocabulary = 'subwords', vocab_size = 262})\n"
        "assert(bytes:metric('gap').max == 0 and words:metric('eval/gap').max == 0)\n"
        "assert(words:predict(text).ids:max():item() > 257)");
    assert_gives(state, "bytes:predict(data.string('abcdefghij')).ids",
                 "[[97,98,99,100,101,102,103,104]]");
    assert_gives(state, "bytes:apply(function(b) return b.targets end, data.string('abc'))",
                 "[[98,99]]");
    assert_refuses(state, "bytes:decode('a')", "run:apply");
    assert_refuses(state, "bytes:fork{hparams = 'length=9', steps = 3}",
                   "traced with another length");
}

static void images_come_at_their_own_size_or_a_given_one(void **state)
{
    assert_runs(
        state,
        "local labels = {}\n"
        "for i = 1, 20 do labels[i] = i <= 10 and 'dark' or 'light' end\n"
        "local shades = 40 + 160 * positions{n = 20}:gt(10)\n"
        "pictures = data.images(shades + fill(0, {height = 8, width = 4}), {labels = labels})\n"
        "shade = nn.model(function(b)\n"
        "  nn.output('image', b.image)\n"
        "  local mean = b.image:mean('height', 'width') / 100 - 1.2\n"
        "  local l = nn.dense('l', mean, {to = b.label:levels()})\n"
        "  return nn.cross_entropy(nn.output('logits', l), b.label)\n"
        "end)\n"
        "local own = train(shade, pictures, {steps = 1}):predict(pictures).image\n"
        "assert(own:size('batch') == 20 and own:size('height') == 8)\n"
        "local run = train(shade, pictures, {steps = 30, image_height = 4, lr = 0.2})\n"
        "assert(run:predict(pictures).image:size('width') == 2)\n"
        "local held = run:apply(function(b) return b.image:mean('height', 'width', 'channel') - "
        "160 * b.label end,\n"
        "                       nil, {split = 'val'})\n"
        "assert(held:size('batch') == 2 and far(held, 40) == 0)\n"
        "video.write(video.clip(fill(220, {time = 1, height = 16, width = 16, channel = 3})\n"
        "  :uint8()), 'light.png')");
    assert_contains(weft_ok("predict", "last", "--from", "light.png").out, "  light  ");
}

static void sweeps_plans_profiles_and_background_runs_take_a_network(void **state)
{
    assert_runs(
        state,
        "local data = {x = x, y = y}\n"
        "local function try(model, init) return sweep(model, data, {name = 's', init = init,\n"
        "  steps = 2, batch_size = "
        "4,\n"
        "  over = {precision = {'float32', 'float64'}}}) end\n"
        "local runs = try(net)\n"
        "assert(runs[2]:weights()['line/bias']:dtype() == 'float64')\n"
        "assert(try(net, runs[1])[2].id ~= runs[2].id and try(net)[2].id == runs[2].id)\n"
        "assert(try(nn.model(function(b) return line(b.x):square() end))[2].id ~= runs[2].id)\n"
        "assert(plan(net, {data = data, mesh = 'data:2', quiet = true}).mesh)\n"
        "assert(profile(net, {data = data, steps = 1, quiet = true}).ops[1])\n"
        "assert(profile(runs[1], {steps = 1, quiet = true}).ops[1])\n"
        "local run = train(net, data, {steps = 2, batch_size = 4, background = true})\n"
        "run:wait()\n"
        "assert(run:metric('loss').last == runs[1]:metric('loss').last)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        line_test(a_line_is_learned_from_tensors_in_any_order_of_dimensions),
        line_test(a_tenth_is_held_out_unless_eval_says_otherwise),
        line_test(tiny_sets_and_no_data_at_all_can_be_trained_on),
        line_test(bad_data_and_options_are_refused_by_name),
        line_test(a_wide_table_keeps_its_levels_from_training_to_prediction),
        line_test(predictions_cover_any_number_of_examples_and_need_only_their_fields),
        line_test(outputs_are_joined_along_the_batch_wherever_it_is_or_see_all_of_it),
        line_test(a_new_function_is_applied_with_the_runs_weights),
        line_test(a_network_starts_from_the_weights_that_it_shares_with_a_run),
        line_test(text_comes_as_windows_of_bytes_or_subwords),
        line_test(images_come_at_their_own_size_or_a_given_one),
        line_test(sweeps_plans_profiles_and_background_runs_take_a_network),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
