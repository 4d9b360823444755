/* The reversible layers that have weights, as families of maps (prob/reversible.h). Each needs a
 * name, and one dimension to work along. */
#ifndef WF_NN_FLOWS_H
#define WF_NN_FLOWS_H

#include "src/nn/made.h"
#include "src/prob/reversible.h"

/* (x + "name/bias") * exp("name/log_scale"). Its first forward use on data exports their starts
 * (models/family.h), which give the first batch mean 0 and variance 1 in each channel, unless the
 * flag "name/initialized" is set. */
extern const wf_dist_family wf_actnorm_family;

/* A masked autoregressive flow: y = z * exp(a(y)) + m(y), with m and a from a MADE of its name. The
 * reverse takes one pass of that, and the forward map one for each position. */
extern const wf_dist_family wf_maf_family;

typedef struct {
    wf_made_spec made; /* the layer sets its dimensions, and starts as the identity */
    double clamp;      /* a becomes clamp * tanh(a / clamp); 0 for none */
} wf_maf_settings;

/* The MADE of such a layer. Its unit 0 is m, and its unit 1 is a before the clamp. */
wf_made_spec wf_maf_made(const wf_maf_settings *settings, wf_dim along);

#endif
