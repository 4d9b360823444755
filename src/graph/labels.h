/* Names for the positions along a dimension, such as counties.
 *
 * Labels are a member of wf_dim, so they go wherever a shape does: through ops, into saved graphs
 * and stored tensors, and out with draws. No kernel reads them. A dimension without labels takes on
 * those of one that it meets; two with different labels never combine. */
#ifndef WF_GRAPH_LABELS_H
#define WF_GRAPH_LABELS_H

#include "src/graph/graph.h"

/* Distinct strings in the order of their arrival, found by hashing. Start from {0}. */
typedef struct {
    wf_text bytes;   /* each string, and its zero */
    int64_t *starts; /* of each in `bytes` */
    int64_t count, capacity;
    int32_t *slots; /* open addressing: a position plus 1, or 0 */
    int64_t slot_count;
} wf_lexicon;

/* The position of the string, which is added if it is new; -1 on failure. */
int64_t wf_lexicon_add(wf_lexicon *lexicon, const char *text, wf_error *err);
/* Borrowed until the next addition. */
const char *wf_lexicon_at(const wf_lexicon *lexicon, int64_t position);
void wf_lexicon_clear(wf_lexicon *lexicon);

/* Labels last as long as the process, and equal lists share one, so compare them with ==. They must
 * be distinct, and UTF-8. Any thread may call it. */
const wf_labels *wf_labels_intern(const char *const *texts, int64_t count, wf_error *err);
/* Those at `count` positions from `first`. */
const wf_labels *wf_labels_part(const wf_labels *labels, int64_t first, int64_t count,
                                wf_error *err);
int64_t wf_labels_count(const wf_labels *labels);
/* As it was given, so not fit for a terminal: see wf_label_text. Positions count from 0. */
const char *wf_labels_at(const wf_labels *labels, int64_t position);
/* The position of a label, or -1. */
int64_t wf_labels_find(const wf_labels *labels, const char *text);
/* The same along a dimension; a missing label is an error that suggests the nearest. */
int64_t wf_dim_require_label(const wf_dim *dim, const char *text, wf_error *err);
/* The same in every process. */
uint64_t wf_labels_hash(const wf_labels *labels);

/* NULL if it has none, as a part of a labelled dimension has not. */
const wf_labels *wf_dim_labels(const wf_dim *dim);
/* Whether either has no labels, or both have the same. */
bool wf_dim_labels_agree(const wf_dim *a, const wf_dim *b);
/* The same for all that two shapes have in common, with an error that shows a difference. */
bool wf_shape_check_labels(const wf_shape *a, const wf_shape *b, wf_error *err);

bool wf_is_utf8(const char *text);
/* Text of any origin in quotes, with escapes for what could steer a terminal; cut if it is long. */
wf_phrase wf_quoted(const char *text);
/* A label as it is, or quoted if it has commas, brackets, quotes or control codes. */
wf_phrase wf_label_text(const char *label);
/* "AITKIN", or without labels the position counted from 1. No two positions give the same. */
wf_phrase wf_position_text(const wf_dim *dim, int64_t position);

/* The same values with other labels, or with NULL none, along one dimension. */
wf_value *wf_relabel(wf_graph *g, wf_value *x, const char *name, const wf_labels *labels);
/* wf_slice along one of the dimensions of `x`, keeping the labels of the part. */
wf_value *wf_slice_labelled(wf_graph *g, wf_value *x, const wf_dim *dim, int64_t first,
                            int64_t count);

#endif
