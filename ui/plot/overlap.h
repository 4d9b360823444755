/* Whether the arms of a study can be compared. */
#ifndef WF_UI_PLOT_OVERLAP_H
#define WF_UI_PLOT_OVERLAP_H

#include "src/prob/effects.h"
#include "ui/plot/plot.h"

/* Adds a chart for each contrast: the propensities of its arms, with the trim marked. Any warnings
 * follow in a panel of their own. */
void wf_plot_add_overlap(wf_plot *plot, const wf_effects *effects);

#endif
