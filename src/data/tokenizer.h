/* The tokenizers of pretrained models: WordPiece, byte-level BPE and the unigram model.
 *
 * Each is a wf_vocab, so all of vocab.h serves: a recipe keeps it, and it encodes and decodes. Its
 * ids are its files' own, so WF_PAD and WF_EOS mean nothing to it: ask wf_vocab_special. */
#ifndef WF_DATA_TOKENIZER_H
#define WF_DATA_TOKENIZER_H

#include "src/data/vocab.h"

enum { WF_NO_TOKEN = -1 };

typedef enum {
    WF_SPECIAL_PAD,
    WF_SPECIAL_UNK,
    WF_SPECIAL_CLS,
    WF_SPECIAL_SEP,
    WF_SPECIAL_MASK,
    WF_SPECIAL_BOS,
    WF_SPECIAL_EOS,
    WF_SPECIALS,
} wf_special;

typedef struct {
    int32_t id;
    int32_t segment;
    /* Its bytes in the text are [begin, end), always whole characters, so that two tokens may share
     * one. Both are 0 for a token that wf_vocab_frame added. */
    int64_t begin;
    int64_t end;
} wf_token;

/* Start from {0}, and free its `items`. */
typedef WF_LIST(wf_token) wf_token_list;

/* Whether a folder has any of the files that wf_vocab_open reads a vocabulary from. */
bool wf_folder_has_tokenizer(const char *folder);
/* Reads tokenizer.json, or else vocab.txt, or else vocab.json with merges.txt; and with any of
 * them tokenizer_config.json, if it is there. An error names the file. */
wf_vocab *wf_vocab_open(const char *folder, wf_error *err);
/* One file alone, of any name: a tokenizer.json if it ends in .json, and else a vocab.txt, which
 * lowers the case of a text unless its tokens have capitals. */
wf_vocab *wf_vocab_open_file(const char *path, wf_error *err);
/* Writes the files that an opened vocabulary came from, even if a recipe has kept it since. */
bool wf_vocab_write(const wf_vocab *vocab, const char *folder, wf_error *err);
/* The names of all such files; NULL after the last. */
const char *wf_tokenizer_file_name(int index);
/* Whether it came from wf_vocab_open. The functions below are only for one that did. */
bool wf_vocab_is_pretrained(const wf_vocab *vocab);

/* "pad", "unk", "cls", "sep", "mask", "bos" or "eos". */
const char *wf_special_name(wf_special role);
/* Its id, or WF_NO_TOKEN. */
int32_t wf_vocab_special(const wf_vocab *vocab, wf_special role);
/* Whether an id is a special token, with or without a role. */
bool wf_vocab_is_special(const wf_vocab *vocab, int32_t id);
/* The id of a token as its files spell it, such as "##ing" or "[MASK]"; or WF_NO_TOKEN. */
int32_t wf_vocab_find(const wf_vocab *vocab, const char *token);
/* That spelling, borrowed; "" for an id out of range. wf_vocab_piece has what it prints as. */
const char *wf_vocab_token(const wf_vocab *vocab, int32_t id);

/* Appends the tokens of a text, in segment 0, and adds no special ones. A special token that the
 * text spells out stays whole. Bytes that are not UTF-8 count as U+FFFD, except to byte-level BPE,
 * which keeps them. Fails only for lack of memory, or on an interrupt. */
bool wf_vocab_tokenize(const wf_vocab *vocab, const char *text, int64_t length,
                       wf_token_list *tokens, wf_error *err);

/* Tokens that someone else owns. */
typedef struct {
    const wf_token *items;
    int64_t count;
} wf_token_span;

/* How many special tokens wf_vocab_frame adds. */
int64_t wf_vocab_frame_size(const wf_vocab *vocab, bool pair);
/* Appends a model's input for one text, or for a pair if `second` is not NULL:
 *
 *     WordPiece   [CLS] A [SEP] B [SEP]    B and its [SEP] are segment 1
 *     unigram     A <sep> B <sep> <cls>    likewise, and <cls> is segment 2
 *     BPE         A B
 *
 * unless tokenizer.json has a template. To stay within `most` tokens, unless that is 0, the longer
 * text loses its last token, again and again; on a tie the second does. Fails if `most` leaves no
 * token for each text. */
bool wf_vocab_frame(const wf_vocab *vocab, const wf_token_span *first, const wf_token_span *second,
                    int64_t most, wf_token_list *input, wf_error *err);
/* Both steps, for strings. */
bool wf_vocab_input(const wf_vocab *vocab, const char *first, const char *second, int64_t most,
                    wf_token_list *input, wf_error *err);

#endif
