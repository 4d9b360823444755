/* Vector quantisation (van den Oord et al. 2017, Roy et al. 2018): each query takes an entry of a
 * codebook. The bottleneck and the router "vq" are built on it. It follows the rules of layers.h.
 * Ties go to the lowest entry, and sums are over the whole batch, however either is split. */
#ifndef WF_NN_QUANTIZER_H
#define WF_NN_QUANTIZER_H

#include "src/nn/layers.h"

/* Of `samples`, `nearest` and `scales`, the first that is set decides. Outside training nothing is
 * drawn, and the nearest entry is taken. */
typedef struct {
    double beta;     /* weight of the pull on the queries */
    int64_t samples; /* soft EM: the mean of this many draws by softmax(-distance); 0 for none */
    int64_t nearest; /* one of this many is drawn; 0 is as 1 */
    bool scales;     /* distances are divided by a learned softmax */
    bool ema;        /* an entry is the running mean of its queries, and has no gradient */
    double decay;
    double epsilon;
} wf_vq_options;

typedef struct {
    const char *name; /* starts the names of its variables and random sites */
    wf_shape books;   /* dimensions that the queries have too, with a codebook at each position */
    wf_dim entry;
    wf_dim width;
    wf_value *real; /* optional, on some of the queries' dimensions: 0 for padding, and else 1 */
    bool training;
    wf_vq_options options;
} wf_quantizer;

typedef struct {
    wf_value *codes;  /* [books..., entry, width] */
    wf_value *scales; /* optional [books..., entry], above 0 */
    wf_value *counts; /* with ema: the variables of which the codes are the ratio */
    wf_value *sums;
} wf_codebook;

/* Has "name/codes", or with ema "name/code_counts" and "name/code_sums"; and "name/scale". */
wf_codebook wf_nn_codebook(wf_graph *g, const wf_quantizer *q);
/* The codes that such running counts and sums stand for. */
wf_value *wf_averaged_codes(wf_graph *g, const wf_quantizer *q, wf_value *counts, wf_value *sums);

typedef struct {
    wf_value *closeness; /* [queries..., entry]: minus the squared distances */
    wf_value *picks;     /* int32 [queries...]: with soft EM, the entry that was drawn most */
    wf_value *weights;   /* [queries..., entry]: the shares of the draws; NULL without soft EM */
    wf_value *chosen;    /* [queries..., width]: its gradient goes to the codebook */
    wf_value *counts;    /* [books..., entry]: the real queries that each took */
    /* Both are the mean square of queries - chosen. Each moves only what it names. */
    wf_value *codebook_loss;
    wf_value *query_loss;
    wf_value *loss; /* beta * query_loss, and without ema codebook_loss too */
} wf_quantized;

/* `queries` are [queries..., width], the books among them. With ema, in training, it exports
 * "update/VARIABLE" for the counts and sums; those of a shared codebook take in every use. */
wf_quantized wf_nn_quantize(wf_graph *g, const wf_quantizer *q, const wf_codebook *book,
                            wf_value *queries);

#endif
