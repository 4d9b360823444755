/* What convolutions and pooling share. */
#ifndef WF_NN_WINDOWS_H
#define WF_NN_WINDOWS_H

#include "src/nn/convolution.h"

typedef struct {
    int64_t before;
    int64_t after;
} wf_margins;

/* False, with the graph's error, unless `x` has the window's dimensions and the numbers are sane.
 */
bool wf_window_check(wf_graph *g, const wf_value *x, const wf_window *window);
/* The same, and that the window fits within the padded sides. */
bool wf_window_fits(wf_graph *g, const wf_value *x, const wf_window *window);
wf_margins wf_window_margins(const wf_window *window, int side);
/* How many positions the window takes along a side of that size. */
int64_t wf_window_positions(const wf_window *window, int side, int64_t size);
/* Pads, or with a negative amount crops. */
wf_value *wf_nn_fit(wf_graph *g, wf_value *x, const char *name, wf_margins margins, double fill);

#endif
