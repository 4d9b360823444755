/* What a dashboard holds, and `watch` with no display. */
#include "ui/dashboard/dashboard.h"

#include "tests/storage/fixture.h"
#include "tests/support/pictures.h"
#include "tests/support/terminal.h"

static void record_gauge(test_run *run, const char *name, int64_t step, double first, double second)
{
    wf_error err = {0};
    const wf_reading reading = {name, step, (double[]){first, second}, 2};
    assert_ok(run->recorder.reading(run->recorder.context, &reading, &err), err);
}

/* Losses, and at the last step a reading of each gauge and a sample. */
static void advance(test_run *run, int64_t first, int64_t last, const char *sample)
{
    wf_error err = {0};
    const double busy = (double)last / 100;
    record_gauge(run, "throughput/tokens", last, 1000 * (double)last, 0);
    record_gauge(run, "time/arithmetic", last, busy, busy);
    record_gauge(run, "time/waiting", last, 1 - busy, 1 - busy);
    record_gauge(run, "load/layer0", last, (double)last, (double)(100 - last));
    wf_tensor *text =
        wf_tensor_new(WF_UINT8, WF_SHAPE({"byte", (int64_t)strlen(sample)}), sample, &err);
    const wf_media media = {"sample", last, WF_MEDIA_TEXT, text};
    assert_ok(text && run->recorder.media(run->recorder.context, &media, &err) &&
                  run_advance(run, first, last, &err),
              err);
    wf_tensor_unref(text);
}

static test_run begin(wf_store *store, int64_t id, int64_t step)
{
    test_run run;
    wf_error err = {0};
    assert_ok(run_begin(&run, store, id, step, NULL, &err), err);
    return run;
}

static void end(test_run *run, int64_t step, wf_status status)
{
    wf_error err = {0};
    assert_ok(run_end(run, step, status, &err), err);
}

static bool update(wf_dashboard *dashboard)
{
    bool changed = false;
    wf_error err = {0};
    assert_ok(wf_dashboard_update(dashboard, &changed, &err), err);
    return changed;
}

static void assert_same_data(const wf_plot *got, const wf_plot *want)
{
    assert_int_equal(got->data.count, want->data.count);
    for (int64_t i = 0; i < want->data.count; i++)
        assert_same_tensor(got->data.items[i].tensor, want->data.items[i].tensor);
}

static void assert_as_if_read_afresh(const wf_dashboard *kept)
{
    wf_dashboard fresh = {{kept->records.store, kept->records.id}};
    assert_true(update(&fresh));
    assert_true(json_equal(kept->plot.description, fresh.plot.description));
    assert_same_data(&kept->plot, &fresh.plot);
    wf_dashboard_clear(&fresh);
}

static void reading_only_the_news_misses_nothing(void **state)
{
    test_run run = begin(*state, 0, 0);
    wf_dashboard dashboard = {{*state, run.id}};
    assert_true(update(&dashboard));
    advance(&run, 1, 10, "first");
    assert_true(update(&dashboard));
    advance(&run, 11, 20, "second");
    assert_true(update(&dashboard) && wf_dashboard_is_live(&dashboard));
    assert_as_if_read_afresh(&dashboard);

    /* Between two looks it is resumed from an earlier step, and passes where it was. */
    end(&run, 20, WF_INTERRUPTED);
    run = begin(*state, run.id, 10);
    advance(&run, 11, 30, "third");
    end(&run, 30, WF_OK);
    assert_true(update(&dashboard) && !wf_dashboard_is_live(&dashboard));
    assert_as_if_read_afresh(&dashboard);
    assert_false(update(&dashboard));

    wf_error err = {0};
    for (int value = 1; value <= 2; value++) {
        assert_ok(wf_store_log(*state, run.id, "bleu", value, &err), err);
        assert_true(update(&dashboard));
        assert_as_if_read_afresh(&dashboard);
    }
    wf_dashboard_clear(&dashboard);
}

static void a_figure_of_many_layers_takes_one_chart(void **state)
{
    test_run run = begin(*state, 0, 0);
    advance(&run, 1, 10, "first");
    end(&run, 10, WF_OK);
    wf_error err = {0};
    for (int layer = 0; layer < 12; layer++) {
        const wf_phrase entropy = wf_format("entropy/layer%d", layer);
        const wf_phrase dropped = wf_format("dropped/layer%d", 9 + layer % 2);
        assert_ok(wf_store_log(*state, run.id, entropy.text, layer, &err) &&
                      wf_store_log(*state, run.id, dropped.text, layer % 2, &err),
                  err);
    }
    assert_ok(wf_store_log(*state, run.id, "test/bleu", 30, &err) &&
                  wf_store_log(*state, run.id, "test/chrf", 50, &err),
              err);
    wf_dashboard dashboard = {{*state, run.id}};
    update(&dashboard);
    wf_text text = {0};
    wf_text_add_plot(&text, &(wf_terminal){.columns = 80, .rows = 24}, &dashboard.plot);
    assert_contains(wf_text_string(&text), "test/bleu 30\n");
    assert_contains(wf_text_string(&text), "entropy, mean 5.5\n* mean and deviation of 12\n");
    assert_contains(wf_text_string(&text), "dropped, mean 0.5\n* layer9   o layer10\n");
    wf_text_clear(&text);
    wf_dashboard_clear(&dashboard);
}

static void an_earlier_step_shows_what_was_seen_then(void **state)
{
    test_run run = begin(*state, 0, 0);
    wf_dashboard then = {{*state, run.id}};
    wf_dashboard now = then;
    advance(&run, 1, 10, "first");
    update(&then);
    advance(&run, 11, 20, "second");
    end(&run, 20, WF_OK);
    update(&now);
    wf_error err = {0};
    assert_ok(wf_dashboard_plot(&now.records, 10, &now.plot, &err), err);
    assert_same_data(&now.plot, &then.plot);
    wf_text text = {0};
    wf_text_add_plot(&text, &(wf_terminal){.columns = 80, .rows = 24}, &now.plot);
    assert_contains(wf_text_string(&text),
                    "\n* arithmetic   o waiting\n0 +*"); /* the first device's bar */
    assert_contains(wf_text_string(&text), "sample at step 10\nfirst\n");
    wf_text_clear(&text);
    wf_dashboard_clear(&then);
    wf_dashboard_clear(&now);
}

static void a_screen_is_never_overfilled(void **state)
{
    test_run run = begin(*state, 0, 0);
    advance(&run, 1, 10, "1\n2\n3\n4\n5\n6\n7\n8\n9\n10\n11\n12\n13\n14\n15");
    end(&run, 10, WF_OK);
    wf_dashboard dashboard = {{*state, run.id}};
    update(&dashboard);
    for (int rows = 1; rows < 60; rows += 7) {
        for (int columns = 10; columns < 200; columns += 35) {
            wf_text text = {0};
            wf_text_add_plot_screen(&text, &(wf_terminal){true, true, 0, columns, rows},
                                    &dashboard.plot);
            int lines = 0;
            for (const char *c = wf_text_string(&text); *c; c++)
                lines += *c == '\n';
            assert_in_range(lines, 1, rows);
            wf_text_clear(&text);
        }
    }
    wf_dashboard_clear(&dashboard);
}

static void a_pipe_or_a_file_gets_a_live_run_once(void **state)
{
    test_run run = begin(*state, 0, 0);
    advance(&run, 1, 10, "early");
    advance(&run, 11, 30, "to be \033[2J\xff or not");
    const program_result piped = weft_ok("watch", "last");
    const char *const parts[] = {": running",   "loss",   "throughput 20,000", "20% arithmetic",
                                 "expert load", "layer0", "sample at step 30", " or not"};
    for (int i = 0; i < WF_COUNT(parts); i++)
        assert_contains(piped.out, parts[i]);
    assert_null(strchr(piped.out, '\033'));
    assert_contains(piped.err, "weft watch 1 --to FILE.png");

    weft_ok("watch", "last", "--to", "board.png");
    const decoded_clip file = read_clip(scratch_path("board.png").text);
    const wf_frames picture = frames_of(file.pixels);
    assert_true(count_color(&picture, 0, wf_heat(1), 0) > 1000);
    wf_tensor_unref(file.pixels);
    assert_contains(assert_status(weft("watch", "1", "--to", "weft.db"), 1).err, "store itself");
    assert_contains(assert_status(weft("watch", "7"), 1).err, "no run 7");
    end(&run, 30, WF_OK);
}

static void a_terminal_follows_until_ctrl_c_or_the_end(void **state)
{
    test_run run = begin(*state, 0, 0);
    advance(&run, 1, 10, "first");
    terminal *t = terminal_open();
    terminal_type(t, ":watch 1\r");
    terminal_expect(t, "Ctrl-C stops watching");
    terminal_type(t, "\003");
    terminal_expect(t, "as a picture: :watch 1 --to");
    terminal_expect(t, "weft> ");
    t->length = t->seen = 0; /* Screens are long. */
    memset(t->screen, 0, sizeof t->screen);

    terminal_type(t, "watch(runs(1))\r");
    terminal_expect(t, "Ctrl-C stops watching");
    advance(&run, 11, 20, "second");
    end(&run, 20, WF_OK);
    terminal_expect(t, ": done");
    assert_contains(terminal_expect(t, "weft> "), "second");
    terminal_type(t, "\004");
    assert_int_equal(terminal_close(t), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        store_test(reading_only_the_news_misses_nothing),
        store_test(a_figure_of_many_layers_takes_one_chart),
        store_test(an_earlier_step_shows_what_was_seen_then),
        store_test(a_screen_is_never_overfilled),
        store_test(a_pipe_or_a_file_gets_a_live_run_once),
        store_test(a_terminal_follows_until_ctrl_c_or_the_end),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
