/* What Tab offers, and help on everything that it offers after a question mark. */
#include "tests/support/lua.h"
#include "tests/support/program.h"
#include "ui/commands/topics.h"
#include "ui/lua/internal.h"
#include "ui/repl/complete.h"

typedef struct {
    const char *typed;
    const char *choice; /* the only one; "" for none */
} example;

static void check(lua_State *L, const example *examples, int count)
{
    wf_lua_session(L)->at_prompt = true;
    for (const example *e = examples; e < examples + count; e++) {
        wf_completion c = {0};
        wf_complete(wf_lua_session(L), e->typed, &c);
        if (e->choice[0] && c.choices.length == 0)
            test_fail("nothing completes: %s", e->typed);
        for (char *rest = c.choices.bytes; rest && *rest;) {
            const char *choice = strsep(&rest, "\n");
            if (!wf_same(choice, e->choice))
                test_fail("'%s' completes: %s", choice, e->typed);
        }
        wf_text_clear(&c.choices);
        assert_int_equal(lua_gettop(L), 0);
    }
}

static void lua_is_completed_by_its_place(void **state)
{
    scratch_write("plays.csv", "height,width\n1,2\n");
    assert_runs(state, "rain = tensor({{1}}, 'town', 'day') cfg = config('moe_tiny')\n"
                       "deep = {inner = {x = rain}} t = data.table('plays.csv', {rows = 'r'})\n"
                       "m = joint.named{width = dist.normal(0, 1)} s = 'a'\n"
                       "grid = mesh('data:2;model:2') parts = grid:split(rain)");
    const example examples[] = {
        {"1 + rai", "rain"},
        {"for index = 1, 2 do\nprint(inde", "index"},
        {"dist.half_c", "half_cauchy"},
        {"deep.inner.x:cums", "cumsum"},
        {"rain:exp():cums", "cumsum"},
        {"s:upp", "upper"},
        {"t.hei", "height"},
        {"cfg.num_exp", "num_experts"},
        {"rain:sum('town', 'd", "day"},
        {"dot(rain, f(1, 2), \"to", "town"},
        {"rain:at{to", "town = "},
        {"grid:index('mo", "model"},
        {"parts:all_to_all('da", "data"},
        {"parts:all_to_all('data', 'da", "day"},
        {"parts:shift('data', 1, {wr", "wrap = "},
        {"m:given{wi", "width = "},
        {"config('next_frame_ti", "next_frame_tiny"},
        {"config('moe_tiny', 'dropout=0,num_exp", "num_experts="},
        {"cfg:set{num_exp", "num_experts = "},
        {"cfg.optimizer = 'adamw", "adamw"},
        {"train(cfg, d, {steps = 1, lay", "layout = "},
        {"train(cfg, d, {steps = rai", "rain"},
        {"data.text('./play", "plays.csv"},
        {"?num_exp", "num_experts"},
        {"-- rai", ""},
    };
    check(*state, examples, WF_COUNT(examples));
}

static void commands_are_completed_by_their_parameters(void **state)
{
    scratch_write("cloth.txt", "");
    assert_runs(state, "train(config('moe_tiny', 'batch_size=2,eval_examples=2'),\n"
                       "      data.string(('warp '):rep(300)), {steps = 1, name = 'woven'})");
    const example examples[] = {
        {":trai", "train "},
        {":promp", ""},
        {":train next_frame_ti", "next_frame_tiny"},
        {":train moe_tiny --hp", "--hparams "},
        {":train --data clo", "cloth.txt"},
        {":train moe_tiny --steps 3 --hparams=dropout=0,num_exp", "num_experts="},
        {":train moe_tiny --strategy par", "parameter_server"},
        {":resume 1 --all-reduce-alg=hi", "hierarchical"},
        {"plan('moe_tiny', {all_r", "all_reduce = "},
        {"infer(m, {strategy = 'mu", "multi_worker_mirrored"},
        {":show wo", "woven"},
        {":profile wov", "woven"},
        {":profile moe_tiny --hparams num_exp", "num_experts="},
        {":help shardi", "sharding"},
        {":time tenso", "tensor"},
        {"runs('wo", "woven"},
        {"runs(1):metric('grad_", "grad_norm"},
    };
    check(*state, examples, WF_COUNT(examples));
}

static void completing_runs_none_of_the_users_code(void **state)
{
    assert_runs(state, "t = setmetatable({}, {__index = function() touched = true end})");
    const example examples[] = {{"t.a.b", ""}, {"t.a('zzz", ""}, {"t:a", ""}};
    check(*state, examples, WF_COUNT(examples));
    assert_gives(state, "touched == nil", "true");
}

/* Returns how many examples the help has. A command's are not Lua. */
static int run_examples(lua_State *L, const char *help)
{
    static const char lead[] = "Example:\n  cfg";
    int count = 0;
    for (const char *at = strstr(help, lead); at; at = strstr(at + 1, lead), count++) {
        const char *code = strchr(at, '\n');
        const char *end = strstr(code, "\n\n");
        check_runs(L, wf_format("%.*s", end ? (int)(end - code) : INT32_MAX, code).text, __FILE__,
                   __LINE__);
    }
    return count;
}

static void every_preset_and_setting_has_an_example_that_runs(void **state)
{
    wf_text names = {0};
    wf_help_list_topics(&names);
    lua_newtable(*state); /* of the names so far */
    int examples = 0;
    for (char *rest = names.bytes; rest && *rest; lua_settop(*state, 1)) {
        const char *name = strsep(&rest, "\n");
        if (lua_getfield(*state, 1, name) != LUA_TNIL)
            continue;
        lua_pushboolean(*state, true);
        lua_setfield(*state, 1, name);
        wf_text help = {0};
        wf_help_add_topic(&help, wf_lua_session(*state), name);
        assert_true(help.length > 0);
        examples += run_examples(*state, wf_text_string(&help));
        wf_text_clear(&help);
    }
    wf_text_clear(&names);
    assert_true(examples > 20);
}

static void help_finds_a_thing_by_any_of_its_names(void **state)
{
    (void)state;
    assert_contains(weft_ok("-e", "help('gamma')").out, "dist.gamma(");
    assert_contains(weft_ok("-e", "help('dist')").out, "dist.half_cauchy(");
    assert_contains(weft_ok("-e", "help(dist)").out, "dist.half_cauchy(");
    assert_contains(weft_ok("-e", "help(tensor(1))").out, "x:sum(");
    assert_contains(weft_ok("-e", "c = config('moe_tiny') help('c.dropout')").out, "a setting");
    assert_contains(weft_ok("help", "run:metric").out, "Example:");
    assert_contains(weft_ok("help", "NUTS").out, "infer(");
    assert_contains(weft_ok("help", "string.format").out, "Lua's own");
}

static void what_plugins_add_is_completed(void **state)
{
    const example examples[] = {
        {"environment('tict", "tictactoe"},
        {"train(cfg, 'moving_", "moving_shapes"},
        {":train moe_tiny --data bri", "bricks"},
        {":decode 1 --hooks bleu,dis", "distinct"},
        {":runs --plu", "--plugin "},
        {"?moving_", "moving_shapes"},
    };
    check(*state, examples, WF_COUNT(examples));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(lua_is_completed_by_its_place),
        lua_test(what_plugins_add_is_completed),
        lua_test(commands_are_completed_by_their_parameters),
        lua_test(completing_runs_none_of_the_users_code),
        lua_test(every_preset_and_setting_has_an_example_that_runs),
        cmocka_unit_test(help_finds_a_thing_by_any_of_its_names),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
