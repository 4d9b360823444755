/* Answering each line of standard input, with the editor if it is a terminal. */
#ifndef WF_UI_REPL_ANSWER_H
#define WF_UI_REPL_ANSWER_H

#include "src/base/error.h"

typedef struct {
    const char *hint; /* is shown first, at a terminal */
    /* WF_BAD_USAGE is reported, and the next line is read. */
    bool (*obey)(void *context, const char *line, wf_error *err);
    void *context;
} wf_answerer;

/* Until a line is "q", or the input ends. */
bool wf_answer_each_line(const wf_answerer *answerer, wf_error *err);

#endif
