/* Everything needed to compute a run again. It is data: nothing in it is ever executed. */
#ifndef WF_RUN_RECIPE_H
#define WF_RUN_RECIPE_H

#include <jansson.h>

#include "src/graph/tensor.h"

/* Start from {0}. Strings are from malloc, and JSON values are owned references; any may be NULL
 * except `kind`. */
typedef struct {
    char *kind;  /* a row of the registry of kinds: "train", "infer" */
    char *model; /* the preset, or a short description of a joint */
    char *name;  /* chosen by the user */
    uint64_t seed;
    int64_t steps; /* the step to reach */
    char *mesh;
    char *layout;
    char *teamwork; /* arrangement.h reads and writes these three */
    char *data;     /* a path, or the name of a built-in data set */
    char *data_digest;
    char *version;     /* of weft */
    char *kernels;     /* the kernel set */
    int ranks;         /* that compute it this time, which wf_run_begin tells the recorder */
    char *source;      /* the command, or the lines typed, that made the run */
    json_t *config;    /* setting → value */
    json_t *options;   /* whatever else the kind needs */
    json_t *graphs;    /* name → saved graph */
    wf_bundle tensors; /* the constants of those graphs */
    json_t *changes;   /* to the config, made while it ran: see changes.h */
} wf_recipe;

/* Replaces one of a recipe's strings with a copy of `text`, which may be NULL. */
bool wf_recipe_set(char **field, const char *text, wf_error *err);
/* Options that are steps, and 0 if absent. This one is the step that a fork began from. */
#define WF_FORK_STEP "fork_step"
int64_t wf_recipe_step(const wf_recipe *recipe, const char *option);
bool wf_recipe_set_step(wf_recipe *recipe, const char *option, int64_t step, wf_error *err);
void wf_recipe_clear(wf_recipe *recipe);

/* Where a recipe's strings and JSON values are. */
typedef struct {
    char **strings[11];
    json_t **values[4];
} wf_recipe_fields;

wf_recipe_fields wf_fields_of(wf_recipe *recipe);

#endif
