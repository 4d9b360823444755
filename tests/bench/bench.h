/* The benchmarks. Things that are compared take turns, round after round, so that a machine whose
 * speed drifts treats them alike; each figure is a median over the rounds. */
#ifndef WF_TESTS_BENCH_H
#define WF_TESTS_BENCH_H

#include <stdint.h>

#include "src/base/error.h"

enum { MAX_ROUNDS = 99 };

typedef struct {
    int count;
    double values[MAX_ROUNDS];
} samples;

void samples_add(samples *s, double value);
/* 0.5 gives the median, 0 the lowest and 1 the highest. There must be a sample. */
double samples_quantile(const samples *s, double share);

typedef struct {
    int status; /* the exit status; -1 if it was killed or could not be started */
    double peak_mib;
    char output[4096]; /* the end of its standard output and error */
} child;

/* Runs a program to its end. `words` ends in NULL, and the first is looked for on the PATH. */
child child_run(const char *const *words);

/* The CPU time of the programs that have ended so far. */
double children_seconds(void);

/* The Python that can import a module, or NULL. Says which it is. */
const char *bench_find_peer(const char *title, const char *module);

/* Sets the seconds of a gradient of a model in densities.lua on 1, 2, ... `devices` devices. */
bool bench_gradient(const char *model, int64_t rows, int devices, double *seconds, wf_error *err);

/* A MiB of random text, to train on. */
bool bench_write_text(const char *path, wf_error *err);

/* Each prints a table. */
void bench_prompt(int rounds);
bool bench_checkpoints(wf_error *err);
bool bench_export(const char *weft, int rounds, wf_error *err);
bool bench_products(wf_error *err);
bool bench_catalog(int rounds, wf_error *err);
bool bench_plotting(int rounds, wf_error *err);
bool bench_posteriors(const char *weft, int rounds, wf_error *err);
bool bench_training(const char *weft, int rounds, wf_error *err);
bool bench_watching(int rounds, wf_error *err);

#endif
