/* The table of patterns: which op, reading a weight, is which kind of layer. */
#include "src/data/dataset.h"
#include "src/graph/op.h"
#include "src/optim/kfac/sites.h"

typedef struct {
    const wf_traits *traits;
    const wf_node *node;
    int input;
    const wf_shape *weight; /* as the node sees it */
} match;

static wf_attr attribute(const wf_node *node, const char *name)
{
    int i = 0;
    while (!wf_same(node->op->attrs[i].name, name))
        i++;
    return node->attrs[i];
}

static bool same_dims(const wf_shape *a, const wf_shape *b)
{
    return a->rank == b->rank && wf_shape_covers(a, b);
}

/* The node that alone reads `x`, if it has this op; or NULL. */
static const wf_node *only_reader(const match *m, const wf_value *x, const char *op)
{
    const wf_traits *traits = &m->traits[x->id];
    const bool has_op = traits->reader && wf_same(traits->reader->op->name, op);
    return has_op && traits->readers == 1 ? traits->reader : NULL;
}

/* The variable that `x` is, if it is unchanged and has these dimensions. */
static wf_value *plain_weight(const match *m, const wf_value *x, const wf_shape *shape)
{
    const wf_traits *traits = &m->traits[x->id];
    const bool plain = traits->weight && traits->gain == 1 && same_dims(&x->shape, shape) &&
                       same_dims(&traits->weight->shape, shape);
    return plain ? traits->weight : NULL;
}

/* The weight of this shape that is added to `s`, at once or after other addends. The rows may be
 * reshaped first. */
static wf_value *bias_after(const match *m, const wf_value *s, const wf_shape *shape)
{
    const wf_node *reshape = only_reader(m, s, "reshape");
    if (reshape && wf_shape_only(shape, attribute(reshape, "from").names).rank == 0)
        s = reshape->outputs;
    for (const wf_node *sum; (sum = only_reader(m, s, "add")); s = sum->outputs) {
        if (!same_dims(&sum->outputs->shape, &s->shape))
            break;
        wf_value *bias = plain_weight(m, sum->inputs[sum->inputs[0] == s], shape);
        if (bias)
            return bias;
    }
    return NULL;
}

/* What all examples share, such as the rows of a position table, gets the sum of their gradients.
 * Where it is added to them, each still has its own. */
static wf_value *among_examples(const match *m, wf_value *s)
{
    wf_value *sum = s;
    while (wf_shape_find(&sum->shape, WF_BATCH) < 0) {
        const wf_node *next = only_reader(m, sum, "add");
        if (!next)
            return s;
        sum = next->outputs;
    }
    return sum;
}

/* Of the weight's dimensions, `summed` are inputs, and the others that `a` has number blocks. */
static void divide_dims(const match *m, const wf_shape *summed, wf_site *site)
{
    const wf_shape kept = wf_shape_minus(m->weight, summed);
    const wf_shape batch = wf_shape_common(&kept, &site->a->shape);
    site->inputs = wf_shape_names(summed);
    site->batch = wf_shape_names(&batch);
}

static bool match_dense(const match *m, wf_site *site)
{
    site->a = m->node->inputs[1 - m->input];
    const wf_shape summed = wf_shape_minus(m->weight, &site->s->shape);
    const wf_shape kept = wf_shape_minus(m->weight, &summed);
    divide_dims(m, &summed, site);
    site->bias = bias_after(m, site->s, &kept);
    return summed.rank > 0 && m->traits[site->a->id].varies;
}

static bool match_embedding(const match *m, wf_site *site)
{
    const wf_shape entries = wf_shape_only(m->weight, WF_NAMES(attribute(m->node, "dim").name));
    site->a = m->node->inputs[1];
    site->s = among_examples(m, site->s);
    divide_dims(m, &entries, site);
    return site->gain == 1;
}

static bool match_filter(const match *m, wf_site *site)
{
    const wf_dim *sides = attribute(m->node, "sides").shape->dims;
    site->a = m->node->inputs[0];
    site->convolution = (wf_convolution_spec){
        .rows = sides[0].name,
        .columns = sides[1].name,
        .stride = attribute(m->node, "stride").integer,
        .padding = attribute(m->node, "padding").integer,
    };
    /* A filter's dimensions count by position, so they must not have been reordered. */
    for (int i = 0; i < m->weight->rank; i++)
        if (!wf_same(m->weight->dims[i].name, site->names.names[i]))
            return false;
    return m->input == 1;
}

static bool match_convolution(const match *m, wf_site *site)
{
    if (!match_filter(m, site))
        return false;
    site->bias = bias_after(m, site->s, WF_SHAPE(m->weight->dims[3]));
    return true;
}

static bool match_shift(const match *m, wf_site *site)
{
    return site->gain == 1 && site->s->shape.rank > m->weight->rank &&
           (m->traits[site->s->id].varies || wf_shape_find(&site->s->shape, WF_BATCH) >= 0);
}

static bool match_scale(const match *m, wf_site *site)
{
    site->a = m->node->inputs[1 - m->input];
    site->bias = bias_after(m, site->s, m->weight);
    return site->s->shape.rank > m->weight->rank && m->traits[site->a->id].varies;
}

/* Its inputs are x, the scale, and perhaps the shift. */
static bool match_norm(const match *m, wf_site *site)
{
    if (m->input != 1)
        return m->input == 2 && match_shift(m, site);
    site->a = m->node->inputs[0];
    site->norm = m->node;
    if (m->node->input_count > 2)
        site->bias = plain_weight(m, m->node->inputs[2], m->weight);
    return true;
}

/* Its inputs are the rows, the weights with the experts first, and perhaps a bias. */
static bool match_experts(const match *m, wf_site *site)
{
    if (m->input != 1)
        return false;
    site->a = m->node->inputs[0];
    const wf_shape summed = wf_shape_common(m->weight, &site->a->shape);
    const wf_shape kept = wf_shape_minus(m->weight, &summed);
    site->inputs = wf_shape_names(&summed);
    site->batch = *WF_NAMES(m->weight->dims[0].name);
    if (m->node->input_count > 2)
        site->bias = plain_weight(m, m->node->inputs[2], &kept);
    return summed.rank > 0;
}

static bool match_experts_bias(const match *m, wf_site *site)
{
    site->batch = *WF_NAMES(m->weight->dims[0].name);
    return m->input == 2 && site->gain == 1;
}

/* A matcher finds `s` set to the node's output. If there is none, or it says no, the use is
 * generic. */
static const struct {
    const char *op;
    wf_block_kind kind;
    bool (*matches)(const match *m, wf_site *site);
} patterns[] = {
    {"product", WF_BLOCK_DENSE, match_dense},
    {"grouped_product", WF_BLOCK_DENSE, match_experts},
    {"grouped_affine", WF_BLOCK_DENSE, match_experts},
    {"grouped_affine", WF_BLOCK_SCALE_SHIFT, match_experts_bias},
    {"gather", WF_BLOCK_EMBEDDING, match_embedding},
    {"convolution", WF_BLOCK_CONVOLUTION, match_convolution},
    {"convolution_transposed", WF_BLOCK_TRANSPOSED, match_filter},
    {"depthwise", WF_BLOCK_DEPTHWISE, match_filter},
    {"layer_norm", WF_BLOCK_SCALE_SHIFT, match_norm},
    {"rms_norm", WF_BLOCK_SCALE_SHIFT, match_norm},
    {"mul", WF_BLOCK_SCALE_SHIFT, match_scale},
    {"add", WF_BLOCK_SCALE_SHIFT, match_shift},
};

void wf_site_match(const wf_traits *traits, const wf_node *node, int input, wf_site *site)
{
    const match m = {traits, node, input, &node->inputs[input]->shape};
    site->kind = WF_BLOCK_GENERIC;
    for (int i = 0; i < WF_COUNT(patterns); i++) {
        if (!wf_same(patterns[i].op, node->op->name))
            continue;
        wf_site found = *site;
        found.kind = patterns[i].kind;
        found.s = node->outputs;
        if (patterns[i].matches(&m, &found))
            *site = found;
    }
}
