/* What a pretrained wf_vocab holds, and the row that each kind of tokenizer is.
 *
 * A text is cut at the literal tokens, normalized, cut at the literals that match only then, and
 * given to its kind a stretch at a time. */
#ifndef WF_DATA_TOKENIZERS_KIND_H
#define WF_DATA_TOKENIZERS_KIND_H

#include "src/data/tokenizer.h"
#include "src/data/tokenizers/links.h"
#include "src/data/tokenizers/members.h"
#include "src/data/tokenizers/normalize.h"

typedef struct wf_tokenizer wf_tokenizer;

typedef struct {
    const char *spelling; /* NULL for an id that no token has */
    bool literal;         /* is taken whole wherever a text spells it */
    bool special;
    bool normalized;     /* a literal that is looked for in the normalized text */
    bool single_word;    /* one that no letter or digit may touch */
    bool lstrip, rstrip; /* one that takes the spaces on that side with it */
} wf_entry;

/* One place of a model's input. In a kind's row `what` is a wf_special, and elsewhere an id. */
enum { WF_SLOT_FIRST = -2, WF_SLOT_SECOND = -3, WF_MOST_SLOTS = 8 };

typedef struct {
    int count;
    struct {
        int32_t what;
        int32_t segment;
    } slots[WF_MOST_SLOTS];
} wf_frame;

/* The state of one call, so that a tokenizer stays immutable. */
typedef struct {
    const wf_tokenizer *tokenizer;
    wf_token_list *tokens;
    wf_chars normal[2];
    wf_chars word;      /* for the kind to use */
    WF_LIST(char) room; /* likewise, through wf_cutter_room */
    wf_error *err;
} wf_cutter;

typedef struct {
    const char *name;                  /* "WordPiece" */
    const char *type;                  /* of the model in tokenizer.json */
    const char *specials[WF_SPECIALS]; /* unless the files name others */
    wf_frame frames[2];                /* of a text and of a pair, likewise */
    bool keeps_bytes;                  /* that are not UTF-8 */
    size_t model_size;

    /* Takes the model and the pre-tokenizer of tokenizer.json. */
    bool (*read_json)(wf_tokenizer *t, const json_t *root, wf_error *err);
    /* Optional: the files that serve without tokenizer.json, and how to read them. */
    const char *files[2];
    bool (*read_files)(wf_tokenizer *t, wf_error *err);
    /* Optional. A last look, once the added and special tokens are known. */
    bool (*check)(wf_tokenizer *t, wf_error *err);
    /* Optional. Frees what the model holds, which may still be all zeros. */
    void (*release)(void *model);

    /* Appends the tokens of a stretch that is normalized and not empty. */
    bool (*cut)(wf_cutter *cutter, wf_stretch text);
    /* Adds what a token prints as in the middle of a text. */
    void (*print)(const wf_tokenizer *t, const wf_entry *entry, wf_text *text);
} wf_tokenizer_kind;

extern const wf_tokenizer_kind wf_wordpiece, wf_byte_bpe, wf_unigram;

struct wf_tokenizer {
    const wf_tokenizer_kind *kind;
    void *model; /* of kind->model_size */
    wf_bundle files;
    wf_arena arena;
    WF_LIST(wf_entry) entries; /* by id */
    wf_links spellings;        /* a trie of the model's own tokens */
    wf_links literals[2];      /* tries, by whether they are `normalized` */
    int32_t specials[WF_SPECIALS];
    wf_normalizer normalizer;
    wf_frame frames[2];
    bool spaced; /* the space that a text's first token prints with is not the text's */

    /* While it is read. */
    const json_t *config; /* tokenizer_config.json, or NULL */
    const char *blamed;   /* the file that an error is in */
};

/* For reading: files.c and read.c */

/* A kept file's text, with a zero after it; NULL if there is none. It becomes the blamed one. */
const char *wf_tokenizer_file(wf_tokenizer *t, const char *name, int64_t *length);
/* The same as a new reference to an object, which stays NULL if there is no such file. */
bool wf_tokenizer_json(wf_tokenizer *t, const char *name, json_t **object, wf_error *err);
/* Gives each line of a kept file, without the white space at its end, up to the last with text. */
typedef bool wf_line_taker(wf_tokenizer *t, const char *line, int64_t length, int64_t index,
                           wf_error *err);
bool wf_tokenizer_lines(wf_tokenizer *t, const char *name, wf_line_taker *take, wf_error *err);
/* Adds one of the model's own tokens, or those of an object of spelling → id. */
bool wf_tokenizer_add(wf_tokenizer *t, const char *spelling, int64_t length, int64_t id,
                      wf_error *err);
bool wf_tokenizer_add_all(wf_tokenizer *t, json_t *vocab, wf_error *err);
/* The id of one of the model's own tokens, and of any token; or WF_NO_TOKEN. */
int32_t wf_tokenizer_own_id(const wf_tokenizer *t, const char *spelling);
int32_t wf_tokenizer_id(const wf_tokenizer *t, const char *spelling);
/* Fills in a tokenizer that has only its files. */
bool wf_tokenizer_read(wf_tokenizer *t, wf_error *err);
/* Sets the frames from a "post_processor", which may be NULL, once the special tokens are known. */
bool wf_tokenizer_read_frames(wf_tokenizer *t, const json_t *spec, wf_error *err);

/* For cutting: cut.c */

/* Appends a token for characters, of which there is at least one. Fails on an interrupt too. */
bool wf_cutter_add(wf_cutter *cutter, int32_t id, wf_stretch chars);
/* Memory of any contents, which lasts until the next call; or NULL. */
void *wf_cutter_room(wf_cutter *cutter, int64_t count, size_t size);

/* For learning: ../pieces.c and ../byte_pieces.c */

/* The character that spells a byte in byte-level BPE. */
int32_t wf_byte_stand_in(int byte);
/* What makes a subword of a vocabulary that is not pretrained. */
wf_merge wf_vocab_merge(const wf_vocab *vocab, int32_t id);
/* Whether a character is a word by itself, as punctuation is. */
bool wf_wordpiece_isolates(int32_t code);
/* Where the word ends that begins at a place which is no space. */
int64_t wf_wordpiece_word_end(wf_stretch text, int64_t at);
/* Adds a file to tensors that wf_tokenizer_load then reads. */
bool wf_tokenizer_keep(wf_bundle *files, const char *name, wf_span text, wf_error *err);

/* Between vocab.c and files.c */

/* Takes the tokenizer, even if it fails. */
wf_vocab *wf_vocab_around(wf_tokenizer *tokenizer, wf_error *err);
/* NULL unless it is pretrained. */
const wf_tokenizer *wf_vocab_tokenizer(const wf_vocab *vocab);
void wf_tokenizer_free(wf_tokenizer *t);
bool wf_tokenizer_save(const wf_tokenizer *t, wf_bundle *tensors, wf_error *err);
bool wf_tokenizer_is_saved(const wf_bundle *tensors);
wf_vocab *wf_tokenizer_load(const wf_bundle *tensors, wf_error *err);
void wf_tokenizer_describe(const wf_tokenizer *t, wf_text *text);
bool wf_tokenizer_encode(const wf_vocab *vocab, const char *text, int64_t length, wf_ids *ids,
                         wf_error *err);

#endif
