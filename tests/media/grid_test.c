#include "src/media/grid.h"

#include "tests/support/pictures.h"

enum { GREY = 0x101010, BLUISH = 0x1010FF, REDDISH = 0xFF1010 };

static wf_tensor *draw(wf_image_grid grid, wf_frames size, int step)
{
    wf_error err = {0};
    wf_tensor *images = flat_clip(size, 0x10, step);
    grid.images = frames_of(images);
    wf_tensor *picture = wf_image_grid_draw(&grid, &err);
    assert_ok(picture, err);
    wf_tensor_unref(images);
    return picture;
}

static void each_part_of_a_grey_image_gets_its_own_border(void **state)
{
    (void)state;
    static const char *const want[] = {"bbbbb", "b...b", "bbbbb", "rrrrr",
                                       "r...r", "r...r", "rrrrr"};
    const wf_image_grid grid = {.columns = 1, .given_rows = 3, .border_percent = 2};
    wf_tensor *picture = draw(grid, (wf_frames){NULL, 1, 7, 5, 1}, 0);
    const wf_frames got = frames_of(picture);
    assert_int_equal(got.channels, 3);
    for (int y = 0; y < 7; y++)
        for (int x = 0; x < 5; x++)
            assert_int_equal(pixel_at(&got, 0, y, x), want[y][x] == 'b'   ? BLUISH
                                                      : want[y][x] == 'r' ? REDDISH
                                                                          : GREY);
    wf_tensor_unref(picture);
}

static void images_fill_the_rows_in_order_and_leave_the_rest_black(void **state)
{
    (void)state;
    const wf_image_grid grid = {.columns = 3, .border_percent = 2};
    wf_tensor *picture = draw(grid, (wf_frames){NULL, 5, 3, 4, 3}, 0x10);
    const wf_frames got = frames_of(picture);
    assert_int_equal(got.height, 2 * 3);
    assert_int_equal(got.width, 3 * 4);
    for (int64_t i = 0; i < 6; i++) {
        const int64_t color = i < 5 ? (i + 1) * GREY : 0;
        assert_int_equal(pixel_at(&got, 0, i / 3 * 3 + 1, i % 3 * 4 + 1), color);
        assert_int_equal(pixel_at(&got, 0, i / 3 * 3, i % 3 * 4), i < 5 ? color | 0xFF0000 : 0);
    }
    wf_tensor_unref(picture);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_part_of_a_grey_image_gets_its_own_border),
        cmocka_unit_test(images_fill_the_rows_in_order_and_leave_the_rest_black),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
