/* The prompt, typed at through a terminal. */
#include <signal.h>
#include <unistd.h>

#include "tests/support/terminal.h"

#define CTRL_C "\003"
#define CTRL_D "\004"
#define UP "\033[A"
#define DOWN "\033[B"
#define CTRL_R "\022"
#define ALT_ENTER "\033\r"
#define LEFT "\033[D"
#define PASTED(text) "\033[200~" text "\033[201~"

static void leave(terminal *t)
{
    terminal_type(t, CTRL_D);
    assert_int_equal(terminal_close(t), 0);
}

static void type_unfinished(terminal *t, const char *line)
{
    terminal_type(t, line);
    terminal_type(t, "\r");
    terminal_expect(t, " ...> ");
}

static void expressions_print_and_statements_do_not(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    assert_false(terminal_is_plain(t));
    assert_string_equal(terminal_enter(t, "local x = tensor({1, 2}, 'i')"), "");
    assert_string_equal(terminal_enter(t, "x * 2"), "tensor [i=2] float64\n  2  4\n");
    assert_string_equal(terminal_enter(t, ""), "");
    assert_contains(terminal_enter(t, "cfg = config('moe_tiny')"), " parameters\n");
    assert_string_equal(terminal_enter(t, "cfg.num_experts = 4"), "");
    terminal_type(t, "exit\r");
    assert_int_equal(terminal_close(t), 0);
    assert_false(scratch_exists("weft.db"));
}

static void a_line_can_be_edited(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    assert_string_equal(terminal_enter(t, "'aéb'" LEFT LEFT "\177ü"), "aüb\n");
    leave(t);
}

static void an_entry_of_several_lines_comes_back_whole_after_a_restart(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    type_unfinished(t, "for i = 1, 2 do");
    type_unfinished(t, "\tprint(i * 11)");
    assert_string_equal(terminal_enter(t, "end"), "11\n22\n");
    leave(t);
    t = terminal_open();
    assert_string_equal(terminal_enter(t, UP), "11\n22\n");
    leave(t);
}

static void a_pasted_block_runs_up_to_its_first_error(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    assert_string_equal(terminal_enter(t, PASTED("local s = ('a')\r\t:rep(2)\r:runs\rs")),
                        "no runs yet\naa\n");
    assert_string_equal(terminal_enter(t, PASTED("error('no')\rs = 1")),
                        "error: no\nthe lines after that were not run\n");
    assert_string_equal(terminal_enter(t, "s"), "aa\n");
    leave(t);
}

static void errors_quote_their_line_and_lose_nothing(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    terminal_enter(t, "function half(x) return x / 2 end");
    assert_string_equal(
        terminal_enter(t, "half()"),
        "error: prompt:1: attempt to perform arithmetic on a nil value (local 'x')\n"
        "  1 | function half(x) return x / 2 end\n");
    assert_string_equal(terminal_enter(t, "1 +* 2"), "error: unexpected symbol near '*'\n");
    assert_contains(terminal_enter(t, ":rnus"), "did you mean 'runs'?");
    assert_contains(terminal_enter(t, ":train moe_tiny --data absent.txt"), "absent.txt");
    assert_contains(terminal_enter(t, ":prompt"), "works from the shell");
    assert_string_equal(terminal_enter(t, "half(5)"), "2.5\n");
    leave(t);
}

static void a_script_that_is_run_shares_the_globals(void **state)
{
    (void)state;
    scratch_write("more.lua", "n = n + arg[1]");
    terminal *t = terminal_open();
    terminal_enter(t, "n = 1");
    terminal_enter(t, ":run more.lua 2");
    assert_string_equal(terminal_enter(t, "n"), "3\n");
    leave(t);
}

static void ctrl_c_drops_what_was_typed(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    type_unfinished(t, "if true then");
    terminal_type(t, "half a line");
    terminal_expect(t, "half a line");
    for (int i = 0; i < 3; i++) {
        terminal_type(t, CTRL_C);
        terminal_expect(t, "weft> ");
    }
    assert_string_equal(terminal_enter(t, "6 * 7"), "42\n");
    leave(t);
}

static void ctrl_c_stops_any_loop(void **state)
{
    (void)state;
    const char *const loops[] = {
        "spin()\r",
        "while true do pcall(spin) end\r",
        "coroutine.wrap(function() while true do pcall(spin) end end)()\r",
        "while true do coroutine.resume(coroutine.create(spin)) end\r",
        "scan('t', 0, tensor({1}, 't'), spin)\r",
    };
    terminal *t = terminal_open();
    terminal_enter(t, "function spin() print(6 * 7) while true do end end");
    for (int i = 0; i < WF_COUNT(loops); i++) {
        terminal_type(t, loops[i]);
        terminal_expect(t, "42\n");
        terminal_type(t, CTRL_C);
        assert_contains(terminal_expect(t, "weft> "), "interrupted\n");
    }
    assert_string_equal(terminal_enter(t, "coroutine.wrap(function() return 5 end)()"), "5\n");
    leave(t);
}

static void ctrl_c_leaves_a_run_that_can_be_resumed(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    terminal_enter(t, "cfg = config('moe_tiny', 'hidden_size=16,batch_size=2,eval_examples=2')");
    terminal_type(t, "train(cfg, data.string(('warp '):rep(300)), {steps = 1e7})\r");
    terminal_expect(t, "loss");
    terminal_type(t, CTRL_C);
    assert_contains(terminal_expect(t, "weft> "), "go on with: :resume 1");
    assert_string_equal(terminal_enter(t, "runs(1).status"), "interrupted\n");
    assert_contains(terminal_enter(t, "runs(1):resume{steps = runs(1).step + 1}"), "done at step");
    leave(t);
}

static void a_signal_that_ends_the_prompt_restores_the_terminal(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    terminal_type(t, "typing");
    terminal_expect(t, "typing");
    kill(t->running.pid, SIGTERM);
    assert_int_equal(terminal_close(t), -SIGTERM);
}

#define TRAIN_FOREVER(options)                                                  \
    "train(config('moe_tiny', "                                                 \
    "'hidden_size=16,batch_size=2,eval_examples=2,checkpoint_every=1000000'), " \
    "data.string(('warp '):rep(300)), {steps = 1e7" options "})"
#define STUCK "print(6 * 7) x = ('a'):rep(60):find(('a*'):rep(20) .. 'b')\r"

static terminal *open_with_background_run(void)
{
    terminal *t = terminal_open();
    terminal_enter(t, "r = " TRAIN_FOREVER(", background = true"));
    terminal_enter(t, "repeat until r.step > 0");
    return t;
}

static void assert_checkpointed(void)
{
    const char *query =
        "select 'fresh' || count(*) from runs join checkpoints c on c.run = runs.id "
        "where status = 'interrupted' and c.step > 0";
    assert_contains(weft_ok("sql", query).out, "fresh1");
}

static void a_closed_terminal_leaves_a_checkpoint(void **state)
{
    (void)state;
    terminal *t = open_with_background_run();
    close(t->device);
    close(t->keyboard);
    assert_status(program_wait(t->running), -SIGHUP);
    assert_checkpointed();
}

static void sigterm_checkpoints_a_run_in_the_foreground(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    terminal_type(t, TRAIN_FOREVER("") "\r");
    terminal_expect(t, "loss");
    kill(t->running.pid, SIGTERM);
    assert_int_equal(terminal_close(t), -SIGTERM);
    assert_checkpointed();
}

static void sigterm_ends_a_call_that_cannot_be_interrupted(void **state)
{
    (void)state;
    terminal *t = open_with_background_run();
    terminal_type(t, STUCK);
    terminal_expect(t, "42\n");
    usleep(300 * 1000);
    kill(t->running.pid, SIGTERM);
    assert_int_equal(terminal_close(t), -SIGTERM);
    assert_checkpointed();
}

static void an_ignored_hangup_stays_ignored(void **state)
{
    (void)state;
    signal(SIGHUP, SIG_IGN);
    terminal *t = terminal_open();
    signal(SIGHUP, SIG_DFL);
    kill(t->running.pid, SIGHUP);
    assert_string_equal(terminal_enter(t, "6 * 7"), "42\n");
    leave(t);
}

static void ctrl_c_warns_and_then_leaves_a_call_that_cannot_be_interrupted(void **state)
{
    (void)state;
    terminal *t = open_with_background_run();
    terminal_type(t, STUCK);
    terminal_expect(t, "42\n");
    usleep(500 * 1000);
    terminal_type(t, CTRL_C);
    terminal_expect(t, "^C");
    sleep(2);
    terminal_type(t, CTRL_C);
    terminal_expect(t, "has not stopped");
    usleep(200 * 1000);
    terminal_type(t, CTRL_C);
    assert_int_equal(terminal_close(t), 130);
    assert_checkpointed();
}

static void a_saved_session_runs_its_commands_and_shows_its_tables(void **state)
{
    (void)state;
    scratch_write("a b.lua", "n = tonumber(arg[1])");
    terminal *t = terminal_open();
    terminal_enter(t, ":run \"a b.lua\" 5");
    const char *shown = terminal_enter(t, "{n, {k = 2}}");
    terminal_enter(t, ":save again.lua");
    leave(t);
    assert_contains(shown, "5");
    assert_string_equal(weft_ok("run", "again.lua").out, shown);
    assert_contains(weft("-e", "weft.command('prompt')").err, "from the shell");
}

static void tab_completes_and_lists(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    terminal_enter(t, "local rain = tensor({{1, 2}}, 'town', 'day')");
    assert_string_equal(terminal_enter(t, "rai\t:siz\t('d\t')"), "2\n");
    assert_string_equal(terminal_enter(t, "(rain:size('t'))" LEFT LEFT LEFT "\t"), "1\n");
    terminal_type(t, "rain:sof\t\t");
    terminal_expect(t, "\nsoftmax");
    terminal_expect(t, "weft> rain:soft");
    assert_contains(terminal_enter(t, "m\t('day')"), "0.731059");
    leave(t);
}

static void history_is_searched_by_its_start_and_by_any_part(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    terminal_enter(t, "100 + 23");
    terminal_enter(t, "100 + 45");
    terminal_enter(t, "'other'");
    leave(t);
    t = terminal_open();
    assert_string_equal(terminal_enter(t, "100" UP UP DOWN), "145\n");
    assert_string_equal(terminal_enter(t, CTRL_R "+ 2"), "123\n");
    assert_string_equal(terminal_enter(t, "1 +" ALT_ENTER "20" UP "\001"
                                          "30"),
                        "321\n");
    leave(t);
}

static void a_pasted_transcript_gives_what_was_typed(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    assert_string_equal(terminal_enter(t, PASTED("weft> 2 *\r ...> 4\r8\rweft> _ + 1\r9")),
                        "8\n9\n");
    leave(t);
}

static void mistakes_get_advice(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    terminal_enter(t, "local total = 1");
    assert_contains(terminal_enter(t, "totl + 1"), "did you mean 'total'?");
    assert_contains(terminal_enter(t, "normal(0, 1)"), "did you mean 'dist.normal'?");
    assert_contains(terminal_enter(t, "dense(1)"), "did you mean 'nn.dense'?");
    assert_contains(terminal_enter(t, "math.sqr(2)"), "did you mean 'sqrt'?");
    assert_contains(terminal_enter(t, "total != 2"), "~=");
    assert_contains(terminal_enter(t, "weft show last"), "as in :show last");
    leave(t);
}

static void edit_runs_what_the_editor_leaves(void **state)
{
    (void)state;
    terminal *t = terminal_open_with(200, "EDITOR=sed -i s/20/30/");
    terminal_enter(t, "local function f() return 20 end");
    terminal_enter(t, "f() + 20");
    assert_string_equal(terminal_enter(t, ":edit"), "f() + 30\n50\n");
    terminal_enter(t, ":edit f");
    assert_string_equal(terminal_enter(t, "f()"), "30\n");
    scratch_write("edited.lua", "print(20)");
    assert_string_equal(terminal_enter(t, ":edit edited.lua"), "30\n");
    leave(t);
    t = terminal_open_with(200, "EDITOR=false");
    assert_contains(terminal_enter(t, ":edit edited.lua"), "nothing was run");
    leave(t);
}

static void a_saved_session_leaves_out_what_failed(void **state)
{
    (void)state;
    scratch_write("taken.lua", "mine");
    terminal *t = terminal_open();
    const char *const lines[] = {"local n = 2", "n = n +* 1",  "error('no')", "n * 3 -- six",
                                 ":who",        ":time _ + 1", "print('end')"};
    for (int i = 0; i < WF_COUNT(lines); i++)
        terminal_enter(t, lines[i]);
    assert_contains(terminal_enter(t, ":save taken.lua"), "--force");
    terminal_enter(t, ":save kept.lua");
    assert_contains(terminal_enter(t, ":save kept.lua"), "wrote");
    leave(t);
    assert_string_equal(scratch_read("taken.lua"), "mine");
    assert_string_equal(weft_ok("run", "kept.lua").out, "6\n7\nend\n");
}

static void the_tour_offers_its_code_and_goes_on_at_an_empty_line(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    assert_contains(terminal_enter(t, ":tour"), "Tensors");
    assert_contains(terminal_enter(t, ""), "tensor [town=2, day=4]");
    assert_contains(terminal_enter(t, ""), "Finding your way");
    assert_contains(terminal_enter(t, ""), "x:sum(");
    terminal_enter(t, ":tour 0");
    assert_string_equal(terminal_enter(t, ""), "");
    leave(t);
}

static void colour_is_only_for_a_terminal_that_wants_it(void **state)
{
    (void)state;
    terminal *t = terminal_open_with(80, "NO_COLOR=");
    terminal_type(t, "error('x')\r");
    terminal_expect(t, "\033[1;31merror:\033[0m x\n");
    terminal_expect(t, "\033[1;36mweft> ");
    leave(t);
    t = terminal_open();
    assert_null(strchr(terminal_enter(t, "?dot"), '\033'));
    leave(t);
}

static void a_narrow_ascii_terminal_gets_short_ascii_lines(void **state)
{
    (void)state;
    terminal *t = terminal_open_with(44, "LC_ALL=C");
    terminal_enter(t, "x = {} for i = 1, 99 do x[i] = i / 7 end");
    terminal_enter(t,
                   "r = train(config('moe_tiny', 'hidden_size=16,batch_size=2,eval_examples=2'), "
                   "data.string(('warp '):rep(300)), {steps = 9})");
    const char *const entries[] = {"tensor(x, 'i')", "x",     "?keys", "?dist",
                                   ":who",           ":help", ":runs", ":sql select * from runs"};
    for (int i = 0; i < WF_COUNT(entries); i++) {
        for (const char *line = terminal_enter(t, entries[i]); *line;
             line = strchr(line, '\n') + 1) {
            if (strcspn(line, "\n") > 44)
                test_fail("%s gives: %s", entries[i], line);
        }
    }
    const char *run = terminal_enter(t, "r");
    assert_contains(run, "\n  loss ");
    assert_non_null(strchr(run, '#'));
    assert_null(strstr(run, "█"));
    leave(t);
}

static void a_warning_of_infer_is_not_repeated_by_its_summary(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    assert_contains(terminal_enter(t, "r = infer(joint.named{w = dist.normal(0, 1)}, {draws = 9})"),
                    "warning: ");
    assert_null(strstr(terminal_enter(t, "r:summary()"), "warning: "));
    assert_contains(terminal_enter(t, "r:summary()"), "warning: ");
    leave(t);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(expressions_print_and_statements_do_not, remove_store),
        cmocka_unit_test_setup(a_line_can_be_edited, remove_store),
        cmocka_unit_test_setup(an_entry_of_several_lines_comes_back_whole_after_a_restart,
                               remove_store),
        cmocka_unit_test_setup(a_pasted_block_runs_up_to_its_first_error, remove_store),
        cmocka_unit_test_setup(errors_quote_their_line_and_lose_nothing, remove_store),
        cmocka_unit_test_setup(a_script_that_is_run_shares_the_globals, remove_store),
        cmocka_unit_test_setup(ctrl_c_drops_what_was_typed, remove_store),
        cmocka_unit_test_setup(ctrl_c_stops_any_loop, remove_store),
        cmocka_unit_test_setup(ctrl_c_leaves_a_run_that_can_be_resumed, remove_store),
        cmocka_unit_test_setup(a_signal_that_ends_the_prompt_restores_the_terminal, remove_store),
        cmocka_unit_test_setup(a_closed_terminal_leaves_a_checkpoint, remove_store),
        cmocka_unit_test_setup(sigterm_checkpoints_a_run_in_the_foreground, remove_store),
        cmocka_unit_test_setup(sigterm_ends_a_call_that_cannot_be_interrupted, remove_store),
        cmocka_unit_test_setup(an_ignored_hangup_stays_ignored, remove_store),
        cmocka_unit_test_setup(ctrl_c_warns_and_then_leaves_a_call_that_cannot_be_interrupted,
                               remove_store),
        cmocka_unit_test_setup(a_saved_session_runs_its_commands_and_shows_its_tables,
                               remove_store),
        cmocka_unit_test_setup(tab_completes_and_lists, remove_store),
        cmocka_unit_test_setup(history_is_searched_by_its_start_and_by_any_part, remove_store),
        cmocka_unit_test_setup(a_pasted_transcript_gives_what_was_typed, remove_store),
        cmocka_unit_test_setup(mistakes_get_advice, remove_store),
        cmocka_unit_test_setup(edit_runs_what_the_editor_leaves, remove_store),
        cmocka_unit_test_setup(a_saved_session_leaves_out_what_failed, remove_store),
        cmocka_unit_test_setup(the_tour_offers_its_code_and_goes_on_at_an_empty_line, remove_store),
        cmocka_unit_test_setup(colour_is_only_for_a_terminal_that_wants_it, remove_store),
        cmocka_unit_test_setup(a_narrow_ascii_terminal_gets_short_ascii_lines, remove_store),
        cmocka_unit_test_setup(a_warning_of_infer_is_not_repeated_by_its_summary, remove_store),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
