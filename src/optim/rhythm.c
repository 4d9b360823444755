#include "src/optim/rhythm.h"

static int64_t common_divisor(int64_t a, int64_t b)
{
    return b == 0 ? a : common_divisor(b, a % b);
}

static bool includes(int occasion, int duty)
{
    return (occasion >> duty & 1) != 0;
}

/* After how many steps those of the duties that are ever due repeat together. */
static int64_t period_of(const wf_rhythm *rhythm, int duties)
{
    int64_t period = 1;
    for (int i = 0; i < WF_MOST_DUTIES; i++) {
        const int64_t every = rhythm->duties[i].every;
        if (includes(duties, i) && every > 0)
            period = period / common_divisor(period, every) * every;
    }
    return period;
}

/* By the Chinese remainder theorem they all meet if each two do. */
static bool ever_meet(const wf_rhythm *rhythm, int duties)
{
    for (int i = 0; i < WF_MOST_DUTIES; i++) {
        for (int j = 0; j <= i && includes(duties, i); j++) {
            const wf_duty a = rhythm->duties[i];
            const wf_duty b = rhythm->duties[j];
            if (includes(duties, j) &&
                (a.every == 0 || (a.first - b.first) % common_divisor(a.every, b.every) != 0))
                return false;
        }
    }
    return true;
}

/* In one period of all duties: the steps with at least these, less those with more. */
static int64_t steps_with_only(const wf_rhythm *rhythm, int duties)
{
    if (!ever_meet(rhythm, duties))
        return 0;
    int64_t steps = period_of(rhythm, WF_LEAD_IN - 1) / period_of(rhythm, duties);
    for (int more = duties + 1; more < WF_LEAD_IN; more++)
        if ((more & duties) == duties)
            steps -= steps_with_only(rhythm, more);
    return steps;
}

int wf_rhythm_occasion(const wf_rhythm *rhythm, int64_t step)
{
    if (step <= rhythm->lead_in)
        return WF_LEAD_IN;
    int occasion = 0;
    for (int i = 0; i < WF_MOST_DUTIES; i++) {
        const wf_duty duty = rhythm->duties[i];
        if (duty.every > 0 && (step - rhythm->lead_in - 1) % duty.every == duty.first)
            occasion |= 1 << i;
    }
    return occasion;
}

bool wf_rhythm_has(const wf_rhythm *rhythm, int occasion)
{
    return occasion == WF_LEAD_IN ? rhythm->lead_in > 0 : steps_with_only(rhythm, occasion) > 0;
}

double wf_rhythm_share(const wf_rhythm *rhythm, int occasion)
{
    if (occasion == WF_LEAD_IN)
        return 0;
    return (double)steps_with_only(rhythm, occasion) / (double)period_of(rhythm, WF_LEAD_IN - 1);
}
