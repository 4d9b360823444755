/* The form of a scan node, which lowering turns into a loop. Its inputs are the starts of the
 * carries, the values scanned over, and the values that the body captures. Its outputs are the last
 * carries, then what the turns emit; the body's exports are in the same order. */
#ifndef WF_GRAPH_OPS_SCAN_H
#define WF_GRAPH_OPS_SCAN_H

#include "src/graph/graph.h"

typedef struct {
    const wf_graph *body;
    const char *dim;
    bool reverse;
    int carries;
    int scanned;
} wf_scan_form;

wf_scan_form wf_scan_form_of(const wf_node *scan);
/* Whether each turn takes a slice of an input of the node. */
bool wf_scan_is_scanned(const wf_scan_form *form, int input);
/* The name of the body's input that stands for an input of the node. */
wf_phrase wf_scan_input_name(const wf_scan_form *form, int input);
/* That input; NULL if the body has none. */
wf_value *wf_scan_body_input(const wf_scan_form *form, int input);
/* If an output of the node stacks a carry as each turn found it, which carry; otherwise -1. */
int wf_scan_echoed_carry(const wf_scan_form *form, int output);

/* A scan whose carry becomes factor * carry + addend in each turn, as one kernel. The factors and
 * addends have one shape: that of `start`, with the turns somewhere. The result is the last carry,
 * and the node's second output has the carry as each turn found it. */
wf_value *wf_recurrence(wf_graph *g, wf_value *start, wf_value *factors, wf_value *addends,
                        const char *name, bool reverse);

#endif
