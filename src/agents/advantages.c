#include "src/agents/advantages.h"

#include <math.h>

#define LEAST_DEVIATION 1e-8

void wf_advantages(const wf_trajectories *played, double gamma, double lambda, float *advantages,
                   float *returns)
{
    const int64_t games = played->games;
    for (int64_t game = 0; game < games; game++) {
        double advantage = 0;
        for (int64_t i = (played->steps - 1) * games + game; i >= 0; i -= games) {
            const double future = played->values[i + games] + lambda * advantage;
            const double gained = played->rewards[i] + (played->done[i] ? 0 : gamma * future);
            advantage = gained - played->values[i];
            advantages[i] = (float)advantage;
            returns[i] = (float)gained;
        }
    }
}

void wf_normalize_advantages(float *advantages, int64_t count)
{
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        sum += advantages[i];
    const double mean = sum / (double)count;
    double squares = 0;
    for (int64_t i = 0; i < count; i++)
        squares += (advantages[i] - mean) * (advantages[i] - mean);
    const double deviation = sqrt(squares / (double)count) + LEAST_DEVIATION;
    for (int64_t i = 0; i < count; i++)
        advantages[i] = (float)((advantages[i] - mean) / deviation);
}
