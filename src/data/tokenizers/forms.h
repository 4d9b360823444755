/* The steps of normalization that look at several characters together. All append to `out`. */
#ifndef WF_DATA_TOKENIZERS_FORMS_H
#define WF_DATA_TOKENIZERS_FORMS_H

#include "src/data/tokenizers/chars.h"

/* Unicode's NFD, or NFKD. */
bool wf_decompose(wf_stretch text, bool compatibility, wf_chars *out, wf_error *err);
/* From those to NFC, or NFKC. */
bool wf_compose(wf_stretch text, wf_chars *out, wf_error *err);

/* SentencePiece's table of replacements. Start from {0}, and free its `bytes`. */
typedef struct {
    uint8_t *bytes; /* a count of bytes, a double-array trie of that size, and strings */
    int64_t size;
    int64_t units; /* of the trie */
} wf_charsmap;

bool wf_charsmap_read(wf_charsmap *map, const char *base64, wf_error *err);
bool wf_charsmap_apply(const wf_charsmap *map, wf_stretch text, wf_chars *out, wf_error *err);

#endif
