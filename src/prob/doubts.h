/* Whether to believe a fit, in sentences that name the parameters and the remedy. */
#ifndef WF_PROB_DOUBTS_H
#define WF_PROB_DOUBTS_H

#include "src/prob/draws.h"

/* Sets the warnings and the verdict of a summary that has a row for each of the columns. */
bool wf_summary_judge(wf_summary *summary, const wf_draws *draws, const wf_columns *columns,
                      wf_error *err);

#endif
