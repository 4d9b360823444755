/* Files and data sets as the fields that a trained network reads. Each function adds tensors over
 * the examples, in the order of the source. */
#ifndef WF_MODELS_NEW_DATA_H
#define WF_MODELS_NEW_DATA_H

#include "src/data/dataset.h"
#include "src/run/run.h"

/* Of images, at the run's size: "image", and "label" if they have classes. Of running text, in the
 * run's vocabulary: "tokens" and "targets", cut into whole windows of the run's length, or one
 * shorter. With WF_SPLITS it takes all the data. The run must have learned from the same content,
 * and NULL data is its own. The watcher hears of files that cannot be read. */
bool wf_fields_of_dataset(const wf_recipe *recipe, const wf_dataset *data, wf_split split,
                          const wf_watcher *watcher, wf_bundle *fields, wf_error *err);
/* The same from a path. For a run on tensors that is a table, of which it reads the fields of
 * `form`: each from its column, or from those that its one dimension has as labels. */
bool wf_fields_of_file(const wf_recipe *recipe, const wf_form *form, const char *path,
                       const wf_watcher *watcher, wf_bundle *fields, wf_error *err);

#endif
