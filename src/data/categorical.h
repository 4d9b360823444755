/* Categorical tensors: class values from 0, and the levels that they stand for. A tensor
 * that is returned is a new reference. */
#ifndef WF_DATA_CATEGORICAL_H
#define WF_DATA_CATEGORICAL_H

#include "src/graph/labels.h"

/* In numeric order if all are numbers, and otherwise in that of their bytes. */
const wf_labels *wf_sorted_labels(const wf_lexicon *words, wf_error *err);
/* From `codes`, which are positions in `words`, or NaN. If `levels` has no labels, they become the
 * sorted words. */
wf_tensor *wf_categorical_new(const wf_shape *shape, const double *codes, const wf_lexicon *words,
                              wf_dim levels, wf_error *err);
/* The same from a tensor of numbers, or from a categorical. */
wf_tensor *wf_categorical_of(const wf_tensor *t, wf_dim levels, wf_error *err);
/* Each level once, along the levels' own dimension. */
wf_tensor *wf_categorical_levels(const wf_dim *levels, wf_error *err);

/* The int32 positions along `dim`, from 0, that a categorical picks. They are matched by label. A
 * dimension with no labels must have one position for each level. */
wf_tensor *wf_categorical_positions(const wf_tensor *t, const wf_dim *dim, wf_error *err);
/* 1 where it has the label, and 0 elsewhere. */
wf_tensor *wf_categorical_is(const wf_tensor *t, const char *label, wf_error *err);

/* Whether two levels differ only in case, width, spaces or a final full stop; if so, which. It
 * gives up on a great many levels, and if memory runs out. */
bool wf_levels_find_twins(const wf_dim *levels, int64_t twins[2]);

#endif
