/* Reading running text into a corpus, from a file or from the files of a folder. Any may be gzip.
 */
#ifndef WF_DATA_TEXT_FILES_H
#define WF_DATA_TEXT_FILES_H

#include "src/data/corpus.h"

/* If the names in a folder give both a training split and another, only the files so named are
 * read. Adds the absolute path to `absolute`. */
bool wf_running_text_read(wf_corpus *corpus, const char *path, wf_text *absolute, wf_error *err);
/* From what a file would hold. */
bool wf_running_text_parse(wf_corpus *corpus, const char *label, wf_passage text, wf_error *err);

#endif
