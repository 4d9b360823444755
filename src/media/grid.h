/* Images side by side: the given part of each is bordered blue, and the generated part red. */
#ifndef WF_MEDIA_GRID_H
#define WF_MEDIA_GRID_H

#include <jansson.h>

#include "src/media/frames.h"

typedef struct {
    wf_frames images;          /* grey or RGB, row after row; the last row may be short */
    int64_t columns;           /* of the grid */
    int64_t given_rows;        /* at the top of each image */
    double border_percent;     /* of each part's own sides, as in border.h */
    const char *const *labels; /* optional: one for each row of the grid */
} wf_image_grid;

/* A new RGB image, without gaps. */
wf_tensor *wf_image_grid_draw(const wf_image_grid *grid, wf_error *err);
/* What a presentation needs, as a new object: the "role", which is "grid", "rows", "columns",
 * "count", "tile_height", "tile_width", the "channels" that the images had, how many of their
 * values were "given", the "border_percent" and any "labels". */
json_t *wf_image_grid_details(const wf_image_grid *grid, wf_error *err);

#endif
