/* The columns of a causal model's predictions, found and checked. docs/causal.md names them. */
#ifndef WF_PROB_EFFECT_TABLE_H
#define WF_PROB_EFFECT_TABLE_H

#include "src/data/table.h"
#include "src/prob/estimators.h"

enum { WF_MOST_EFFECT_ARMS = 64 };

typedef enum { WF_OUTCOME_FROM_VALUES, WF_OUTCOME_BINARY, WF_OUTCOME_REAL } wf_outcome_kind;

/* The column that marks a split's rows: "in_dev" for "val" or any other name of that split. */
wf_phrase wf_effect_split_column(const char *split);

/* It borrows its columns. */
typedef struct {
    int64_t count;
    wf_dim arms; /* with labels, if the treatment is a categorical */
    bool binary;
    const wf_tensor *treatment;
    const wf_tensor *outcome;
    const wf_tensor *q[WF_MOST_EFFECT_ARMS];
    /* By whether the outcome is observed, and by arm. Without `prob_y_obs` there is only g[1]; and
     * g[1][0] is NULL if the one column `g` stands for both arms. */
    const wf_tensor *g[2][WF_MOST_EFFECT_ARMS];
    const wf_tensor *prob_y_obs;
    const wf_tensor *chosen;       /* optional: 1 for the rows of the split */
    const wf_tensor *potential[2]; /* optional: y0 and y1, of a simulation with two arms */
} wf_effect_table;

/* `split` may be NULL. */
bool wf_effect_table_open(wf_effect_table *t, const wf_table *table, wf_outcome_kind kind,
                          const char *split, wf_error *err);
/* A row that is in one of `arms`, the control and the treated, as if there were no others. Its g
 * is NaN if neither has any chance. */
wf_effect_row wf_effect_table_row(const wf_effect_table *t, int64_t index, const int arms[2]);

#endif
