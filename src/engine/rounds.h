/* What a collective is: who needs which box from whom. Running it, laying out its messages and
 * predicting its traffic all follow this one description.
 *
 * A collective is a series of rounds. In each, every member offers a box of each operand and wants
 * one. Within a station a member reads what it wants from the others' memory. What passes between
 * stations is cut into parcels. (The experts' ragged rows have no boxes: see rows.h.) */
#ifndef WF_ENGINE_ROUNDS_H
#define WF_ENGINE_ROUNDS_H

#include "src/engine/box.h"
#include "src/engine/party.h"
#include "src/engine/routine.h"

/* One step in one group, as one of its stations sees it. */
typedef struct {
    const wf_program *program;
    const wf_step *step;
    const wf_party *party;
    int station;
    /* Those of all devices, with this call's ragged rows; or NULL, for the most that can be. */
    const wf_instance *instances;
    wf_all_reduce algorithm;
    bool bfloat16;
} wf_collective;

/* As a member sees it, without instances. Groups that make copies of one sum must get the same
 * bits, so where they would sum in different orders, they use the fixed tree and do not round. */
wf_collective wf_collective_of(const wf_program *program, const wf_step *step,
                               const wf_party *party, int member);

/* Whether that sets aside something that the teamwork asks of this step. */
bool wf_collective_falls_back(const wf_collective *c);

static inline wf_span wf_members_here(const wf_collective *c)
{
    return wf_station_members(c->party, c->station);
}

/* Of a member of this station. */
static inline const wf_task *wf_member_task(const wf_collective *c, int member)
{
    return &c->instances[c->party->devices[member]].tasks[c->step - c->program->steps.items];
}

static inline wf_dtype wf_operand_dtype(const wf_collective *c, int operand)
{
    return c->step->in[operand]->value->dtype;
}

/* WF_MAP_ADD or WF_MAP_MAXIMUM. */
wf_map_id wf_operand_join(const wf_collective *c, int operand);
/* The way in which an operand is reduced. MPI is only given real sums between ranks. */
wf_all_reduce wf_operand_algorithm(const wf_collective *c, int operand);

/* Sums no longer than this, such as counts, losses and norms, are never rounded. */
enum { WF_MOST_EXACT_ELEMENTS = 1024 };

/* Whether it is a sum whose messages are rounded to bfloat16. */
bool wf_operand_is_rounded(const wf_collective *c, int operand);

typedef enum {
    WF_ROUND_SUM,    /* a member's box of the result is the reduction of all members' terms */
    WF_ROUND_SPREAD, /* the rest of an all-reduce: those totals are copied from result to result */
    WF_ROUND_COPY,
    WF_ROUND_ADD, /* in the order of the members */
} wf_round_kind;

typedef struct {
    wf_round_kind kind;
    int index; /* among those of its kind */
    int count;
} wf_round;

/*     for (wf_round r = wf_first_round(c); r.index < r.count; r = wf_next_round(c, r)) */
wf_round wf_first_round(const wf_collective *c);
wf_round wf_next_round(const wf_collective *c, wf_round round);

/* Whether MPI itself reduces the round's parcels, which then all have one type. */
bool wf_round_is_native(const wf_collective *c, wf_round round);
wf_dtype wf_native_dtype(wf_round round);
bool wf_round_has(const wf_collective *c, wf_round round, int operand);
/* Whether the members of a station read each other's boxes. In a ring's other rounds they only
 * pass parcels on. */
bool wf_round_is_local(const wf_collective *c, wf_round round);

/* The box that a member's memory has of an input, or (from in_count on) of an output. An all-reduce
 * sees its operands as flat. */
wf_box wf_held_box(const wf_collective *c, int index, int member);
wf_box wf_offered_box(const wf_collective *c, wf_round round, int operand, int member);
wf_box wf_wanted_box(const wf_collective *c, wf_round round, int operand, int member);

/* The elements, of `count`, whose totals a member of an all-reduce makes: the box that it wants in
 * the sum, and then offers. */
wf_stripe wf_share_of_totals(const wf_collective *c, int operand, int64_t count, int member);

/* The neighbours from `member` on whose terms are reduced before anything leaves their rank. */
wf_span wf_summed_together(const wf_collective *c, int operand, int member);

typedef struct {
    int operand;
    wf_box box;     /* never empty */
    wf_span givers; /* whose memory it is made from: several only in a sum */
    int packer;     /* the one of them that makes and sends it */
    int taker;      /* whom it is for, in the end; others of that station may read it too */
    int64_t bytes;
    bool rounded; /* its elements are bfloat16 */
    bool alone;   /* it is a message of its own; the others from station to station share one */
} wf_parcel;

typedef void wf_parcel_visitor(void *context, const wf_parcel *parcel);

/* Visits those that one station sends another, the widest elements first, so that a message needs
 * no padding. Only in a native round has a station parcels for itself. */
void wf_visit_parcels(const wf_collective *c, wf_round round, int from, int to,
                      wf_parcel_visitor *visit, void *context);
/* A parcel's bytes on the network. What MPI sends cannot be seen, so it counts as the least that it
 * can be. */
int64_t wf_network_bytes(const wf_collective *c, wf_round round, const wf_parcel *parcel);

#endif
