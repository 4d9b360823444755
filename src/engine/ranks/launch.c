/* Finding out whether a launcher started several ranks, and loading MPI if so. */
#include <stdlib.h>

#include "src/base/companion.h"
#include "src/engine/ranks/built.h" /* made by the build */
#include "src/engine/ranks/transport.h"
#include "src/kernels/kernels.h"

/* The script of a batch job has SLURM_NTASKS too, but only what srun starts has a step. */
static const struct {
    const char *size;
    const char *index;
} launchers[] = {
    {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK"},
    {"PMI_SIZE", "PMI_RANK"},
    {"SLURM_STEP_NUM_TASKS", "SLURM_PROCID"},
};

static long number_in(const char *variable)
{
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

/* The first that has set its size, or else the last. */
static int find_launcher(void)
{
    int i = 0;
    while (i + 1 < WF_COUNT(launchers) && !getenv(launchers[i].size))
        i++;
    return i;
}

static long count_launched(void)
{
    return number_in(launchers[find_launcher()].size);
}

int wf_ranks_launched_index(void)
{
    return count_launched() < 2 ? 0 : (int)number_in(launchers[find_launcher()].index);
}

const wf_transport_module *wf_transport_module_load(wf_error *err)
{
    if (WF_BUILT_WITH_MPI)
        return wf_companion_load("weft-mpi.so", "wf_mpi_module", err);
    wf_error_set(err, WF_FAILED,
                 "this weft was built without MPI; install Open MPI (libopenmpi-dev) and "
                 "build it again with -Dmpi=enabled, or start one process");
    return NULL;
}

static bool open_transport(wf_transport *transport, long launched, wf_error *err)
{
    const wf_transport_module *module = wf_transport_module_load(err);
    if (!module)
        return false;
    if (!getenv("OMPI_COMM_WORLD_SIZE") && !getenv("PMIX_RANK"))
        return wf_fail(err, "the launcher gives Open MPI no way to join them; start weft with Open "
                            "MPI's mpirun, or with srun --mpi=pmix");
    if (!module->open(transport, err))
        return false;
    return transport->count == launched ||
           wf_fail(err,
                   "MPI joined %d; start weft with the mpirun of the Open MPI that it was "
                   "built with",
                   transport->count);
}

bool wf_ranks_start(wf_ranks **ranks, wf_error *err)
{
    *ranks = NULL;
    const long launched = count_launched();
    if (launched < 2)
        return true;
    wf_transport transport;
    if (!open_transport(&transport, launched, err)) {
        wf_error_prefix(err, "started as one of %ld ranks", launched);
        return false;
    }
    for (int i = 0; i < WF_COUNT(launchers); i++) /* A weft that a script starts is not a rank. */
        unsetenv(launchers[i].size);
    const wf_greeting own = wf_greeting_here();
    *ranks = wf_ranks_join(&transport, &own, err);
    if (*ranks && wf_kernel_set_select(wf_ranks_kernel_set(*ranks), err) &&
        wf_ranks_measure_link(*ranks, err))
        return true;
    wf_ranks_end(*ranks);
    *ranks = NULL;
    return false;
}
