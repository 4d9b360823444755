/* Generalised advantage estimation (Schulman et al. 2016). */
#ifndef WF_AGENTS_ADVANTAGES_H
#define WF_AGENTS_ADVANTAGES_H

#include <stdbool.h>
#include <stdint.h>

/* Some steps of a batch of games. */
typedef struct {
    int64_t steps;
    int64_t games;
    const float *rewards; /* [steps, games] */
    const bool *done;     /* [steps, games]: that step's action ended the episode */
    const float *values;  /* [steps + 1, games]: before each step, and after the last */
} wf_trajectories;

/* Fills both arrays, [steps, games]. A return is its advantage plus its value. */
void wf_advantages(const wf_trajectories *played, double gamma, double lambda, float *advantages,
                   float *returns);
/* Gives them a mean of 0 and a deviation of 1, or makes them 0 if they are all alike. */
void wf_normalize_advantages(float *advantages, int64_t count);

#endif
