/* Data sets. An example is a pure function of the seed, the split and its index, so a run's place
 * in its data is its step, and each device makes only its own stripe of a batch. Batches are
 * planned in batches.h. */
#ifndef WF_DATA_DATASET_H
#define WF_DATA_DATASET_H

#include "src/base/memory.h"
#include "src/base/random.h"
#include "src/base/registry.h"
#include "src/data/files.h"
#include "src/graph/graph.h"

/* The dimension that counts examples. It comes first in every input that data feeds. */
#define WF_BATCH "batch"

/* One input of a model, for one example: its shape lacks the batch. */
typedef struct {
    const char *name;
    wf_dtype dtype;
    wf_shape shape;
    wf_dim levels; /* what its values stand for, if they are classes and that is known; or {0} */
} wf_field;

enum { WF_MAX_FIELDS = 256 };

/* What a model wants of each example. The length of a window and the size of a frame are read from
 * here. */
typedef struct {
    int count;
    wf_field fields[WF_MAX_FIELDS];
} wf_form;

/* Examples of the training split go on without end, epoch after epoch, in an order that the seed
 * chooses. Those of the held-out split do not depend on the seed, any first few of them are a fair
 * sample of all, and they start again after the last. */
typedef struct {
    uint64_t seed;
    wf_split split;
    int64_t index; /* from 0 */
} wf_example;

/* In tokens, WF_EOS included. The target is the length of the field "tokens", and of any other that
 * shares its dimension. */
typedef struct {
    int64_t source;
    int64_t target;
} wf_lengths;

enum { WF_MEASURED_AT_ONCE = 512 };

typedef struct wf_data_kind wf_data_kind;

/* Opening finds what the data is, whatever model will read it. It is then made ready for one, by a
 * function of its kind (texts.h, pictures/set.h), after which any thread may read it. */
typedef struct {
    const wf_data_kind *kind;
    char *source;   /* opens it again: an absolute path or a built-in name; else only a label */
    bool in_memory; /* `source` is only a label, so a recipe keeps the data itself */
    bool holds_none_out; /* by design, so a run on it is never evaluated */
    uint64_t digest;
    void *state;        /* the kind's */
    int64_t lost_reads; /* wf_spool_lost_reads() when it was opened */
} wf_dataset;

/* How the names of the tensors begin in which data is kept with a run. */
#define WF_PACKED_DATA "data/"

struct wf_data_kind {
    const char *name;    /* "text", "moving_shapes" */
    const char *content; /* what a family asks for: "text", "images", "tensors", ... */
    const char *help;
    bool generated;      /* it is opened by its name, and reads no file */
    int version;         /* of a generated one: raise it when its examples change */
    bool takes_held_out; /* a source may be "FILE,HELD_OUT" */

    /* A generated kind that keeps no state needs nothing from here to `check`. */
    size_t state_size;
    const void *format; /* optional: for functions that serve several kinds */

    /* These three fill a state that is all zeros, and set the digest. The first adds a source that
     * opens the same from any folder. The second reads tensors in which the data was packed, and
     * the third, which is optional, what one file would hold. */
    bool (*open)(wf_dataset *data, const char *source, wf_text *absolute, wf_error *err);
    bool (*unpack)(wf_dataset *data, const wf_bundle *tensors, wf_error *err);
    bool (*parse)(wf_dataset *data, const char *label, wf_passage bytes, wf_error *err);
    void (*clear)(wf_dataset *data);
    /* Optional: whether the source looks like its own. */
    bool (*recognizes)(const char *source);
    /* What it holds in each split, and then any warnings, a line each. */
    bool (*describe)(const wf_dataset *data, wf_text *text, wf_error *err);
    /* Optional: false if a file that is read where it lies has been written to. */
    bool (*is_intact)(const wf_dataset *data);

    /* Fails unless both splits can give examples of this form. The next two may assume so. */
    bool (*check)(const wf_dataset *data, const wf_form *form, wf_error *err);
    /* The examples in one pass over a split. */
    int64_t (*count)(const wf_dataset *data, const wf_form *form, wf_split split);
    /* Writes the whole of each field of the form, row-major, to fields[i]. */
    void (*fill)(const wf_dataset *data, const wf_form *form, wf_example example,
                 void *const *fields);
    /* Only where examples differ in length, and are padded. A plan then chooses their order, so the
     * index that `fill` gets is an `item`: a place in the split. It measures `count` items from
     * `first` on, at most WF_MEASURED_AT_ONCE. */
    void (*measure)(const wf_dataset *data, wf_split split, int64_t first, int count,
                    wf_lengths *lengths);
};

/* The rows are wf_data_kind. Built-in ones are listed in dataset.c. */
wf_registry *wf_data_kinds(void);

/* What a source seems to hold: "text", unless it is generated or some kind recognizes it. */
const char *wf_source_content(const char *source);
/* `source` is the name of a generated data set, or a path. Either must hold `content`. */
wf_dataset *wf_dataset_open(const char *source, const char *content, wf_error *err);
/* The same with a file of held-out data, unless that is NULL. Fails if the kind takes none. */
wf_dataset *wf_dataset_open_both(const char *source, const char *held_out, const char *content,
                                 wf_error *err);
/* From a copy of what a file of text would hold: for pairs, TSV. */
wf_dataset *wf_dataset_from_memory(const char *label, const char *content, const void *bytes,
                                   int64_t count, wf_error *err);
/* Whether there is packed data among the tensors, and a data set of it. */
bool wf_dataset_is_packed(const wf_bundle *tensors);
wf_dataset *wf_dataset_unpack(const char *label, const char *content, const wf_bundle *tensors,
                              wf_error *err);
/* Fails if a large file, which is read where it lies, has been written to since it was opened, or
 * if the disk has failed a read. */
bool wf_dataset_check_intact(const wf_dataset *data, wf_error *err);
/* Accepts NULL. */
void wf_dataset_free(wf_dataset *data);
/* Its source, the size of each split, and any warnings. Pictures are read through for this. */
bool wf_dataset_describe(const wf_dataset *data, wf_text *text, wf_error *err);
/* "xxh3:0123456789abcdef" */
wf_phrase wf_dataset_digest(const wf_dataset *data);

/* Adds to `feeds` one tensor for each field, [batch = count, ...], from `first` on. */
bool wf_dataset_batch(const wf_dataset *data, const wf_form *form, wf_example first, int64_t count,
                      wf_bundle *feeds, wf_error *err);

/* The inputs of a graph that start with the batch, whose size is put in `batch`. */
bool wf_form_of_graph(const wf_graph *g, wf_form *form, int64_t *batch, wf_error *err);
/* The position of a field, or -1. */
int wf_form_find(const wf_form *form, const char *name);
/* The length of an int32 field of one dimension, or 0 if the form has no such field. */
int64_t wf_form_sequence(const wf_form *form, const char *name);
int64_t wf_field_bytes(const wf_field *field);
/* Adds a tensor of zeros for `count` examples to `feeds`, and returns its data, to be filled. */
void *wf_field_batch(const wf_field *field, int64_t count, wf_bundle *feeds, wf_error *err);

/* For kinds: which of `count` items an example is. Each epoch of the training split is a new
 * permutation, and the held-out split has a fixed one. */
int64_t wf_example_item(wf_example example, int64_t count);
/* For kinds: a key that all the examples of one epoch share. */
wf_key wf_example_epoch(wf_example example, int64_t count);

#endif
