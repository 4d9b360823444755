/* Labelled texts: the rows of a table, each with a text or two and whatever is known of them.
 *
 * Opening reads the cells of "FILE", or of "FILE,HELD_OUT". The model's content then says what they
 * are for, with wf_labelled_ready. Rows are numbered from 0 through both files. An example has:
 *
 *     "tokens", "segments", "mask"   int32 [length], with the padding last, where the mask is 0
 *     "present"                      1, so that it is 0 in a row that only pads a batch
 *
 * and the fields that the content gives, in any type. */
#ifndef WF_DATA_LABELLED_H
#define WF_DATA_LABELLED_H

#include <jansson.h>

#include "src/data/cells.h"
#include "src/data/dataset.h"
#include "src/data/tokenizer.h"

extern const wf_data_kind wf_labelled_data;

/* Of copies, which each run on it keeps. `held_out` may be NULL. */
wf_dataset *wf_dataset_of_cells(const char *label, const wf_cells *cells, const wf_cells *held_out,
                                wf_error *err);

/* The rest take a data set of this kind. */

/* Borrowed: the first file's for WF_SPLIT_TRAIN; for WF_SPLIT_EVAL the second's, or NULL. */
const wf_cells *wf_labelled_cells(const wf_dataset *data, wf_split file);
/* Of both files. */
int64_t wf_labelled_rows(const wf_dataset *data);
/* Adds the tensors that wf_dataset_unpack reads. */
bool wf_labelled_pack(const wf_dataset *data, wf_bundle *tensors, wf_error *err);
/* Borrowed, and for changing: an object of the settings that were chosen with the data, such as
 * text_column, for a content to suggest. They are no part of the digest. */
json_t *wf_labelled_choices(const wf_dataset *data);

/* A column of both files. */
typedef struct {
    const char *name;
    const wf_cells *files[2];
    int64_t positions[2];
    int64_t rows;
} wf_column;

/* Fails unless each file has it, and then lists the columns that the file has. */
bool wf_labelled_column(const wf_dataset *data, const char *name, wf_column *column, wf_error *err);
const char *wf_column_at(const wf_column *column, int64_t row);
/* "row 3 of 'dev.tsv'" */
wf_phrase wf_column_place(const wf_column *column, int64_t row);
/* Fails if a cell is blank. */
bool wf_column_check_texts(const wf_column *column, wf_error *err);

/* The next two return a new float64 tensor over the rows. With `gaps` a missing cell is NaN;
 * without it is an error that gives its place, as any other fault does. */
wf_tensor *wf_column_numbers(const wf_column *column, bool gaps, wf_error *err);
/* A categorical (categorical.h). Without `classes`, they are those of the first file, sorted; "1.0"
 * is "1". */
wf_tensor *wf_column_classes(const wf_column *column, const wf_labels *classes, bool gaps,
                             wf_error *err);

/* The position of the class that a cell names, or -1. */
int64_t wf_class_of_cell(const wf_labels *classes, const char *cell);

/* For free(): the split of each row. Those of a second file are held out. Without one, `share` of
 * the rows are, scattered and the same whatever the seed; at least one, unless it is 0. */
wf_split *wf_labelled_divide(const wf_dataset *data, double share, wf_error *err);

typedef struct {
    /* Without a vocabulary the rows have no text, and give only the other fields. */
    const wf_vocab *vocab;
    const char *text; /* the names of columns */
    const char *pair; /* NULL or "" if there is one text */
    int64_t length;   /* of an input in tokens, at most */
    /* Each has the rows as its first dimension, and is the field of its name. */
    const wf_bundle *fields;
    /* Of each row. One of WF_SPLIT_TEST is in no batch. If none is WF_SPLIT_EVAL, the data holds
     * none out. */
    const wf_split *splits;
} wf_labelled_use;

/* Tokenises the texts, and keeps what it needs of `use`. An empty text is an error. If any are too
 * long and lose their ends, `warning` says so; else it is left alone. */
bool wf_labelled_ready(wf_dataset *data, const wf_labelled_use *use, wf_error *warning,
                       wf_error *err);

#endif
