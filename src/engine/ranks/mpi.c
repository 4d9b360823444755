/* The transport over Open MPI. It is a module, as loading MPI takes time and few runs need it. */
#include <assert.h>
#include <mpi.h>
#include <string.h>

#include "src/engine/ranks/transport.h"

/* MPI counts in an int. Far smaller pieces are as fast, and need less room when thrown away. */
enum { PIECE_BYTES = 16 << 20 };

static_assert(sizeof(MPI_Request) == sizeof(void *), "Open MPI's handles are pointers");

/* Errors come back to us only so that a message of the wrong size can be explained. After any
 * other, buffers may be in flight for good; the world's handler reports it and ends the job. */
static void check(int code)
{
    if (code != MPI_SUCCESS)
        MPI_Comm_call_errhandler(MPI_COMM_WORLD, code);
}

static wf_transfer start_send(void *link, wf_envelope to, const void *data)
{
    MPI_Request request;
    check(MPI_Isend(data, to.bytes, MPI_BYTE, to.peer, to.tag, link, &request));
    return (wf_transfer){request};
}

static wf_transfer start_receive(void *link, wf_envelope from, void *data)
{
    MPI_Request request;
    check(MPI_Irecv(data, from.bytes, MPI_BYTE, from.peer, from.tag, link, &request));
    return (wf_transfer){request};
}

static int bytes_of(const MPI_Status *status)
{
    int bytes = 0;
    check(MPI_Get_count(status, MPI_BYTE, &bytes));
    return bytes;
}

static wf_transfer_state test(void *link, wf_transfer *transfer, int bytes)
{
    (void)link;
    MPI_Request request = transfer->handle;
    MPI_Status status;
    int ended = 0;
    const int code = MPI_Test(&request, &ended, &status);
    if (code == MPI_ERR_TRUNCATE)
        return WF_TRANSFER_MISFIT;
    check(code);
    if (!ended || bytes == WF_ANY)
        return ended ? WF_TRANSFER_DONE : WF_TRANSFER_PENDING;
    int cancelled = 0;
    check(MPI_Test_cancelled(&status, &cancelled));
    if (cancelled)
        return WF_TRANSFER_CANCELLED;
    return bytes_of(&status) == bytes ? WF_TRANSFER_DONE : WF_TRANSFER_MISFIT;
}

static void cancel(void *link, wf_transfer *transfer)
{
    (void)link;
    MPI_Request request = transfer->handle;
    check(MPI_Cancel(&request));
}

static bool probe(void *link, wf_envelope *envelope)
{
    MPI_Status status;
    int found = 0;
    check(MPI_Iprobe(envelope->peer == WF_ANY ? MPI_ANY_SOURCE : envelope->peer,
                     envelope->tag == WF_ANY ? MPI_ANY_TAG : envelope->tag, link, &found, &status));
    if (found)
        *envelope = (wf_envelope){status.MPI_SOURCE, status.MPI_TAG, bytes_of(&status)};
    return found;
}

/* From the world, on which nothing else travels that its messages could be taken for. */
static void *open_circle(void *link, int channel, const int *members, int count)
{
    (void)link;
    MPI_Group all;
    MPI_Group some;
    MPI_Comm circle;
    check(MPI_Comm_group(MPI_COMM_WORLD, &all));
    check(MPI_Group_incl(all, count, members, &some));
    check(MPI_Comm_create_group(MPI_COMM_WORLD, some, channel, &circle));
    MPI_Group_free(&some);
    MPI_Group_free(&all);
    return circle;
}

static wf_transfer start_sum(void *circle, const wf_native_sum *sum)
{
    MPI_Datatype type = sum->dtype == WF_FLOAT32 ? MPI_FLOAT : MPI_DOUBLE;
    MPI_Request request;
    if (sum->stripes)
        check(MPI_Ireduce_scatter(sum->terms, sum->totals, sum->stripes, type, MPI_SUM, circle,
                                  &request));
    else
        check(MPI_Iallreduce(sum->terms, sum->totals, sum->count, type, MPI_SUM, circle, &request));
    return (wf_transfer){request};
}

static void close_circle(void *circle)
{
    MPI_Comm members = circle;
    MPI_Comm_free(&members);
}

static void finalize(void *link)
{
    MPI_Comm ranks = link;
    MPI_Comm_free(&ranks);
    MPI_Finalize();
}

static bool initialize(wf_transport *transport, wf_error *err)
{
    int provided = MPI_THREAD_SINGLE;
    if (MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &provided) != MPI_SUCCESS)
        return wf_fail(err, "MPI could not start");
    if (provided < MPI_THREAD_SERIALIZED)
        return wf_fail(err, "this MPI serves only one thread, but weft needs "
                            "MPI_THREAD_SERIALIZED; use an Open MPI that was built for threads");
    int *last_tag = NULL;
    int known = 0;
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&last_tag, &known);
    if (known && *last_tag < WF_LAST_TAG)
        return wf_fail(err, "this network has %d tags, but weft needs %d; try mpirun --mca pml ob1",
                       *last_tag, WF_LAST_TAG);
    MPI_Comm ranks;
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks);
    MPI_Comm_set_errhandler(ranks, MPI_ERRORS_RETURN);
    *transport = (wf_transport){.link = ranks,
                                .piece_bytes = PIECE_BYTES,
                                .send = start_send,
                                .receive = start_receive,
                                .test = test,
                                .cancel = cancel,
                                .probe = probe,
                                .open_circle = open_circle,
                                .sum = start_sum,
                                .close_circle = close_circle,
                                .close = finalize};
    MPI_Comm_size(ranks, &transport->count);
    MPI_Comm_rank(ranks, &transport->index);
    return true;
}

static const char *version(void)
{
    static char text[MPI_MAX_LIBRARY_VERSION_STRING];
    int length = 0;
    MPI_Get_library_version(text, &length);
    text[strcspn(text, ",\n")] = '\0';
    return text;
}

__attribute__((visibility("default"))) const wf_transport_module wf_mpi_module = {
    .open = initialize,
    .version = version,
};
