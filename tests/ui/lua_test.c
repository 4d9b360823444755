/* The state, JSON, printing, and what holds for every row of the bindings. */
#include "tests/support/hub.h"
#include "tests/support/lua.h"
#include "tests/support/program.h"
#include "ui/lua/internal.h"

static void every_row_has_help_and_an_example_that_runs(void **state)
{
    const wf_lua_type *type = NULL;
    const wf_lua_function *row = NULL;
    int count = 0;
    use_tiny_hub();
    for (; (row = wf_lua_row_at(*state, count, &type)); count++) {
        require(row->signature && row->help && row->example);
        wf_error err = {0};
        const wf_lua_chunk example = {.name = row->name, .code = row->example, .echo = true};
        assert_ok(wf_lua_run_chunk(*state, &example, &err), err);
    }
    assert_true(count > 0);
}

/* Pushes the row's function as a script would reach it. */
static void push_function(lua_State *L, const wf_lua_function *row, const wf_lua_type *type)
{
    if (type) {
        wf_lua_new(L, type); /* An empty object serves to look a method up. */
        if (luaL_getmetafield(L, -1, row->name) == LUA_TNIL)
            lua_getfield(L, -1, row->name);
        lua_remove(L, -2);
    } else {
        require(luaL_dostring(L, wf_format("return %s", row->name).text) == LUA_OK);
    }
}

static void wrong_arguments_give_messages_and_never_a_crash(void **state)
{
    lua_State *L = *state;
    assert_runs(state, "local odd = {false, -1, 0.5, 0 / 0, math.maxinteger, '', 'i', '\\0', {},\n"
                       "  {i = 'x'}, {{}}, rawlen, tensor({1, 2}, 'i'), tensor({}, 'i'),\n"
                       "  config('moe_tiny'), json.null}\n"
                       "function try(f)\n"
                       "  local function check(ok, message)\n"
                       "    assert(ok or #message > 0)\n"
                       "  end\n"
                       "  for a = 0, #odd do for b = 0, #odd do\n"
                       "    check(pcall(f, odd[a], odd[b]))\n"
                       "    check(pcall(f, odd[a], odd[b], odd[(a + b) % #odd], odd[a]))\n"
                       "  end end\n"
                       "  check(pcall(f))\n"
                       "end");
    const wf_lua_type *type = NULL;
    const wf_lua_function *row = NULL;
    for (int i = 0; (row = wf_lua_row_at(L, i, &type)); i++) {
        push_function(L, row, type);
        assert_ptr_equal(wf_lua_row_of(L, -1), row);
        lua_setglobal(L, "tried");
        assert_runs(state, "try(tried)");
    }
}

static void an_error_names_each_line_that_led_to_it(void **state)
{
    assert_refuses(state,
                   "local function inner()\n  error('no')\nend\n"
                   "local function outer()\n  inner()\nend\nouter()",
                   "test:2: no\n  called from test:5\n  called from test:7");
    assert_refuses(state, "error({code = 7})", "test:1: {code = 7}");
    assert_refuses(state, "local function f() return 1 + f() end f()", "stack overflow");
    assert_gives(state, "1 + 1", "2");
}

static void unfinished_code_is_told_from_wrong_code(void **state)
{
    const char *const unfinished[] = {"if x then", "x = {1,", "1 +", "f(", "s = [[a", "--[[ a"};
    const char *const finished[] = {"", "x = 1", "1 + 1", "x", "1 +* 2", "end", "s = 'a", "-- a"};
    for (int i = 0; i < WF_COUNT(unfinished); i++)
        assert_true(wf_lua_is_unfinished(*state, unfinished[i]));
    for (int i = 0; i < WF_COUNT(finished); i++)
        assert_false(wf_lua_is_unfinished(*state, finished[i]));
}

static void compiled_chunks_are_never_loaded(void **state)
{
    assert_runs(state, "compiled = string.dump(function() end)\n"
                       "io.open('compiled.lua', 'wb'):write(compiled):close()");
    assert_refuses(state, "assert(load(compiled, 'chunk', 'b'))", "binary chunk");
    assert_refuses(state, "assert(loadfile('compiled.lua'))", "binary chunk");
    assert_refuses(state, "dofile('compiled.lua')", "binary files");
    assert_refuses(state, "require 'compiled'", "binary files");
    assert_gives(state, "{getmetatable(tensor(1)), debug.setmetatable == nil}",
                 "[\"tensor\",true]");
}

static void loaded_files_become_part_of_the_source(void **state)
{
    scratch_write("first.lua", "return 1, 2");
    scratch_write("second.lua", "return {name = ...}");
    assert_gives(state, "{dofile('first.lua')}", "[1,2]");
    assert_gives(state, "(require 'second')", "{\"name\":\"second\"}");
    assert_string_equal(wf_text_string(&wf_lua_session(*state)->typed),
                        "return 1, 2\nreturn {name = ...}\n");
}

static void json_keeps_values_exactly(void **state)
{
    assert_gives(state, "{b = {1, 0.1, 'é\\n'}, a = json.null, c = {}}",
                 "{\"a\":null,\"b\":[1,0.1,\"\\u00E9\\n\"],\"c\":[]}");
    assert_gives(state, "{0 / 0, 1 / 0, math.mininteger}",
                 "[\"nan\",\"inf\",-9223372036854775808]");
    assert_runs(state, "assert(json.decode(json.encode(0.1 + 0.2)) == 0.1 + 0.2)");
    scratch_write("marked.json", "\xef\xbb\xbf{\"y\": [1, null, 2.5]}\r\n");
    assert_shows(state, "json.read('marked.json')", "{y = {1, json.null, 2.5}}");
}

static void what_is_not_json_is_refused(void **state)
{
    scratch_write("cut.json", "{\"y\":\n [1, 2");
    assert_refuses(state, "json.read('cut.json')", "'cut.json' is not JSON: at line 2");
    assert_refuses(state, "json.read('absent.json')", "cannot read 'absent.json': No such file");
    assert_refuses(state, "json.encode{print}", "JSON cannot hold a function");
    assert_refuses(state, "json.encode{1, x = 2}", "a name as each key");
    assert_refuses(state, "local t = {} t.t = t json.encode(t)", "contains itself");
    assert_refuses(state, "json.encode(1, {indnet = 2})", "did you mean 'indent'?");
    assert_refuses(state, "json.raed('x')", "did you mean 'read'?");
}

static void tables_print_sorted_and_bounded(void **state)
{
    assert_shows(state, "{3, z = 'a\\27', ['a b'] = {x = true}, [9] = 0 / 0}",
                 "{3, [9] = nan, [\"a b\"] = {x = true}, z = \"a\\x1b\"}");
    assert_runs(state, "loop = {} loop.self = loop\n"
                       "long = {} for i = 1, 5000 do long[i] = i end");
    assert_shows(state, "loop", "{self = {...}}");
    assert_shows(state, "long",
                 "{\n  1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20,\n"
                 "  ... 4,979 more, 5000,\n}");
}

static void the_collector_hears_of_a_tensors_memory(void **state)
{
    assert_runs(state, "local live = {} for i = 1, 1e5 do live[i] = {} end\n"
                       "local list = {} for i = 1, 1e5 do list[i] = i end\n"
                       "local x, seen = tensor(list, 'i'), setmetatable({}, {__mode = 'k'})\n"
                       "for _ = 1, 300 do seen[x + 1] = true end\n"
                       "local left = 0 for _ in pairs(seen) do left = left + 1 end\n"
                       "assert(left < 60, left)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        lua_test(every_row_has_help_and_an_example_that_runs),
        lua_test(wrong_arguments_give_messages_and_never_a_crash),
        lua_test(an_error_names_each_line_that_led_to_it),
        lua_test(unfinished_code_is_told_from_wrong_code),
        lua_test(compiled_chunks_are_never_loaded),
        lua_test(loaded_files_become_part_of_the_source),
        lua_test(json_keeps_values_exactly),
        lua_test(what_is_not_json_is_refused),
        lua_test(tables_print_sorted_and_bounded),
        lua_test(the_collector_hears_of_a_tensors_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
