/* Measuring this machine. All cores run each probe at once, as they do in a step, and each figure
 * is the best of several tries, since whatever else runs can only make one slower. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "src/base/pages.h"
#include "src/base/system.h"
#include "src/engine/engine.h"
#include "src/engine/machine.h"

enum {
    ROWS = 192, /* of the product, whose other sides are SIDE */
    SIDE = 256,
    NEAR_ELEMENTS = 16 << 10,
    SHARED_ELEMENTS = 128 << 10,
    LARGEST_CACHE = 32 << 20, /* A core is seldom near more of it than this. */
    LEAST_FAR_BYTES = 4 << 20,
    CALLS = 2000,
    MEETINGS = 8,
    MOST_TRIES = 12,
};

#define PROBE_SECONDS 0.003 /* No try starts after this long, but for the second. */

typedef struct {
    int cores;
    int64_t far_elements; /* of each core, which reads three quarters of them and writes the rest */
    float **arrays;       /* by core */
    char **scratch;
    wf_core_rates *rates; /* likewise */
} probing;

/* One core's part. */
typedef struct {
    const probing *all;
    wf_device *device;
    const wf_kernels *kernels;
    float *x;
    wf_error *err;
} prober;

/* Returns how much it did, or 0 if the devices were stopped. */
typedef double probe(const prober *p);

static void apply(const prober *p, wf_map_id map, int64_t count, float *out, const float *a,
                  const float *b)
{
    p->kernels->map[map](count, out, (const void *[]){a, b}, (int64_t[]){1, 1});
}

static double multiply(const prober *p)
{
    const wf_gemm gemm = {
        .m = ROWS,
        .n = SIDE,
        .k = SIDE,
        .a = {p->x, SIDE, 1},
        .b = {p->x + (ptrdiff_t)SIDE * SIDE, SIDE, 1},
        .c = p->x + (ptrdiff_t)2 * SIDE * SIDE,
        .c_row = SIDE,
        .c_column = 1,
    };
    p->kernels->gemm(&gemm, p->all->scratch[wf_device_index(p->device)]);
    return 2.0 * ROWS * SIDE * SIDE;
}

static double exponentiate(const prober *p)
{
    apply(p, WF_MAP_EXP, NEAR_ELEMENTS, p->x + NEAR_ELEMENTS, p->x, p->x);
    return NEAR_ELEMENTS;
}

static double call_idly(const prober *p)
{
    for (int i = 0; i < CALLS; i++)
        apply(p, WF_MAP_MUL, 1, p->x + NEAR_ELEMENTS, p->x, p->x);
    return CALLS;
}

static double add_arrays(const prober *p, int64_t count)
{
    apply(p, WF_MAP_ADD, count, p->x + 2 * count, p->x, p->x + count);
    return 3.0 * (double)count * sizeof(float);
}

static double add_near(const prober *p)
{
    return add_arrays(p, NEAR_ELEMENTS);
}

static double add_far(const prober *p)
{
    return add_arrays(p, p->all->far_elements / 3);
}

static bool meet(const prober *p)
{
    return wf_device_sum(p->device, NULL, 0, p->err);
}

/* A sum is two meetings. */
static double meet_often(const prober *p)
{
    for (int i = 0; i < MEETINGS; i += 2)
        if (!meet(p))
            return 0;
    return MEETINGS;
}

/* It writes what its neighbour will read in the next try. */
static double read_neighbour(const prober *p)
{
    const float *other = p->all->arrays[(wf_device_index(p->device) + 1) % p->all->cores];
    memcpy(p->x + SHARED_ELEMENTS, other, SHARED_ELEMENTS * sizeof(float));
    if (!meet(p))
        return 0;
    memcpy(p->x, p->x + SHARED_ELEMENTS, SHARED_ELEMENTS * sizeof(float));
    return 2.0 * SHARED_ELEMENTS * sizeof(float);
}

static bool take_best(const prober *p, probe *work, double *rate)
{
    const double deadline = wf_seconds() + PROBE_SECONDS;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        double late = tries >= 2 && wf_seconds() > deadline;
        if (!wf_device_sum(p->device, &late, 1, p->err))
            return false;
        if (late > 0)
            break;
        const double began = wf_seconds();
        const double done = work(p);
        if (done == 0)
            return false;
        *rate = fmax(*rate, done / fmax(wf_seconds() - began, 1e-9));
    }
    return true;
}

static bool probe_core(wf_device *device, void *context, wf_error *err)
{
    const probing *all = context;
    const wf_kernel_set *set = wf_kernel_set_active();
    const prober p = {all, device, set->float32, all->arrays[wf_device_index(device)], err};
    prober rounding = p;
    rounding.kernels = set->bfloat16 ? set->bfloat16 : set->float32;
    wf_core_rates *rates = &all->rates[wf_device_index(device)];
    memset(p.x, 0, (size_t)all->far_elements * sizeof(float)); /* so that it has pages */
    return take_best(&p, add_far, &rates->memory_bytes) && take_best(&p, multiply, &rates->flops) &&
           take_best(&rounding, multiply, &rates->rounded_flops) &&
           take_best(&p, add_near, &rates->cache_bytes) &&
           take_best(&p, call_idly, &rates->calls) &&
           take_best(&p, exponentiate, &rates->functions) &&
           take_best(&p, read_neighbour, &rates->shared_bytes) &&
           take_best(&p, meet_often, &rates->meetings);
}

static wf_core_rates mean_rates(const wf_core_rates *rates, int count)
{
    wf_core_rates mean = {0};
    for (const wf_core_rates *r = rates; r < rates + count; r++) {
        mean.flops += r->flops / count;
        mean.rounded_flops += r->rounded_flops / count;
        mean.functions += r->functions / count;
        mean.calls += r->calls / count;
        mean.cache_bytes += r->cache_bytes / count;
        mean.memory_bytes += r->memory_bytes / count;
        mean.shared_bytes += r->shared_bytes / count;
        mean.meetings += r->meetings / count;
    }
    return mean;
}

static bool equip(probing *all, wf_pages *pages, wf_error *err)
{
    const wf_kernel_set *set = wf_kernel_set_active();
    const int64_t scratch =
        wf_max_i64(set->float32->gemm_scratch(ROWS, SIDE, SIDE),
                   set->bfloat16 ? set->bfloat16->gemm_scratch(ROWS, SIDE, SIDE) : 0);
    all->arrays = wf_pages_take(pages, all->cores * (int64_t)sizeof *all->arrays, err);
    all->scratch = wf_pages_take(pages, all->cores * (int64_t)sizeof *all->scratch, err);
    all->rates = wf_pages_take(pages, all->cores * (int64_t)sizeof *all->rates, err);
    bool ok = all->arrays && all->scratch && all->rates;
    for (int i = 0; ok && i < all->cores; i++) {
        all->arrays[i] = wf_pages_take(pages, all->far_elements * (int64_t)sizeof(float), err);
        all->scratch[i] = wf_pages_take(pages, wf_max_i64(scratch, 1), err);
        ok = all->arrays[i] && all->scratch[i];
    }
    return ok;
}

static bool probe_cores(wf_machine *machine, wf_error *err)
{
    const int64_t far_bytes =
        wf_min_i64(machine->cache * 3 / 2, machine->memory / 16) / machine->cores;
    probing all = {machine->cores, wf_max_i64(far_bytes, LEAST_FAR_BYTES) / (int64_t)sizeof(float)};
    wf_pages pages = {0};
    wf_engine *engine = wf_engine_new(&(wf_sharding){*WF_SHAPE({"cores", all.cores})}, 1, err);
    const bool ok =
        engine && equip(&all, &pages, err) && wf_engine_run(engine, probe_core, &all, err);
    if (ok)
        machine->rates = mean_rates(all.rates, all.cores);
    else
        wf_error_prefix(err, "measuring this machine");
    wf_engine_free(engine);
    wf_pages_clear(&pages);
    return ok;
}

static int64_t cache_bytes(void)
{
#ifdef _SC_LEVEL3_CACHE_SIZE
    const long bytes = sysconf(_SC_LEVEL3_CACHE_SIZE);
    if (bytes > 0)
        return wf_min_i64(bytes, LARGEST_CACHE);
#endif
    return LARGEST_CACHE;
}

static int lanes_of(const wf_kernel_set *set)
{
    if (wf_starts_with(set->name, "avx512"))
        return 16;
    return wf_starts_with(set->name, "avx2") ? 8 : 4;
}

bool wf_machine_measure(wf_machine *machine, const wf_ranks *ranks, wf_error *err)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static wf_core_rates known;
    const wf_rank_place place = wf_ranks_place(ranks, 0);
    const wf_link link = wf_ranks_link(ranks);
    *machine = (wf_machine){
        .ranks = wf_ranks_count(ranks),
        .cores = (int)wf_min_i64(place.cores, WF_MAX_DEVICES),
        .memory = wf_memory_bytes() / place.neighbours,
        .cache = cache_bytes(),
        .lanes = lanes_of(wf_kernel_set_active()),
        .bandwidth = link.bandwidth,
        .latency = link.latency,
    };
    pthread_mutex_lock(&lock);
    machine->rates = known;
    const bool ok = known.flops > 0 || probe_cores(machine, err);
    known = machine->rates;
    pthread_mutex_unlock(&lock);
    return ok;
}
