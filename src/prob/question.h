/* The machinery of query.h: a graph whose exports are the answer, with its feeds and checks. */
#ifndef WF_PROB_QUESTION_H
#define WF_PROB_QUESTION_H

#include "src/base/memory.h"
#include "src/engine/engine.h"
#include "src/prob/checks.h"
#include "src/prob/query.h"

typedef struct {
    wf_graph *g;
    wf_sharding sharding;
    const wf_watcher *watcher;
    wf_bundle feeds;
    wf_checks checks;
    wf_arena memory;
    int walks;
    wf_engine *engine; /* once it has been asked */
    wf_executable *executable;
} wf_question;

/* End with wf_question_close, whatever the outcome. */
bool wf_question_open(wf_question *question, const wf_joint *joint, const wf_query_options *options,
                      wf_error *err);
void wf_question_close(wf_question *question);

/* A joint as it is in the question's graph. */
typedef struct {
    const wf_component *items;
    int count;
} wf_walked;

/* Walks a joint at these values. A variable without one is drawn, as by wf_dist_draw with `tries`;
 * if that is 0, it is an error. */
bool wf_question_walk(wf_question *question, const wf_joint *joint, const wf_bundle *values,
                      int tries, wf_walked *walked, wf_error *err);

/* Gives the last walk other values, of the same names and shapes. */
bool wf_question_refeed(wf_question *question, const wf_bundle *values, wf_error *err);

/* The export of a total; no component can have this name. */
#define WF_TOTAL "[total]"

/* Exports the gradient of `total` by each of `values` that is continuous, with `prefix` before its
 * name. */
void wf_export_gradients(wf_graph *g, wf_value *total, const wf_walked *walked,
                         const wf_bundle *values, const char *prefix);

/* Computes the exports, and adds them to `answer` under their names. It may be asked again with
 * another key. */
bool wf_question_ask(wf_question *question, wf_key key, wf_bundle *answer, wf_error *err);
/* For scalar exports: each device's own term of each, in the shape of the mesh. */
bool wf_question_ask_devices(wf_question *question, wf_bundle *answer, wf_error *err);

#endif
