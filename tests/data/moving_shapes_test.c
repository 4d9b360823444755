#include "src/data/pictures/set.h"
#include "tests/support/pictures.h"
#include "tests/support/plugins.h"

/* Four pixels to a unit of the world down, and five across. */
enum { HEIGHT = 40, WIDTH = 50, CLIPS = 64 };

static wf_form form_of(int64_t frames, int64_t channels)
{
    const wf_shape shape = wf_frames_shape(&(wf_frames){NULL, frames, HEIGHT, WIDTH, channels});
    return (wf_form){1, {{"frames", WF_UINT8, shape}}};
}

static int open_data(void **state)
{
    wf_error err = {0};
    load_bundled_plugins();
    *state = wf_dataset_open("moving_shapes", "clips", &err);
    const wf_picture_use use = {.take.size = {NULL, 1, HEIGHT, WIDTH, 3}, .windows.length = 5};
    wf_lines warnings = {0};
    return *state && wf_pictures_load(wf_dataset_pictures(*state), &use, &warnings, &err) ? 0 : -1;
}

static int free_data(void **state)
{
    wf_dataset_free(*state);
    return 0;
}

/* Returns a new reference. */
static wf_tensor *whole_clip(const wf_dataset *data, wf_example example)
{
    const wf_form form = form_of(5, 3);
    wf_tensor *clip = flat_clip((wf_frames){NULL, 5, HEIGHT, WIDTH, 3}, 99, 0);
    data->kind->fill(data, &form, example, (void *[]){wf_tensor_edit(clip)});
    return clip;
}

/* Whether the second frame is the first moved by so many pixels, with black beyond its edges. */
static bool has_moved(const wf_frames *frames, int64_t time, int64_t down, int64_t across)
{
    for (int64_t y = 0; y < HEIGHT; y++) {
        for (int64_t x = 0; x < WIDTH; x++) {
            const bool inside = y >= down && y - down < HEIGHT && x >= across && x - across < WIDTH;
            const uint32_t before = inside ? pixel_at(frames, time, y - down, x - across) : 0;
            if (pixel_at(frames, time + 1, y, x) != before)
                return false;
        }
    }
    return true;
}

static void shapes_leave_the_middle_steadily_in_all_eight_directions(void **state)
{
    int seen[9] = {0};
    for (int i = 0; i < CLIPS; i++) {
        wf_tensor *clip = whole_clip(*state, (wf_example){1, WF_SPLIT_TRAIN, i});
        const wf_frames frames = frames_of(clip);
        assert_int_not_equal(pixel_at(&frames, 0, HEIGHT / 2, WIDTH / 2), 0);
        int moves = 0;
        for (int move = 0; move < WF_COUNT(seen); move++) {
            bool steady = true;
            for (int t = 0; t < 4; t++)
                steady = steady && has_moved(&frames, t, (move / 3 - 1) * 4, (move % 3 - 1) * 5);
            seen[move] += steady;
            moves += steady;
        }
        assert_int_equal(moves, 1);
        wf_tensor_unref(clip);
    }
    for (int move = 0; move < WF_COUNT(seen); move++)
        assert_int_equal(seen[move] > 0, move != 4);
}

static int count_equal(const wf_dataset *data, wf_example a, wf_example b)
{
    int equal = 0;
    for (; a.index < CLIPS; a.index++, b.index++) {
        wf_tensor *first = whole_clip(data, a);
        wf_tensor *second = whole_clip(data, b);
        equal +=
            !memcmp(wf_tensor_data(first), wf_tensor_data(second), (size_t)wf_tensor_bytes(first));
        wf_tensor_unref(first);
        wf_tensor_unref(second);
    }
    return equal;
}

static void seed_orders_the_training_clips_and_leaves_the_held_out_alone(void **state)
{
    const wf_example train = {1, WF_SPLIT_TRAIN};
    const wf_example eval = {1, WF_SPLIT_EVAL};
    assert_int_equal(count_equal(*state, train, train), CLIPS);
    assert_int_equal(count_equal(*state, eval, (wf_example){2, WF_SPLIT_EVAL}), CLIPS);
    assert_in_range(count_equal(*state, train, (wf_example){2, WF_SPLIT_TRAIN}), 0, 2);
    assert_in_range(count_equal(*state, train, eval), 0, 2);
}

static void shorter_windows_give_more_examples_and_longer_are_refused(void **state)
{
    const wf_dataset *data = *state;
    wf_error err = {0};
    const wf_form three = form_of(3, 3);
    const wf_form six = form_of(6, 3);
    const wf_form grey = form_of(3, 1);
    assert_ok(data->kind->check(data, &three, &err), err);
    assert_int_equal(data->kind->count(data, &three, WF_SPLIT_TRAIN), 30000);
    assert_false(data->kind->check(data, &six, &err));
    assert_contains(err.message, "have at most 5 frames, but the model needs 6");
    assert_false(data->kind->check(data, &grey, &err));
    assert_contains(err.message, "only RGB");
}

static bool is_turned(const wf_frames *a, const wf_frames *b, int way)
{
    for (int64_t i = 0; i < a->count * HEIGHT * WIDTH; i++) {
        const int64_t t = i / WIDTH / HEIGHT;
        const int64_t y = i / WIDTH % HEIGHT;
        const int64_t x = i % WIDTH;
        if (pixel_at(a, t, y, x) != pixel_at(b, way & 1 ? a->count - 1 - t : t,
                                             way & 2 ? HEIGHT - 1 - y : y,
                                             way & 4 ? WIDTH - 1 - x : x))
            return false;
    }
    return true;
}

static void symmetry_turns_training_clips_in_all_eight_ways(void **state)
{
    bool *symmetry = &wf_dataset_pictures(*state)->use.symmetry;
    unsigned seen[WF_SPLITS] = {0};
    for (int i = 0; i < 3 * CLIPS; i++) {
        const wf_example example = {1, i < CLIPS ? WF_SPLIT_EVAL : WF_SPLIT_TRAIN, i};
        wf_tensor *plain = whole_clip(*state, example);
        *symmetry = true;
        wf_tensor *turned = whole_clip(*state, example);
        *symmetry = false;
        const wf_frames frames[] = {frames_of(plain), frames_of(turned)};
        int way = 0;
        while (way < 8 && !is_turned(&frames[0], &frames[1], way))
            way++;
        seen[example.split] |= 1U << way;
        wf_tensor_unref(turned);
        wf_tensor_unref(plain);
    }
    assert_int_equal(seen[WF_SPLIT_TRAIN], 0xFF);
    assert_int_equal(seen[WF_SPLIT_EVAL], 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shapes_leave_the_middle_steadily_in_all_eight_directions),
        cmocka_unit_test(seed_orders_the_training_clips_and_leaves_the_held_out_alone),
        cmocka_unit_test(shorter_windows_give_more_examples_and_longer_are_refused),
        cmocka_unit_test(symmetry_turns_training_clips_in_all_eight_ways),
    };
    return cmocka_run_group_tests(tests, open_data, free_data);
}
