/* Tensors that share a dimension of examples, as a network reads them. */
#ifndef WF_DATA_FIELDS_H
#define WF_DATA_FIELDS_H

#include "src/data/dataset.h"

/* Start from {0}, and clear it whatever the outcome. */
typedef struct {
    wf_dim examples; /* as the user has it, with any labels; no name if there is only one */
    /* Each begins with that dimension, as WF_BATCH. A categorical is int32, and has its levels. */
    wf_bundle tensors;
    wf_phrase remark; /* a choice that the user should hear of, or "" */
} wf_fields;

/* Takes all that are given, with real numbers as `real`. If `examples` is NULL it is WF_BATCH, or
 * else the one dimension that all have, or else the one that all begin with. */
bool wf_fields_gather(wf_fields *fields, const wf_bundle *given, const char *examples,
                      wf_dtype real, wf_error *err);
/* Takes those that the form asks for, in its types and orders of dimensions, and with the class
 * values of its levels. The examples run along the one dimension that the form lacks. */
bool wf_fields_match(wf_fields *fields, const wf_bundle *given, const wf_form *form, wf_error *err);
void wf_fields_clear(wf_fields *fields);

/* Describes tensors that begin with WF_BATCH. */
bool wf_form_of_fields(const wf_bundle *tensors, wf_form *form, wf_error *err);
/* A new tensor of that type, broadcast to a shape that has its dimensions in any order. */
wf_tensor *wf_tensor_arranged(wf_tensor *t, wf_dtype dtype, const wf_shape *shape, wf_error *err);
/* Of the names, shapes and values of those whose names begin with `prefix`. */
uint64_t wf_digest_of_tensors(const wf_bundle *tensors, const char *prefix);
/* The first example in which such a tensor is NaN or infinite, or -1. */
int64_t wf_field_first_gap(const wf_tensor *t);
/* A new tensor of `count` of its examples: those listed, or with NULL those from `first` on. */
wf_tensor *wf_field_rows(const wf_tensor *t, const int64_t *listed, int64_t first, int64_t count,
                         wf_error *err);

#endif
