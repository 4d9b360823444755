/* Questions about passages, from files in the format of SQuAD 1.1 and 2.0. */
#ifndef WF_DATA_SQUAD_H
#define WF_DATA_SQUAD_H

#include <jansson.h>

#include "src/base/memory.h"

/* The bytes [begin, end) of a passage. */
typedef struct {
    int64_t begin;
    int64_t end;
} wf_extent;

typedef struct {
    const char *id;
    const char *title; /* of its article, or "" */
    const char *question;
    const char *passage; /* the questions of one paragraph share the pointer */
    /* NULL if the file keeps them back. A count of 0 otherwise says that the passage has none. */
    const char *const *answers;
    int64_t answer_count;
    /* Where the first answer that has an `answer_start` lies; empty if none has. */
    wf_extent place;
} wf_question;

/* Start from {0}. It owns every string of its questions. */
typedef struct {
    WF_LIST(wf_question) list; /* in the file's order */
    json_t *document;
    wf_arena arena;
} wf_questions;

/* Reads a file, which may be gzip. An error names the file and the place in it, such as
 * data[0].paragraphs[2].qas[1]. Ids must differ, and an `answer_start` must lead to its text.
 * Clear the questions whatever the outcome. */
bool wf_squad_read(const char *path, wf_questions *questions, wf_error *err);
void wf_questions_clear(wf_questions *questions);

#endif
