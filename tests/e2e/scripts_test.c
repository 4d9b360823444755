/* weft run, weft -e, a script from a pipe, and the examples. */
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "tests/support/program.h"

static program_result piped(const char *input)
{
    return program_run(&(program_options){.input = input}, (const char *const[]){NULL});
}

static void code_prints_its_value_only_if_it_is_an_expression(void **state)
{
    (void)state;
    assert_string_equal(weft_ok("-e", "tensor({1, 2}, 'i'):sum(), 'two'").out, "3\ttwo\n");
    assert_string_equal(weft_ok("-e", "x = 1").out, "");
    assert_string_equal(weft_ok("-e", "print(1)").out, "1\n");
    assert_string_equal(weft_ok("-e", "io.write('a')").out, "a");
    assert_string_equal(weft_ok("-e", "-- only a comment").out, "");
    assert_false(scratch_exists("weft.db"));
}

static void a_script_gets_its_arguments(void **state)
{
    (void)state;
    scratch_write("echo.lua", "print(arg[0], #arg, ...)");
    assert_string_equal(weft_ok("run", "echo.lua", "a b", "--fast", "--help").out,
                        "echo.lua\t3\ta b\t--fast\t--help\n");
}

static void a_script_may_be_saved_in_any_usual_way(void **state)
{
    (void)state;
    scratch_write("saved é.lua", "\xef\xbb\xbf#!/usr/bin/env weft\r\nprint(1)\r\nerror('third')");
    const program_result result = assert_status(weft("run", "saved é.lua"), 1);
    assert_string_equal(result.out, "1\n");
    assert_string_equal(result.err, "weft: saved é.lua:3: third\n");
}

static void a_script_that_cannot_be_read_is_named(void **state)
{
    (void)state;
    assert_contains(assert_status(weft("run", "absent.lua"), 1).err, "'absent.lua': No such file");
    assert_contains(assert_status(weft("run", "."), 1).err, "Is a directory");
    assert_contains(assert_status(weft("run"), 2).err, "FILE");
}

static void a_piped_script_prints_no_call_and_stops_at_an_error(void **state)
{
    (void)state;
    const program_result result =
        assert_status(piped("local x = 2\nmath.abs(x)\nprint(x)\nerror('no')\nprint(3)\n"), 1);
    assert_string_equal(result.out, "2\n");
    assert_string_equal(result.err, "weft: stdin:4: no\n");
    assert_string_equal(assert_status(piped(""), 0).out, "");
}

static void a_pipe_takes_what_the_prompt_takes(void **state)
{
    (void)state;
    assert_string_equal(assert_status(piped("local x = {\n  4,\n}\nx[1] + 1\nexit\n6"), 0).out,
                        "5\n");
    assert_contains(assert_status(piped("x = ('a')\n:sql 'select 6 * 7'"), 0).out, "42");
    assert_string_equal(assert_status(piped("x = ('a')\n  :rep(2)\nx"), 0).out, "aa\n");
}

static void a_piped_mistake_of_syntax_runs_nothing(void **state)
{
    (void)state;
    const program_result result = assert_status(piped("print(1)\nx = = 2\n"), 1);
    assert_string_equal(result.out, "");
    assert_contains(result.err, "stdin:2: unexpected symbol near '='");
}

static void an_interrupted_script_ends_with_130(void **state)
{
    (void)state;
    const program running = program_start(
        NULL, WORDS("-e", "io.open('looping', 'w'):close() while true do pcall(error) end"));
    while (!scratch_exists("looping"))
        usleep(1000);
    kill(running.pid, SIGINT);
    assert_string_equal(assert_status(program_wait(running), 130).err, "weft: interrupted\n");
}

static void a_run_keeps_the_script_that_made_it(void **state)
{
    (void)state;
    scratch_write("cloth.lua", "-- a line to find again\n"
                               "train(config('moe_tiny', 'batch_size=2,eval_examples=2'),\n"
                               "      data.string(('warp '):rep(300)), {steps = 1})");
    assert_string_equal(weft_ok("run", "cloth.lua").out, "");
    assert_contains(weft_ok("show", "last").out, "-- a line to find again");
}

static void the_example_of_tensors_runs(void **state)
{
    (void)state;
    assert_contains(weft_ok("run", source_path("assets/examples/tensors.lua").text).out,
                    "tensor [day=4, town=2]");
}

static void the_example_of_devices_matches_one_device(void **state)
{
    (void)state;
    const char *out = weft_ok("run", source_path("assets/examples/devices.lua").text).out;
    assert_contains(out, "model-parallel y matches one device");
    assert_contains(out, "The all-reduce along data sent 384 B in all.");
}

/* Runs a command that the demonstration printed, up to the end of its line. */
static void follow_advice(const char *line)
{
    const wf_phrase command = wf_format(":%.*s", (int)strcspn(line, "\n"), line);
    assert_status(piped(command.text), 0);
}

static void the_demonstration_leaves_a_video_and_advice_that_works(void **state)
{
    (void)state;
    const char *out = weft_ok("demo", "--steps", "8").out;
    assert_contains(out, "theta[8]");
    assert_string_equal(weft_ok("-e", "#runs(), video.read('weft-demo.mp4'):size('time') > 1").out,
                        "3\ttrue\n");
    int followed = 0;
    for (const char *at = strstr(out, "\n  weft "); at; at = strstr(at, "\n  weft ")) {
        at += strlen("\n  weft ");
        if (strncmp(at, "train", strlen("train")) != 0) { /* That one needs the user's file. */
            follow_advice(at);
            followed++;
        }
    }
    assert_true(followed >= 3);
}

static const char *gives(const char *input)
{
    return assert_status(piped(input), 0).out;
}

static void locals_outlive_their_entry_as_in_a_file(void **state)
{
    (void)state;
    const char *const scripts[] = {
        "local q = 1; local r = 2\nlocal a <const>, s = 3, 'local z'\nprint(q, r, a, s, z, _G.q)",
        "local n = 0\nfunction up() n = n + 1 return n end\nup()\nprint(n)\nn = 9\nprint(up())",
        "local n = 1\nlocal function f() return n end\nlocal n = n + 1\nprint(f(), n)",
        "local k <const> = 5 -- folded\ndo local hidden = 1 end\nlocal u\nu = k\nprint(u, hidden)",
        "local f <close> = io.tmpfile()\nprint(io.type(f))",
        ("local x = 1\n  + 2\n- 1\nlocal s = 'a'\n\n.. [[\n:runs\n]]\ns = (s)\n:upper()\nprint(x, "
         "s)"),
        "print(1)\nif true then return end\nprint(2)",
        "#!/usr/bin/env weft\nlocal t = {}\ntable.insert(t, 1) assert(t)\nassert(t)\nprint(#t)",
    };
    for (int i = 0; i < WF_COUNT(scripts); i++) {
        scratch_write("same.lua", scripts[i]);
        const char *wanted = weft_ok("run", "same.lua").out;
        assert_string_equal(gives(scripts[i]), wanted);
        if (scripts[i][0] != '#')
            assert_string_equal(gives(wf_format(":tour 0 --help\n%s", scripts[i]).text) +
                                    strlen(gives(":tour 0 --help")),
                                wanted);
    }
    assert_contains(assert_status(piped("local a <const> = 3\na = 4"), 1).err,
                    "stdin:2: attempt to assign to const variable 'a'");
}

static void the_prompts_commands_work_in_a_pipe(void **state)
{
    (void)state;
    assert_string_equal(gives("6 * 7\nnil\n_ + 1"), "42\nnil\n43\n");
    assert_string_equal(gives("local s = 'a'\nfunction f(x, ...) end\n:who"),
                        "f  function(x, ...) at stdin:2\ns  \"a\"\n");
    assert_string_equal(gives(":time for i = 1, 2 do\n  print(\"'\")\nend"), "'\n'\n");
    assert_string_equal(gives(":sql select 'a  b' as \"c\", 2 * 3 as d"), "c\td\na  b\t6\n");
    assert_contains(gives(":sql select ' --json' as x --json"), "{\"x\": \" --json\"}");
    assert_contains(assert_status(weft("who"), 2).err, "works at the prompt");
}

/* All of its code, with fewer steps. */
static void the_tour_runs(void **state)
{
    (void)state;
    wf_text code = {0};
    const char *tour = weft_ok("tour").out;
    for (const char *line = strstr(tour, "\n  "); line; line = strstr(line + 1, "\n  "))
        wf_text_add(&code, "%.*s\n", (int)strcspn(line + 3, "\n"), line + 3);
    for (char *at = code.bytes; at && (at = strstr(at, "steps = 300"));)
        memset(at + strlen("steps = 3"), ' ', strlen("00"));
    assert_contains(gives(wf_text_string(&code)), "next_frame_tiny");
    assert_true(scratch_exists("weft-tour.mp4"));
    wf_text_clear(&code);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(code_prints_its_value_only_if_it_is_an_expression, remove_store),
        cmocka_unit_test_setup(a_script_gets_its_arguments, remove_store),
        cmocka_unit_test_setup(a_script_may_be_saved_in_any_usual_way, remove_store),
        cmocka_unit_test_setup(a_script_that_cannot_be_read_is_named, remove_store),
        cmocka_unit_test_setup(a_piped_script_prints_no_call_and_stops_at_an_error, remove_store),
        cmocka_unit_test_setup(a_pipe_takes_what_the_prompt_takes, remove_store),
        cmocka_unit_test_setup(a_piped_mistake_of_syntax_runs_nothing, remove_store),
        cmocka_unit_test_setup(an_interrupted_script_ends_with_130, remove_store),
        cmocka_unit_test_setup(a_run_keeps_the_script_that_made_it, remove_store),
        cmocka_unit_test_setup(the_example_of_tensors_runs, remove_store),
        cmocka_unit_test_setup(the_example_of_devices_matches_one_device, remove_store),
        cmocka_unit_test_setup(the_demonstration_leaves_a_video_and_advice_that_works,
                               remove_store),
        cmocka_unit_test_setup(locals_outlive_their_entry_as_in_a_file, remove_store),
        cmocka_unit_test_setup(the_prompts_commands_work_in_a_pipe, remove_store),
        cmocka_unit_test_setup(the_tour_runs, remove_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
