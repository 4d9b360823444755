/* Adding up the lanes of many vectors at once. */
#ifndef WF_KERNELS_VECTOR_TOTALS_H
#define WF_KERNELS_VECTOR_TOTALS_H

#include "src/kernels/vector/vector.h"

#if LANES == 16
#define EACH_LANE(F, s) \
    FOUR_LANES(F, s, 0), FOUR_LANES(F, s, 4), FOUR_LANES(F, s, 8), FOUR_LANES(F, s, 12)
#elif LANES == 8
#define EACH_LANE(F, s) FOUR_LANES(F, s, 0), FOUR_LANES(F, s, 4)
#elif LANES == 4
#define EACH_LANE(F, s) FOUR_LANES(F, s, 0)
#else
#define EACH_LANE(F, s) F(s, 0), F(s, 1)
#endif
#define FOUR_LANES(F, s, i) F(s, i), F(s, (i) + 1), F(s, (i) + 2), F(s, (i) + 3)

/* Adds each lane to the one `s` away. Lanes whose number has the bit `s` get the sums of b. */
#define OWN_LANE(s, i) ((i) & (s) ? LANES + (i) : (i))
#define OTHER_LANE(s, i) ((i) & (s) ? LANES + (i) - (s) : (i) + (s))
#define JOIN_PAIRS(v, s)                                                      \
    do {                                                                      \
        UNROLL                                                                \
        for (int i = 0; i < LANES; i += 2 * (s))                              \
            (v)[i] = vec_zip((v)[i], (v)[i + (s)], EACH_LANE(OWN_LANE, s)) +  \
                     vec_zip((v)[i], (v)[i + (s)], EACH_LANE(OTHER_LANE, s)); \
    } while (0)

/* Lane i is the sum of the lanes of v[i]. */
INLINE vec totals_of(vec *v)
{
    JOIN_PAIRS(v, 1);
#if LANES > 2
    JOIN_PAIRS(v, 2);
#endif
#if LANES > 4
    JOIN_PAIRS(v, 4);
#endif
#if LANES > 8
    JOIN_PAIRS(v, 8);
#endif
    return v[0];
}

#endif
