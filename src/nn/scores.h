/* Figures that are no mean over examples, such as F1, the AUC or a correlation. A graph for
 * evaluation exports what it says of each example; the trainer gathers that over all the held-out
 * ones, and logs each figure once, exactly. */
#ifndef WF_NN_SCORES_H
#define WF_NN_SCORES_H

#include "src/graph/build.h"

#define WF_SCORES_PREFIX "scores/"

typedef enum {
    /* Chances of a truth of 0 or 1: accuracy, precision, recall, f1, matthews and auc. */
    WF_SCORE_CHANCES,
    /* Classes from 0: accuracy, matthews, and f1, a mean over the classes that occur. */
    WF_SCORE_CLASSES,
    /* Real numbers: pearson and spearman. */
    WF_SCORE_NUMBERS,
} wf_score_kind;

/* Each value is [batch]. */
typedef struct {
    wf_score_kind kind;
    wf_value *guess;
    wf_value *truth;
    wf_value *counts; /* optional: 0 on the rows to leave out, beside those without weight */
} wf_scored;

/* The figures are logged as eval/NAME/FIGURE, or as eval/FIGURE if `name` is "". It follows the
 * rules of graph.h. A graph for training may have the export too, to no effect. */
void wf_export_scores(wf_graph *g, const char *name, const wf_scored *scored);

/* The export is [batch, WF_SCORE_PARTS]. */
enum { WF_SCORE_GUESS, WF_SCORE_TRUTH, WF_SCORE_COUNTS, WF_SCORE_PARTS };

/* Finds the kind of such an export. Returns "" or "NAME/", borrowed from it. */
const char *wf_scores_exported(const wf_export *e, wf_score_kind *kind, wf_error *err);

typedef struct {
    double guess;
    double truth;
} wf_scored_row;

/* Only those that are defined: there is no precision if no row is called 1, for instance. */
typedef struct {
    int count;
    struct {
        const char *name;
        double value;
    } items[6];
} wf_score_list;

/* Reorders and overwrites the rows. */
wf_score_list wf_scores_of(wf_score_kind kind, wf_scored_row *rows, int64_t count);

#endif
