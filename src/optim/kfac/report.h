/* Which block each parameter has got, for people. */
#ifndef WF_OPTIM_KFAC_REPORT_H
#define WF_OPTIM_KFAC_REPORT_H

#include <jansson.h>

#include "src/optim/kfac/find.h"

/* A new reference to {"estimation", "notice", "blocks"}, whose notice is optional. Each block is
 *
 *     {"layer", "weight", "bias", "kind", "approximation", "factors", "uses", "empirical"}
 *
 * It may lack the name of its weight or of its bias. "factors" has their sizes, as "65 x diag
 * 5000". "empirical" says that no likelihood depends on it, so that it has the data's gradients. */
json_t *wf_kfac_report(const wf_kfac_model *model, wf_error *err);
/* Adds a table of a report. Blocks that differ only in the numbers in their names share a line. */
void wf_kfac_report_table(const json_t *report, wf_text *text);

#endif
