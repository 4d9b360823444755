/* The inside of an engine, for the files of this folder. */
#ifndef WF_ENGINE_DEVICES_H
#define WF_ENGINE_DEVICES_H

#include <jansson.h>

#include "src/base/pages.h"
#include "src/engine/barrier.h"
#include "src/engine/engine.h"
#include "src/engine/party.h"
#include "src/engine/routine.h"

typedef struct {
    wf_barrier barrier; /* of the members in this rank */
    wf_axes axes;
    wf_party party;
} wf_group;

static inline bool wf_group_is_local(const wf_group *group)
{
    return group->barrier.size == group->party.size;
}

/* A channel for each member, which no other member or group has. The first serves the group. */
static inline int wf_group_channel(const wf_group *group, int member)
{
    return WF_HOST_CHANNEL + 1 + (group->party.devices[member] << WF_MAX_MESH_AXES) +
           (int)group->axes;
}

/* A device's place in one group. */
typedef struct {
    wf_group *group;
    int member;
} wf_seat;

enum { WF_SHARED_SUMS = 512, WF_AXIS_SETS = 1 << WF_MAX_MESH_AXES };

struct wf_device {
    wf_engine *engine;
    int number; /* in the engine: team after team */
    int rank;   /* If it is another, the device has no thread, memory or prepared kernels here. */
    pthread_t thread;
    wf_error fault;               /* what a kernel found wrong */
    const atomic_bool *interrupt; /* while its program can be abandoned, and otherwise NULL */
    wf_pages variables;           /* its slices of them */
    wf_traffic traffic;
    int64_t
        *read_bytes;   /* in this driver, from each local device; NULL until it has a collective */
    double counted_to; /* the time up to which `busy` is complete */
    _Atomic double busy[2]; /* seconds, by `in_collective` */
    bool in_collective;
    bool is_past_guard;          /* in this call */
    double polled_at;            /* when it last listened for the failure of a rank */
    wf_seat seats[WF_AXIS_SETS]; /* by the axes of a group, once a program needs them */
    double terms[WF_SHARED_SUMS];
    struct wf_mailbox *mailbox; /* if it leads a team that has members in other ranks */
};

/* All the groups along some axes, in all teams. */
typedef struct {
    wf_group *groups;
    int count;
} wf_grouping;

typedef struct {
    const char *name;
    wf_dtype dtype;
    wf_shape shape;
    wf_placement placement;
    void **slices; /* by device number; NULL for those of other ranks */
} wf_stored_variable;

/* The working memory of executables that take turns. The arrays are by device number. */
typedef struct {
    int users;
    int64_t bytes;
    char **memory;
    int64_t *sizes;                /* of each */
    const wf_executable **holders; /* whose setup the memory now has */
} wf_workspace;

struct wf_executable {
    wf_engine *engine;
    wf_program *program;
    wf_routine *routine;
    wf_workspace *workspace; /* NULL until it is placed */
    wf_executable *next;
};

struct wf_engine {
    wf_sharding sharding;
    int teams;
    int team_size;
    bool tolerant;
    wf_ranks *ranks;
    wf_device *devices; /* of all ranks */
    wf_deal deal;
    wf_device_range local;
    bool crowded; /* they are more than the cores */
    wf_grouping groupings[WF_AXIS_SETS];
    WF_LIST(wf_stored_variable) variables;
    wf_executable *executables;
    wf_arena arena; /* for the mailboxes and the counts */
    int64_t bytes;  /* of all variables and workspaces in this rank */

    /* While a driver runs. */
    wf_driver *driver;
    void *context;
    atomic_bool stopped;
    _Atomic(wf_device *) culprit; /* the first to fail, which alone writes `error` */
    wf_error error;
};

static inline const wf_seat *wf_team_seat(const wf_device *device)
{
    return &device->seats[wf_all_axes(&device->engine->sharding)];
}

/* engine.c */

/* A rank's devices. */
wf_device_range wf_devices_of(const wf_engine *engine, int rank);
/* Those of a team that are in a rank; perhaps none. */
wf_device_range wf_members_in(const wf_engine *engine, int team, int rank);
/* Runs the executable's setup, unless its workspace still has the results. Fails as that does. */
bool wf_take_turn(wf_device *device, const wf_executable *executable);
/* Gives the error of a call that has failed on a device. Returns false. */
bool wf_explain(wf_device *device, wf_error *err);

/* load.c */

/* The working memory that executables share on one device. */
int64_t wf_working_bytes(wf_executable *const *executables, int count, int device);
/* Whether a prepared executable can take turns in the memory of a placed one, and placing it so. */
bool wf_fits_beside(const wf_executable *executable, const wf_executable *host);
bool wf_place_beside(wf_executable *executable, const wf_executable *host, wf_error *err);

/* threads.c */

/* Seats every device in its group along these axes. */
bool wf_form_groups(wf_engine *engine, wf_axes axes, wf_error *err);
void wf_free_groups(wf_engine *engine);
/* Waits for the group's other members in this rank. False if a device has failed. */
bool wf_meet(wf_device *device, const wf_seat *seat);
/* Stops all devices of all ranks, at their next meeting or call. */
void wf_stop_all(wf_device *failed);
/* wf_engine_run, on only the first teams. */
bool wf_run_teams(wf_engine *engine, int teams, wf_driver *driver, void *context, wf_error *err);

/* across.c: what devices do with those of other ranks. False is as for wf_meet. */

/* Makes room for what the teams' leaders send and receive. */
bool wf_open_mailboxes(wf_engine *engine, wf_error *err);
/* wf_ranks_exchange, counted as waiting. */
bool wf_device_exchange(wf_device *device, const wf_message *sends, int send_count,
                        const wf_message *receives, int receive_count);
/* Likewise wf_ranks_sum. */
bool wf_device_sum_natively(wf_device *device, wf_circle *circle, const wf_native_sum *sum);
/* Waits for the whole team, in all ranks. */
bool wf_meet_team(wf_device *device);
/* The same, after which this rank has the first `count` terms of every member. */
bool wf_share_terms(wf_device *device, int64_t count);
/* wf_run_routine, on an engine across ranks. */
bool wf_run_routine_across(wf_device *device, const wf_routine *routine, wf_key key);
/* After a driver, tells all ranks the traffic and the busy times of all devices. */
bool wf_share_counters(wf_engine *engine, wf_error *err);

/* gather.c */

/* Puts together, in some ranks, a value of which the devices of one team have slices. */
typedef struct {
    const wf_engine *engine;
    int team;
    wf_view (*slice_of)(const void *context, int device); /* with data if it is local */
    const void *context;
    int first_rank; /* [first_rank, end_rank) get it */
    int end_rank;
    int channel;
} wf_gathering;

/* Fills a box of the value. One thread calls it in each rank that has a member or gets the box. */
bool wf_gather_box(const wf_gathering *g, const wf_view *box, wf_error *err);
/* Gives all ranks the whole of an output of the first team. */
bool wf_gather_output(const wf_executable *executable, int output, void *whole, wf_error *err);
/* wf_device_fetch, for a team in several ranks. */
void wf_fetch_across(wf_device *device, const wf_executable *executable, int output, void *whole);

/* digest.c */

/* The same in every process that has lowered the same program. */
uint64_t wf_program_digest(const wf_program *program);

/* execute.c. Both return false with the device's fault set, or else because another has failed. */

bool wf_run_setup(wf_device *device, const wf_routine *routine);
bool wf_run_routine(wf_device *device, const wf_routine *routine, wf_key key);
/* Only the steps [first, end), which must not cut a chain. */
bool wf_run_steps(wf_device *device, const wf_routine *routine, int64_t first, int64_t end);

/* Both give the device's times so far. The second adds those since `then` to `timing`, as a call.
 */
wf_timing wf_read_clocks(wf_device *device);
wf_timing wf_add_time_since(wf_device *device, const wf_timing *then, wf_timing *timing);

/* plan.c */

/* "all-reduce" and so on, "barrier" for a guard, and NULL for a step in which no devices meet. */
const char *wf_meeting_name(const wf_step *step);
/* The names of its mesh axes, as a new reference. */
json_t *wf_meeting_axes(const wf_program *program, const wf_step *step);

/* collectives.c */

bool wf_run_collective(wf_device *device, const wf_routine *routine, int64_t position);

/* reduce.c */

bool wf_sum_over_team(wf_device *device, double *values, int64_t count);

/* stations.c */

/* Forms the groups of a routine's collectives, works out their messages, and adds the room that
 * those need to the scratch. */
bool wf_prepare_collectives(wf_engine *engine, wf_routine *routine, wf_error *err);
/* After that: adds a warning if the ranks cut its groups so that the teamwork is set aside. */
bool wf_warn_of_deal(const wf_engine *engine, wf_program *program, wf_error *err);
/* Once the routine is bound. */
void wf_address_collectives(const wf_engine *engine, const wf_routine *routine);
/* After a driver: what the devices have read of each other counts as sent. */
void wf_settle_traffic(wf_engine *engine);

/* variables.c */

/* Refuses `bytes` more than the machine has room for. Otherwise it adds them to the engine's. */
bool wf_claim_memory(wf_engine *engine, int64_t bytes, wf_error *err);
/* Creates those of a program's variables that are new. */
bool wf_provide_variables(wf_engine *engine, const wf_program *program, wf_error *err);
/* Ends a scope. If it failed, variables after the first `known` go, as some ranks may lack them. */
bool wf_agree_on_variables(wf_engine *engine, int64_t known, bool ok, wf_error *err);
/* A wf_variable_finder on an engine. */
void *wf_find_variable(void *engine, const char *name, int device);
void wf_free_variables(wf_engine *engine);

#endif
