#include "src/media/grid.h"

#include <stdlib.h>
#include <string.h>

#include "src/base/memory.h"
#include "src/media/border.h"

enum { RGB = 3 };

static int64_t rows_of(const wf_image_grid *grid)
{
    return (grid->images.count + grid->columns - 1) / grid->columns;
}

/* Borders some rows of an RGB image, and copies them to their place below `corner`. */
static bool paste(const wf_image_grid *grid, const uint8_t *rgb, wf_border_color color,
                  uint8_t *corner, wf_error *err)
{
    const bool given = color == WF_BORDER_BLUE;
    const int64_t first = given ? 0 : grid->given_rows;
    const int64_t height = given ? grid->given_rows : grid->images.height - first;
    const int64_t line = grid->images.width * RGB;
    if (height == 0)
        return true;
    const wf_frames part = {rgb + first * line, 1, height, grid->images.width, RGB};
    wf_tensor *bordered = wf_border(&part, color, grid->border_percent, err);
    if (!bordered)
        return false;
    const uint8_t *pixels = wf_tensor_data(bordered);
    for (int64_t y = 0; y < height; y++)
        memcpy(corner + (first + y) * grid->columns * line, pixels + y * line, (size_t)line);
    wf_tensor_unref(bordered);
    return true;
}

wf_tensor *wf_image_grid_draw(const wf_image_grid *grid, wf_error *err)
{
    const wf_frames *images = &grid->images;
    const int64_t line = images->width * RGB;
    const wf_frames whole = {NULL, 1, rows_of(grid) * images->height, grid->columns * images->width,
                             RGB};
    uint8_t *rgb =
        wf_frames_check_visible(images, err) ? wf_alloc_array(images->height * line, 1, err) : NULL;
    wf_tensor *picture = rgb ? wf_frames_to_image(&whole, err) : NULL;
    for (int64_t i = 0; picture && i < images->count; i++) {
        const wf_frames image = wf_frames_slice(images, i, 1);
        const int64_t column = i % grid->columns;
        uint8_t *corner = wf_tensor_edit(picture);
        corner += ((i - column) * images->height + column) * line;
        wf_frame_enlarge(&image, 1, rgb);
        if (!paste(grid, rgb, WF_BORDER_BLUE, corner, err) ||
            !paste(grid, rgb, WF_BORDER_RED, corner, err)) {
            wf_tensor_unref(picture);
            picture = NULL;
        }
    }
    free(rgb);
    return picture;
}

json_t *wf_image_grid_details(const wf_image_grid *grid, wf_error *err)
{
    const wf_frames *images = &grid->images;
    const int64_t given = grid->given_rows * images->width * images->channels;
    json_t *labels = grid->labels ? json_array() : NULL;
    for (int64_t row = 0; labels && row < rows_of(grid); row++)
        json_array_append_new(labels, json_string(grid->labels[row]));
    json_t *details = json_pack(
        "{ss sI sI sI sI sI sI sI sf so*}", "role", "grid", "rows", (json_int_t)rows_of(grid),
        "columns", (json_int_t)grid->columns, "count", (json_int_t)images->count, "tile_height",
        (json_int_t)images->height, "tile_width", (json_int_t)images->width, "channels",
        (json_int_t)images->channels, "given", (json_int_t)given, "border_percent",
        grid->border_percent, "labels", labels);
    if (!details)
        wf_error_set(err, WF_FAILED, "out of memory");
    return details;
}
