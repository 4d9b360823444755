/* K-FAC as one of the optimizers, for the files of src/optim. */
#ifndef WF_OPTIM_KFAC_KFAC_H
#define WF_OPTIM_KFAC_KFAC_H

#include "src/optim/kfac/find.h"
#include "src/optim/stepping.h"

/* The duties of its rhythm. Its lead-in is the burn-in. */
enum { WF_KFAC_MEASURES, WF_KFAC_INVERTS, WF_KFAC_ADAPTS };

/* Conditions on a config. The last two hold only if the first does. */
bool wf_is_kfac(const wf_config *config);
/* Whether a quadratic model chooses the length of a step, in place of a learning rate. */
bool wf_kfac_has_qmodel(const wf_config *config);
/* Whether the setting `momentum` is read. */
bool wf_kfac_has_momentum(const wf_config *config);

/* Refuses settings that do not go together. */
bool wf_kfac_check(const wf_config *config, wf_error *err);
wf_kfac_find_options wf_kfac_options(const wf_config *config);
wf_rhythm wf_kfac_rhythm(const wf_config *config);

/* Sets the objective's model, and its loss to the one that is to be differentiated. */
void wf_kfac_study(wf_graph *g, wf_objective *objective);
/* The step of one occasion. The gradients have their penalties, but are not yet clipped. */
void wf_kfac_step(const wf_stepping *s, const wf_objective *objective, int occasion);

#endif
