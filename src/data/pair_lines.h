/* Checking the lines of files of pairs, and adding them to a corpus. Errors give file and line. */
#ifndef WF_DATA_PAIR_LINES_H
#define WF_DATA_PAIR_LINES_H

#include "src/data/corpus.h"

/* Counted from 1; {0} for a file that must have exactly two. */
typedef struct {
    int64_t source;
    int64_t target;
} wf_columns;

bool wf_pairs_add_aligned(wf_corpus *corpus, const char *sources, const char *targets,
                          wf_error *err);
/* Blank rows are passed over, and so is the header "source<tab>target". */
bool wf_pairs_add_rows(wf_corpus *corpus, const char *name, wf_passage rows, wf_columns columns,
                       wf_error *err);

#endif
