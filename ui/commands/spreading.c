#include "ui/commands/spreading.h"

#include <inttypes.h>

#include "src/run/spread.h"
#include "ui/commands/jobs.h"
#include "ui/commands/output.h"

wf_arrangement wf_session_arrangement(const wf_session *session)
{
    if (!session->ranks || wf_job_on_ranks(session))
        return (wf_arrangement){0};
    return (wf_arrangement){.ranks = wf_ranks_count(session->ranks),
                            .cores = wf_cores_of_each_rank(session->ranks),
                            .job = session->ranks};
}

wf_ranks *wf_session_take_ranks(const wf_session *session)
{
    const int64_t holder = wf_job_on_ranks(session);
    if (!holder)
        return session->ranks;
    wf_print_note("run %" PRId64 " has the other ranks, so this one stays on rank 0; to spread it, "
                  "wait for that run or stop it first",
                  holder);
    return NULL;
}

/* For the shell, since the prompt will be gone. The session's thread waits for the run to begin. */
static wf_phrase advise_resume(const void *context)
{
    const wf_session *session = context;
    const wf_session shell = {.store = session->store, .path_given = session->path_given};
    return wf_session_advice(&shell, "resume %" PRId64, wf_recording_id(session->spread));
}

void wf_session_spread(wf_session *session, const wf_recording *recording, wf_run *run)
{
    run->ranks = wf_session_take_ranks(session);
    if (!run->ranks)
        return;
    session->spread = recording;
    run->vitals = session->vitals;
    run->vitals->advise = advise_resume;
    run->vitals->context = session;
}
