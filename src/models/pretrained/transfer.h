/* Copying a checkpoint's tensor into a variable, whose elements may be in another order. */
#ifndef WF_MODELS_PRETRAINED_TRANSFER_H
#define WF_MODELS_PRETRAINED_TRANSFER_H

#include "src/engine/engine.h"
#include "src/graph/safetensors.h"
#include "src/models/pretrained/architecture.h"

typedef struct {
    const wf_safetensors *file;
    const wf_safetensor *tensor;
    wf_stored_place place;
    wf_engine *engine;
    int variable;
    float *whole;         /* where it goes, if there is no engine */
    int64_t start;        /* of one expert's elements in the variable */
    int64_t stored_start; /* and in the tensor */
} wf_transfer;

/* A tensor without experts fills the variable `copies` times over. It sets the two starts. */
bool wf_transfer_run(wf_transfer *t, int64_t copies, wf_error *err);

#endif
