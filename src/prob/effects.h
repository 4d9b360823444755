/* The effects of treatments, from a table of a causal model's predictions. */
#ifndef WF_PROB_EFFECTS_H
#define WF_PROB_EFFECTS_H

#include <jansson.h>

#include "src/prob/effect_table.h"

#define WF_USUAL_TRIM 0.03

enum { WF_MOST_EFFECT_WARNINGS = 4 };

typedef struct {
    double trim; /* rows are dropped unless trim < g < 1 - trim */
    wf_outcome_kind outcome;
    /* Optional. An arm is given by its label, or by its number from 0. */
    const char *control; /* the first */
    const char *treated; /* each other in turn */
    const char *split;   /* "test" takes the rows where `in_test` is 1 */
} wf_effects_options;

/* Two arms, compared on the rows that got either. Arrays are by arm, the control first. */
typedef struct {
    int arms[2];
    wf_phrase names[2];
    WF_LIST(double) propensities[2]; /* of all those rows, before trimming */
    int64_t dropped[2];
    int64_t kept;
    int64_t missing; /* outcomes, among the kept */
    wf_effect_estimates estimates;
    double truth[WF_ESTIMANDS]; /* on the kept rows, from y0 and y1; or NaN */
    wf_phrase warnings[WF_MOST_EFFECT_WARNINGS];
    int warning_count;
} wf_contrast;

/* Start from {0}, and clear it whatever the outcome. */
typedef struct {
    double trim;
    WF_LIST(wf_contrast) contrasts;
} wf_effects;

/* "binary" or "real"; NULL leaves it to the values. */
bool wf_outcome_kind_named(const char *name, wf_outcome_kind *kind, wf_error *err);
/* Refuses what is wrong whatever the predictions are. The next two do so too. */
bool wf_effects_check(const wf_effects_options *options, wf_error *err);
bool wf_effects_of_table(wf_effects *effects, const wf_table *predictions,
                         const wf_effects_options *options, wf_error *err);
bool wf_effects_of_file(wf_effects *effects, const char *path, const wf_effects_options *options,
                        wf_error *err);
void wf_effects_clear(wf_effects *effects);

/* "arm 1 against arm 0" */
wf_phrase wf_contrast_title(const wf_contrast *contrast);
/* Adds a table for each contrast, with no newline after the last. It leaves out the warnings. */
void wf_effects_describe(const wf_effects *effects, wf_text *text);
/* A new reference, or NULL if memory ran out. */
json_t *wf_contrast_json(const wf_contrast *contrast);

#endif
