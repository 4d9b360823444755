/* One frame of a reel, enlarged, inside solid borders. Edges lie on even pixels, so that video,
 * which has one colour for each 2x2 block, keeps their colours apart. */
#ifndef WF_UI_PLOT_TILE_H
#define WF_UI_PLOT_TILE_H

#include "ui/plot/reel.h"

/* The colours of the borders, and lighter ones for writing on the page. Pure blue would be lost on
 * the dark page. */
enum {
    WF_COLOR_INPUT = 0x0050FF,
    WF_COLOR_PREDICTED = 0xFF0000,
    WF_COLOR_INPUT_TEXT = 0x7FA6FF,
    WF_COLOR_PREDICTED_TEXT = 0xFF8A80,
};

enum { WF_LABEL_SIZE = 15 };

typedef struct {
    double width;
    double height;
    double unit; /* the factor on borders, gaps and letters */
    bool folded; /* the lower half of a tall grid stands beside the upper */
} wf_tile_room;

/* A reel at some size. */
typedef struct {
    double zoom;
    double width; /* with its borders and labels; both are even */
    double height;
    double border;
    double unit;
    int64_t rows; /* of a grid's images, before a fold */
} wf_tile;

/* The greatest zoom of a grid up to `most`. With only even ones, a grid that falls just short of 2
 * or of 4 would fill a quarter of its room, so there are also 3, and quarters from 1 to 2. */
double wf_grid_zoom(double most);

/* Whatever the room's size. */
wf_tile wf_tile_at(const wf_reel *reel, double zoom, wf_tile_room room);
/* The largest that fits, at a grid's zoom, or for a clip one that is even, or else 1 or less. */
wf_tile wf_tile_fit(const wf_reel *reel, wf_tile_room room);
/* The greatest width and height of all, and their least zoom. */
wf_tile wf_tile_fit_all(const wf_reels *reels, wf_tile_room room);

/* The width that a grid's labels take, left of its images. */
double wf_tile_indent(const wf_tile *tile, const wf_reel *reel);

/* With the top left corner at (x, y). The track must have frames. In place of one that it lacks,
 * the nearest is drawn, dimmed. */
void wf_tile_draw(const wf_tile *tile, const wf_reel *reel, int track, int64_t frame, cairo_t *cr,
                  double x, double y);
/* A frame that exists, or the image at a place of a grid, with its border filling `outer`. */
void wf_tile_draw_image(const wf_tile *tile, const wf_reel *reel, int track, int64_t frame,
                        int64_t place, cairo_t *cr, wf_box outer);

#endif
