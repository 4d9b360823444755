/* Cutting text into the words that no subword crosses. */
#ifndef WF_DATA_WORDS_H
#define WF_DATA_WORDS_H

#include <stdint.h>

enum {
    WF_LONGEST_WORD = 64,
    WF_WORD_REACH = WF_LONGEST_WORD + 8, /* no later byte bears on where a word ends */
};

/* The bytes in the first word of a text that is not empty. A word is a run of letters, of digits or
 * of one other sign, with the space before it, or else a run of white space. */
int wf_word_length(const char *text, int64_t length);
/* The last place after its first byte where a word begins with a space, so that a text can be cut
 * there without changing its words; its length if there is none. */
int64_t wf_last_word_start(const char *text, int64_t length);

#endif
