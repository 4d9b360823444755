/* The table of speeds. Each row compares one quantity of two pieces of work. */
#ifndef WF_TESTS_BENCH_SPEED_H
#define WF_TESTS_BENCH_SPEED_H

#include "tests/bench/bench.h"

enum { MOST_PEERS = 3 };

/* What a pretrained model does, by its name in peers/encoders.py, to some examples of a file.
 */
typedef struct {
    const char *task;
    const char *model;
    const char *data; /* under $WEFT_DATA */
    int examples;
} encoding;

/* Training or decoding, as weft's command line gives it. */
typedef struct {
    const char *title; /* for when it is what a row compares with */
    const char *preset;
    int steps;
    int units; /* tokens or frames in a step */
    const char *settings;
    const char *mesh; /* NULL for the default, with a device on each core */
    const char *layout;
    int ranks;    /* above 0, it trains under mpirun, and its memory is that of the largest rank */
    bool tcp;     /* between them, on loopback; otherwise they share memory */
    int text_mib; /* 0 for moving_shapes */
    bool bfloat16;
    int beam;                      /* above 0, the model decodes, and a step is one token */
    const char *peers[MOST_PEERS]; /* those that can do the same, by their names in peers/ */
    encoding pretrained;           /* if it has a task, a step is one example */
} work;

typedef enum { RATE, STEP_TIME, START_TIME, PEAK_MEMORY, QUANTITIES } quantity;

typedef struct {
    double of[QUANTITIES]; /* in units a second, seconds, seconds and MiB */
} reading;

typedef struct {
    const char *name;
    const char *title;
    quantity quantity;
    double target; /* for the ratio: the least of a rate, and the most of the others; or 0 */
    const work *ours;
    const work *other; /* NULL to compare with the best of the peers */
    const char *peer;  /* optional: in place of the best */
} speed_row;

/* Ends in a row without a name. */
extern const speed_row speed_rows[];

/* Why it cannot be done here, or NULL. */
const char *work_obstacle(const work *w);
bool work_in_weft(const char *weft, const work *w, reading *out, wf_error *err);
bool work_in_peer(const char *python, const char *peer, const work *w, reading *out, wf_error *err);

/* What a step needs by weft's cost model, on one device, where nothing is done twice. */
typedef struct {
    double flops; /* in training */
    int64_t weight_bytes;
} work_cost;

bool work_plan(const char *weft, const work *w, work_cost *out, wf_error *err);

#endif
