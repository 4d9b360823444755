/* Questions about passages, from files in the format of SQuAD 1.1 and 2.0. */
#ifndef WF_DATA_SQUAD_H
#define WF_DATA_SQUAD_H

#include <jansson.h>

#include "src/base/memory.h"
#include "src/data/spool.h"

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
    /* Where an answer lies: the first whose `answer_start` leads to its text, or else the first
     * that the passage contains, as near to its `answer_start` as it occurs. Else it is empty. */
    wf_extent place;
} wf_question;

/* Questions that have one kind of flaw. */
typedef struct {
    int64_t count;
    wf_phrase first; /* its place in the file, and what is wrong */
} wf_flawed_questions;

/* Start from {0}. It owns every string of its questions. */
typedef struct {
    WF_LIST(wf_question) list; /* in the file's order */
    int64_t unanswerable;
    wf_flawed_questions mended; /* their places were found by their texts */
    wf_flawed_questions lost;   /* they have answers, but none is in the passage */
    json_t *document;
    wf_arena arena;
} wf_questions;

/* Reads a file, which may be gzip. An error names the file and the place in it, such as
 * data[0].paragraphs[2].qas[1]. Ids must differ. Clear the questions whatever the outcome. */
bool wf_squad_read(const char *path, wf_questions *questions, wf_error *err);
/* The same, from the bytes of the file `label`. */
bool wf_squad_parse(const char *label, wf_passage bytes, wf_questions *questions, wf_error *err);
void wf_questions_clear(wf_questions *questions);

#endif
