/* Changes to a run's settings, as a JSON array of {"step": 57, "name": "learning_rate", "value":
 * 0.001}. The step is the first that is computed with the value. Those to one setting are in the
 * order of their steps. NULL is an empty array. */
#ifndef WF_RUN_CHANGES_H
#define WF_RUN_CHANGES_H

#include "src/run/config.h"

int64_t wf_change_step(const json_t *change);
const char *wf_change_name(const json_t *change);
/* "learning_rate=0.001" */
wf_phrase wf_change_text(const json_t *change);

/* The earliest step after `step` that has a change, or INT64_MAX. */
int64_t wf_changes_next(const json_t *changes, int64_t step);
/* Makes those up to `step`. It does not trust them. */
bool wf_changes_apply(const json_t *changes, int64_t step, wf_config *config, wf_error *err);
/* A new reference to the changes at `step` that turn one config into another of the same preset. A
 * setting that cannot change, or would have no effect, is refused by name. */
json_t *wf_changes_between(const wf_config *before, const wf_config *after, int64_t step,
                           wf_error *err);
/* Each new one replaces those to its setting at its step or later. */
bool wf_changes_add(json_t *changes, const json_t *added, wf_error *err);

#endif
