/* Scores of translations, as sacreBLEU defines them by default, and of answers, as SQuAD 1.1 does.
 * All are of the whole corpus, from 0 to 100. Texts are UTF-8. */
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

typedef struct {
    const char *given; /* NULL if there is no prediction, which scores 0 */
    /* The best of them counts. With none, only an empty answer is right, as in SQuAD 2.0. */
    const char *const *golds;
    int64_t gold_count;
} wf_attempt;

typedef struct {
    double exact_match;
    double f1;
} wf_answer_scores;

/* The means over one attempt or more. */
bool wf_score_answers(const wf_attempt *attempts, int64_t count, wf_answer_scores *scores,
                      wf_error *err);

#endif
