/* Files and data sets for the tests of corpora. */
#ifndef WF_TESTS_DATA_CORPORA_H
#define WF_TESTS_DATA_CORPORA_H

#include "src/data/texts.h"
#include "tests/support/program.h"

/* Makes the folders that the file is in. It is gzip if its name ends in .gz. */
void corpus_write_bytes(const char *name, const void *bytes, int64_t count);
void corpus_write(const char *name, const char *text);
/* A cmocka fixture that makes the scratch folder the current one. */
int enter_scratch(void **state);

/* These fail the test if they cannot. */
wf_dataset *corpus_open(const char *source, const char *content);
wf_dataset *corpus_hold(const char *content, const char *text);

/* The message with which a source is refused. */
wf_error corpus_refusal(const char *source, const char *content);
/* A split as "source>target|source>target|", or for running text as "line|line|". */
wf_phrase corpus_listing(const wf_dataset *data, wf_split split);

/* Adds a seeded sentence of so many words, of which a few are common and many are rare. */
void add_made_up_words(wf_text *text, wf_random *random, int64_t count);

#endif
