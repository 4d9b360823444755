/* The words around an exhibit's pictures, which the film and the sheet share. Sizes are in pixels
 * before they are multiplied by a unit, which follows the size of the figure. */
#ifndef WF_UI_PLOT_CAPTIONS_H
#define WF_UI_PLOT_CAPTIONS_H

#include "ui/plot/tile.h"

enum { WF_PAGE_MARGIN = 32, WF_PAGE_HEADING = 76, WF_PAGE_MIN_WIDTH = 640 };

/* The unit for a figure that suits one size, in a box of another. */
double wf_page_unit(double width, double height, wf_box box);
/* Gives the figure the size that the exhibit asks for, or else this one. */
void wf_page_set_size(wf_figure *figure, const wf_exhibit *exhibit, double width, double height);

/* Adds the size of the pictures, how the makers differ, and the note, with `joint` between. */
void wf_text_add_remarks(wf_text *line, const char *joint, const wf_reels *reels);
/* A title over a line of remarks. It leaves `spare` pixels free at the right of the title. */
void wf_draw_title(const char *title, const char *remarks, double spare, cairo_t *cr, wf_box box,
                   double unit);
/* The same of an exhibit: beneath its title which samples these are and what else the viewer should
 * know, ending in `remark`. */
void wf_draw_heading(const wf_reels *reels, wf_page page, const char *remark, double spare,
                     cairo_t *cr, wf_box box, double unit);
/* The step of a timeline's moment, at the right of the title. */
void wf_draw_step(const wf_reels *reels, int moment, cairo_t *cr, wf_box box, double unit);
/* A swatch of a border's colour and its meaning. Returns the width that they took, with a gap. */
double wf_draw_border_key(cairo_t *cr, wf_box line, double unit, bool given, const char *text);
/* "35.2 dB" for a predicted frame that has a truth, and otherwise "". */
wf_phrase wf_psnr_text(const wf_reel *reel, int64_t frame);

#endif
