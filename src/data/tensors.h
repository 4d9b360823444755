/* A data set of tensors in memory, which each run on it keeps. */
#ifndef WF_DATA_TENSORS_H
#define WF_DATA_TENSORS_H

#include "src/data/fields.h"

extern const wf_data_kind wf_tensors_data;

/* {0} holds out a tenth, or nothing of fewer than ten examples. */
typedef struct {
    const wf_bundle *given; /* other examples, as wf_fields_match takes them */
    bool has_share;
    double share; /* of the examples, from 0 and below 1; the same ones whatever the seed */
} wf_held_out;

wf_dataset *wf_dataset_of_fields(const char *label, const wf_fields *fields, wf_held_out held_out,
                                 wf_error *err);

/* Borrowed: the levels of a field of data that was packed among `tensors`, or NULL. */
const wf_dim *wf_tensors_levels(const wf_bundle *tensors, const char *field);

/* The rest take a data set of this kind. */

/* All the fields that it has. */
const wf_form *wf_tensors_form(const wf_dataset *data);
/* Adds the fields of one split, or with WF_SPLITS of both in turn. Fails if it has no examples. */
bool wf_tensors_split(const wf_dataset *data, wf_split split, wf_bundle *fields, wf_error *err);
int64_t wf_tensors_bytes(const wf_dataset *data);
/* Adds the tensors that wf_dataset_unpack reads. */
bool wf_tensors_pack(const wf_dataset *data, wf_bundle *tensors, wf_error *err);

#endif
