/* Whole numbers as digits, the least significant first. Both ways are exact for all of int32, and
 * have no gradient. They follow the rules of graph.h: NULL in, NULL out. */
#ifndef WF_NN_DIGITS_H
#define WF_NN_DIGITS_H

#include "src/graph/build.h"

/* Reals along a new last dimension: floor(x / base^i) mod base. Higher digits are dropped, and a
 * negative number wraps round, so all digits of -1 are base - 1. */
wf_value *wf_int_to_bit(wf_graph *g, wf_value *x, wf_dim digit, int64_t base);
/* The int32 sum of digits[i] * base^i, each digit cut towards 0. More digits than int32 has room
 * for are an error. */
wf_value *wf_bit_to_int(wf_graph *g, wf_value *digits, const char *digit, int64_t base);

#endif
