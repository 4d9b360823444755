/* The benchmarks. Things that are compared take turns, round after round, so that a machine whose
 * speed drifts treats them alike; each figure is a median over the rounds. */
#ifndef WF_TESTS_BENCH_H
#define WF_TESTS_BENCH_H

#include <jansson.h>
#include <stdint.h>

#include "src/graph/graph.h"

enum { MAX_ROUNDS = 99 };

typedef struct {
    int count;
    double values[MAX_ROUNDS];
} samples;

void samples_add(samples *s, double value);
/* 0.5 gives the median, 0 the lowest and 1 the highest. There must be a sample. */
double samples_quantile(const samples *s, double share);
double samples_median(const samples *s);

typedef struct {
    int status; /* the exit status; -1 if it was killed or could not be started */
    double peak_mib;
    char output[4096]; /* the end of its standard output and error */
} child;

/* Runs a program to its end. `words` ends in NULL, and the first is looked for on the PATH. */
child child_run(const char *const *words);
/* What the latest child_run printed, as a new reference; NULL if that was not JSON. */
json_t *child_json(void);

/* When some text first appeared. */
typedef struct {
    const char *text;
    double seconds; /* since the program was started; 0 if it never did */
    char line[256]; /* what had arrived by then, from that text on */
} cue;

/* Like child_run, but on a terminal, where a program shows its progress at once. */
child child_watch(const char *const *words, cue *awaited);

/* The CPU time of the programs that have ended so far. */
double children_seconds(void);

/* The Python that can import a module, or NULL. Says which it is. */
const char *bench_find_peer(const char *title, const char *module);

/* A new graph: the target of a model in densities.lua. */
wf_graph *bench_density(const char *model, int64_t rows, wf_error *err);
/* Sets the seconds of a gradient of a model in densities.lua on 1, 2, ... `devices` devices. */
bool bench_gradient(const char *model, int64_t rows, int devices, double *seconds, wf_error *err);

/* Random text, to train on. */
bool bench_write_text(const char *path, int mebibytes, wf_error *err);

/* What so many cores can do at once, at best, with the instructions of the active kernel set. Each
 * is 0 where it is unknown. */
double ceiling_flops(int cores, bool bfloat16);
/* The bytes a second at which they can read that many again and again, each its share. */
double ceiling_reading(int cores, int64_t bytes);

/* Each prints a table. */
void bench_prompt(int rounds);
bool bench_checkpoints(wf_error *err);
bool bench_export(const char *weft, int rounds, wf_error *err);
bool bench_products(wf_error *err);
bool bench_catalog(int rounds, wf_error *err);
bool bench_plotting(int rounds, wf_error *err);
bool bench_posteriors(const char *weft, int rounds, wf_error *err);
/* `names` ends in NULL, and picks rows; if it is empty, all are measured. */
bool bench_speed(const char *weft, int rounds, char *const *names, wf_error *err);
bool bench_layouts(int rounds, char *const *names, wf_error *err);
bool bench_kfac(const char *weft, int rounds, wf_error *err);
bool bench_watching(int rounds, wf_error *err);

#endif
