/* Playing a stored run back, with its data gone. */
#include <unistd.h>

#include "tests/e2e/small_runs.h"
#include "tests/storage/fixture.h"
#include "tests/support/pictures.h"
#include "tests/support/terminal.h"

enum { FOOT = 56 };

static int train_once(void **state)
{
    fresh_store(state);
    weft_ok(TRAIN_SMALL, "--mesh", "data:1", "--steps", "4");
    raw_sql("INSERT INTO changes VALUES (1, 3, 'learning_rate', '0.5')");
    return unlink(scratch_path("text.txt").text);
}

static void a_pipe_gets_the_changes_and_the_end(void **state)
{
    (void)state;
    const char *out = weft_ok("replay", "1").out;
    assert_contains(out, "from step 3: learning_rate=0.5\n");
    assert_contains(out, "step 4: done");
    assert_string_equal(weft_ok("-e", "runs(1):replay()").out, out);
}

/* Pixels with far more red than blue, as only a change has there. Video pales thin letters, so no
 * exact colour would find them. */
static int64_t marked_in_foot(const wf_frames *film, int64_t time)
{
    int64_t count = 0;
    for (int64_t y = film->height - FOOT; y < film->height; y++) {
        for (int64_t x = 0; x < film->width; x++) {
            const uint32_t color = pixel_at(film, time, y, x);
            count += (color >> 16) > (color & 0xFF) + 64;
        }
    }
    return count;
}

static void a_run_without_clips_is_filmed_and_captioned_from_its_change(void **state)
{
    (void)state;
    weft_ok("export", "1", "run.avi");
    const decoded_clip film = read_clip(scratch_path("run.avi").text);
    const wf_frames frames = frames_of(film.pixels);
    const int64_t marked = marked_in_foot(&frames, 0); /* on the timeline only */
    assert_in_range(marked, 1, 100);
    assert_in_range(marked_in_foot(&frames, frames.count - 1), marked + 200, 5000);
    wf_tensor_unref(film.pixels);
}

/* The first key is typed with the command, so it pauses however slow the machine is. */
static void keys_scrub_pause_and_hasten_in_the_terminal(void **state)
{
    (void)state;
    terminal *t = terminal_open();
    terminal_type(t, ":replay 1\r\033[H]");
    terminal_expect(t, "paused x2");
    terminal_type(t, "\033[C");
    terminal_expect(t, "step 2 of 4");
    terminal_type(t, "\033[C");
    terminal_expect(t, "from step 3: learning_rate=0.5");
    terminal_type(t, " ");
    terminal_expect(t, "as a film");
    terminal_expect(t, "weft> ");
    terminal_type(t, "\004");
    assert_int_equal(terminal_close(t), 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_pipe_gets_the_changes_and_the_end),
        cmocka_unit_test(a_run_without_clips_is_filmed_and_captioned_from_its_change),
        cmocka_unit_test(keys_scrub_pause_and_hasten_in_the_terminal),
    };
    return cmocka_run_group_tests(tests, train_once, NULL);
}
