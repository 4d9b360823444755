/* From values to positions along an axis, and the round values to mark on it. */
#ifndef WF_UI_PLOT_RULER_H
#define WF_UI_PLOT_RULER_H

#include <math.h>

#include "src/base/text.h"

enum { WF_MAX_TICKS = 256 };

/* `from` lies at the position `start`, and `to` at `end`. On a log ruler they are logarithms. */
typedef struct {
    bool log;
    double from;
    double to;
    double start;
    double end;
} wf_ruler;

/* Not finite for a value that the ruler cannot show. Halves keep the largest values apart. */
static inline double wf_ruler_place(const wf_ruler *s, double value)
{
    const double along = (s->log ? log10(value) : value) / 2 - s->from / 2;
    return s->start + along / (s->to / 2 - s->from / 2) * (s->end - s->start);
}

double wf_ruler_value(const wf_ruler *s, double position);

typedef struct {
    double value;
    char label[48];
} wf_tick;

typedef struct {
    int count;
    wf_tick items[WF_MAX_TICKS];
} wf_ticks;

/* About `most` round values within the ruler, in ascending order, each with a label of its own.
 * With `whole`, they are whole numbers. */
wf_ticks wf_ruler_ticks(const wf_ruler *s, double most, bool whole);
/* The least of 1, 2 and 5 times a power of ten that is at least `step`. */
double wf_round_step(double step);

#endif
