/* Writing a model as a Hugging Face folder. */
#ifndef WF_MODELS_PRETRAINED_SAVE_H
#define WF_MODELS_PRETRAINED_SAVE_H

#include "src/models/pretrained/pretrained.h"
#include "src/run/recorder.h"

/* `weights` are the variables of `model`, and `vocab` is of tokenizer.h, or NULL. Those that the
 * class in transformers has no place for go to WF_EXTRA_WEIGHTS, and the watcher, if any, is told.
 *
 * A new folder appears only once it is whole. In one that exists, only the files of an earlier
 * model are replaced, once all the new ones are written. */
bool wf_model_save(const wf_model_folder *model, const wf_bundle *weights, const wf_vocab *vocab,
                   const char *path, const wf_watcher *watcher, wf_error *err);
/* The same for one that is on devices. */
bool wf_pretrained_save(wf_pretrained *model, const char *path, const wf_watcher *watcher,
                        wf_error *err);

#endif
