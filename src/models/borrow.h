/* Layers outside the network that trains them: built into another graph, such as a joint's, with
 * weights that are fixed or that are the joint's variables. */
#ifndef WF_MODELS_BORROW_H
#define WF_MODELS_BORROW_H

#include "src/graph/tensor.h"
#include "src/prob/joint.h"

/* A traced function, and what it is to be built with. All is borrowed. */
typedef struct {
    const wf_graph *function;
    wf_value *const *inputs;    /* its own */
    wf_value *const *arguments; /* that they stand for */
    int input_count;
    bool may_draw; /* or else a random op is an error */
    /* Gives what stands for a variable in `g`. NULL is an error, unless the variable is not
     * trainable, and then keeps its first value. Errors go to the graph. */
    wf_value *(*weight)(wf_graph *g, const wf_value *variable, void *context);
    void *context;
} wf_loan;

/* Replaces values of the function by those in `g`. It follows the rules of graph.h. */
void wf_loan_build(wf_graph *g, wf_loan loan, wf_value **values, int count);

/* For `weight`. The context is a wf_bundle, which must have every variable. */
wf_value *wf_fixed_weight(wf_graph *g, const wf_value *variable, void *context);
/* The joint's variable of the weight's name, which is added unless the joint has it. Its
 * distribution is `prior`, over those of the weight's dimensions that that lacks. */
wf_value *wf_uncertain_weight(wf_joint *joint, const wf_value *variable, wf_dist prior,
                              wf_error *err);

#endif
