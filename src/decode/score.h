/* Scores of translations against references, as sacreBLEU defines them by default. Both are of the
 * whole corpus, from 0 to 100. Texts are UTF-8. */
#ifndef WF_DECODE_SCORE_H
#define WF_DECODE_SCORE_H

#include <stdint.h>

#include "src/base/text.h"

enum { WF_BLEU_ORDERS = 4 };

typedef struct {
    const char *const *hypotheses;
    const char *const *references; /* [sets][count] */
    int64_t count;
    int sets; /* references for each hypothesis; 0 counts as 1 */
} wf_translations;

typedef struct {
    double score;
    double precisions[WF_BLEU_ORDERS]; /* from 0 to 100 */
    double brevity_penalty;
    int64_t hypothesis_length; /* in words */
    int64_t reference_length;
} wf_bleu;

/* nrefs:N|case:mixed|eff:no|tok:13a|smooth:exp */
bool wf_score_bleu(const wf_translations *translations, wf_bleu *bleu, wf_error *err);
/* chrF2: nrefs:N|case:mixed|eff:yes|nc:6|nw:0|space:no */
bool wf_score_chrf(const wf_translations *translations, double *chrf, wf_error *err);

#endif
