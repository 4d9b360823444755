/* Reading pairs of sentences into a corpus. A source is one of
 *
 *     a.en,a.de        two files whose lines are aligned
 *     pairs.tsv        two columns; pairs.tsv:3-1 chooses them among any number
 *     folder:en-de     train.en and train.de, and if it has them val.* and test.*
 *     folder           the same if its name gives the direction; or train.tsv and so on
 *
 * Any file may be gzip. Lines must be UTF-8, and may end in CRLF. Spaces around a sentence
 * are dropped. In a folder where no name gives a split, all the files are for training. */
#ifndef WF_DATA_PAIR_FILES_H
#define WF_DATA_PAIR_FILES_H

#include "src/data/corpus.h"

/* Adds to `absolute` a source that means the same from any folder. */
bool wf_pairs_read(wf_corpus *corpus, const char *source, wf_text *absolute, wf_error *err);
/* From what a TSV file would hold. */
bool wf_pairs_parse(wf_corpus *corpus, const char *label, wf_passage rows, wf_error *err);

#endif
