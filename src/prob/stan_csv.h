/* Draws in the form that CmdStan writes, which ArviZ and CmdStanPy read. */
#ifndef WF_PROB_STAN_CSV_H
#define WF_PROB_STAN_CSV_H

#include "src/prob/summary.h"

/* The file of one chain, counted from 0. `warmup` is only reported. For free(). */
char *wf_draws_stan_csv(const wf_draws *draws, int64_t chain, int64_t warmup, wf_error *err);
/* A new reference to the settings that go beside the chain's file, whose name is `file`. */
json_t *wf_draws_stan_config(const wf_draws *draws, int64_t chain, int64_t warmup, const char *file,
                             wf_error *err);
/* What those files cannot say, as ArviZ takes it: a new reference to {"dims": {"alpha":
 * ["county"]}, "coords": {"county": ["AITKIN", ...]}}. */
json_t *wf_draws_stan_dims(const wf_draws *draws, wf_error *err);

#endif
