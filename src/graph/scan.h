/* A loop along a dimension, whose body is a nested graph. Begin, build the body, then end:
 *
 *     wf_scan *scan = wf_scan_begin(g, "t", false);
 *     wf_value *total = wf_scan_carry(scan, start);
 *     wf_value *next = wf_add(wf_scan_body(scan), total, wf_scan_each(scan, xs));
 *     wf_scan_end(scan, &next, &total, 1, &last, &totals);
 *
 * The body may use any value of the graphs around it. The outer graph owns the scan and its body,
 * and shares its error with them. All of these accept a NULL scan. */
#ifndef WF_GRAPH_SCAN_H
#define WF_GRAPH_SCAN_H

#include "src/graph/graph.h"

typedef struct wf_scan wf_scan;

wf_scan *wf_scan_begin(wf_graph *g, const char *name, bool reverse);
/* The graph in which to build the body. */
wf_graph *wf_scan_body(const wf_scan *scan);
/* A value of the body that is `start` on the first turn, and then what the turn before left. */
wf_value *wf_scan_carry(wf_scan *scan, wf_value *start);
/* A value of the body that is each slice of `xs` in turn. At least one is needed. */
wf_value *wf_scan_each(wf_scan *scan, wf_value *xs);
/* `next` has a value for each carry, in their order. Sets `last` to the final carries, and
 * `stacked` to the `emitted` values of all turns, the scanned dimension first. On failure they are
 * NULL. */
void wf_scan_end(wf_scan *scan, wf_value *const *next, wf_value *const *emitted, int emitted_count,
                 wf_value **last, wf_value **stacked);

#endif
