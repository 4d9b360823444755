/* Distributions. A family is one row of a registry, and its density and draws are graph ops, so
 * they differentiate and shard like anything else. The builders follow the rules of graph.h.
 *
 * A family may have one or two dimensions of its own, such as that of a categorical's classes or a
 * Dirichlet's shares. Those that its value has too make an event: the density has one term for each
 * event, and all other dimensions hold independent events. */
#ifndef WF_PROB_DIST_H
#define WF_PROB_DIST_H

#include "src/base/registry.h"
#include "src/prob/transform.h"
#include "src/shard/mesh.h"

/* What an argument or a value may be. */
typedef enum {
    WF_DOMAIN_REAL,     /* finite */
    WF_DOMAIN_EXTENDED, /* or infinite */
    WF_DOMAIN_LOG,      /* or -inf */
    WF_DOMAIN_POSITIVE,
    WF_DOMAIN_NON_NEGATIVE,
    WF_DOMAIN_UNIT, /* [0, 1] */
    WF_DOMAIN_COUNT,
    WF_DOMAIN_BINARY,
    /* These tie together the elements along one dimension, or two. */
    WF_DOMAIN_SIMPLEX,
    WF_DOMAIN_RISING,
    WF_DOMAIN_CHOLESKY,
    WF_DOMAIN_CORRELATION, /* the Cholesky factor of one */
    WF_DOMAIN_OTHER,       /* only for requirements */
} wf_domain;

enum { WF_MAX_DIST_ARGS = 4, WF_MAX_OWN_DIMS = 2, WF_MAX_DIST_DEPTH = 8, WF_MAX_MAPS = 128 };

typedef struct wf_dist wf_dist;

/* Something that must hold of each element of a value. */
typedef struct {
    wf_value *value;
    wf_value *holds;  /* 0 or 1 */
    const char *what; /* "scale" */
    const char *must; /* "positive" */
    wf_domain domain; /* if that is all that it asks; otherwise WF_DOMAIN_OTHER */
} wf_requirement;

/* The second dimension of a covariance, until it is given a name. */
#define WF_OTHER_SIDE "[other side]"

/* NULL where there is no closed form, NaN where one does not exist and +inf where it diverges. Each
 * may lack dimensions along which it is constant. */
typedef struct {
    wf_value *mean;
    wf_value *mode;
    wf_value *variance;
    wf_value *entropy;    /* of each event */
    wf_value *covariance; /* of events that are vectors */
} wf_moments;

typedef wf_moments wf_moments_formula(wf_graph *g, const wf_dist *d);

typedef struct {
    const char *name;
    const char *help;
    struct {
        const char *name;
        wf_domain domain;
        double example;
        int rank; /* how many of the family's own dimensions it has */
    } args[WF_MAX_DIST_ARGS];
    const char *example; /* its arguments in Lua, if numbers will not do */
    int rank;            /* how many of its own dimensions a value has */
    /* The support, and the arguments (if any) that bound it further. */
    wf_domain support;
    const char *low;
    const char *high;
    /* Optional: whatever else a value must be, as 0 or 1 and in words. */
    wf_value *(*inside)(wf_graph *g, wf_value *x, const wf_dist *d);
    const char *must;
    /* Optional: what the arguments must be, beyond their domains. */
    wf_requirement (*require)(wf_graph *g, const wf_dist *d);
    /* Normalised, for each event, and right only for valid arguments and inside the support. */
    wf_value *(*log_density)(wf_graph *g, wf_value *x, const wf_dist *d);
    /* NULL for an improper family. `shape` has at least the dimensions of the distribution. */
    wf_value *(*draw)(wf_graph *g, const char *site, const wf_shape *shape, const wf_dist *d);
    wf_moments_formula *moments;
    /* Optional, for a family that cumulative.c does not know: the logs of the chances of at most
     * `x` and of more, inside the support; and the quantile. */
    wf_value *(*log_cdf)(wf_graph *g, wf_value *x, const wf_dist *d);
    wf_value *(*log_survival)(wf_graph *g, wf_value *x, const wf_dist *d);
    wf_value *(*quantile)(wf_graph *g, wf_value *p, const wf_dist *d);

    /* For a family that is made of other distributions, its parts. */

    /* Checks them, and sets the support and the event from them. */
    bool (*assemble)(wf_dist *d, wf_error *err);
    /* Optional: the ends of the support; NULL where there is none. */
    void (*bounds)(wf_graph *g, const wf_dist *d, wf_value **low, wf_value **high);
    /* For a map of its one part, in place of `draw`: the map, and back. Call them through
     * reversible.h. The log Jacobian is a term for each element. */
    wf_constrained (*forward)(wf_graph *g, wf_value *x, const wf_dist *d);
    wf_constrained (*inverse)(wf_graph *g, wf_value *y, const wf_dist *d);
    bool mixes; /* the map ties together the elements along its layer's dimensions */
} wf_dist_family;

/* What a map knows besides its arguments. */
typedef struct {
    const char *name;     /* starts the names of its weights, if it has any */
    wf_shape along;       /* the dimensions that it works along; a size of 0 is yet to be found */
    bool reversed;        /* the family's inverse is its forward map */
    const void *settings; /* the family's own, in the memory of the distribution's `function` */
    wf_graph *weights;    /* optional and borrowed; see wf_reversible_weights */
} wf_map_form;

/* The rows are wf_dist_family. Those that have parts are in composite.h. */
wf_registry *wf_dist_families(void);
int wf_dist_arg_count(const wf_dist_family *family);
/* The position of a named argument, or -1. */
int wf_dist_arg_index(const wf_dist_family *family, const char *name);
int wf_dist_own_count(const wf_dist_family *family);

/* Independent events of one family. A plain value: start from the family and its arguments, add any
 * of the members down to `rules`, and call wf_dist_finish. */
struct wf_dist {
    const wf_dist_family *family;
    wf_value *args[WF_MAX_DIST_ARGS];
    wf_dim own[WF_MAX_OWN_DIMS]; /* names are inferred unless they are set; sizes always are */
    const wf_dist *parts;        /* finished, and in the memory of the graph */
    int part_count;
    wf_graph *function; /* borrowed; see wf_function_finish */
    wf_map_form layer;
    wf_value *low; /* optional: these three restrict the support without renormalising */
    wf_value *high;
    const char *ordered; /* the dimension along which the elements rise */
    wf_shape over;
    int rule_count;
    wf_rule rules[WF_MAX_RANK];

    wf_shape shape; /* of a value */
    wf_shape event; /* the dimensions of that which one term of the density spans */
    wf_domain support;
    int depth; /* of mixtures within mixtures */
    int maps;  /* likewise */
};

/* Its operands are its arguments, by their positions, and then these. One that it lacks is NULL. */
enum { WF_LOWER_BOUND = WF_MAX_DIST_ARGS, WF_UPPER_BOUND, WF_DIST_OPERANDS };

wf_value **wf_dist_operand(wf_dist *dist, int operand);
/* Shows `visit` each operand that it has, and then those of each part, to be read or replaced. The
 * parts become copies in the memory of `g`. */
void wf_dist_visit(wf_graph *g, wf_dist *dist, void (*visit)(wf_value **operand, void *context),
                   void *context);

/* Adds dimensions along which the events are independent copies. */
bool wf_dist_over(wf_dist *dist, const wf_shape *dims, wf_error *err);
/* Adds rules such as "school:data" to its default layout. */
bool wf_dist_shard(wf_dist *dist, const char *layout, wf_error *err);
/* Whether its own dimensions have yet to come from `over`, as its arguments have none. */
bool wf_dist_awaits_dims(const wf_dist *dist);
/* Casts the arguments to the graph's real type, and works out the dimensions and the support. */
bool wf_dist_finish(wf_graph *g, wf_dist *dist, wf_error *err);

/* All that follows needs a finished distribution. */

bool wf_dist_is_discrete(const wf_dist *dist);
/* Whether it is bounded or ordered, or is a map of one that is. */
bool wf_dist_is_restricted(const wf_dist *dist);
/* The dimensions of a value that are not those of an event. */
wf_shape wf_dist_batch(const wf_dist *dist);
/* The dimensions that are taken as one value: those of an event, `over` and `ordered`. */
wf_shape wf_dist_whole(const wf_dist *dist);
/* `x` in the shape of a value, labels included. */
wf_value *wf_dist_fit(wf_graph *g, const wf_dist *dist, wf_value *x);
/* An argument, with all the family's own dimensions that it stands for. */
wf_value *wf_dist_arg(wf_graph *g, const wf_dist *dist, int index);

/* Adds "normal(mu, 1), at least 0, sharded i:data", given a text for each operand that it has, and
 * one for all its parts. */
void wf_dist_describe(const wf_dist *dist, const wf_phrase *operands, const char *parts,
                      wf_text *text);

/* The ends of the support; NULL where there is none. */
void wf_dist_bounds(wf_graph *g, const wf_dist *dist, wf_value **low, wf_value **high);
/* For each event, with the other dimensions of `x` and of the distribution: the family's formula;
 * whether `x` is in the support; and the formula where it is, with -inf elsewhere. */
wf_value *wf_dist_log_density(wf_graph *g, const wf_dist *dist, wf_value *x);
wf_value *wf_dist_inside(wf_graph *g, const wf_dist *dist, wf_value *x);
wf_value *wf_dist_log_prob(wf_graph *g, const wf_dist *dist, wf_value *x);
/* The last, summed over the dimensions of wf_dist_whole. */
wf_value *wf_dist_event_log_prob(wf_graph *g, const wf_dist *dist, wf_value *x);

/* A restricted distribution gives each event the first of `tries` draws that is in its support, so
 * more tries change only the events that had none. */
wf_value *wf_dist_draw(wf_graph *g, const wf_dist *dist, const char *site, int tries);

enum { WF_MAX_REQUIREMENTS = WF_MAX_DIST_ARGS + 3 };

/* What makes its own arguments valid, leaving out its parts'. Returns how many there are. */
int wf_dist_requirements(wf_graph *g, const wf_dist *dist, wf_requirement *requirements);
/* That `x` is in the support. */
wf_requirement wf_dist_require_support(wf_graph *g, const wf_dist *dist, wf_value *x);

#endif
