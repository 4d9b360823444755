/* A letter is a heading, a name, and for media a description in JSON and the data. Both texts end
 * in a zero. Letters pass only between ranks of one version of weft. */
#include "src/agents/outbox.h"

#include <stdlib.h>

#include "src/base/memory.h"
#include "src/graph/save.h"

typedef struct {
    int64_t step;
    double value; /* of a metric, or the rate of a clip */
    int64_t kind; /* of media, or -1 */
} heading;

static bool begin_letter(wf_outbox *outbox, heading head, const char *name, wf_error *err)
{
    wf_text_add_bytes(&outbox->letters, &head, sizeof head);
    wf_text_add(&outbox->letters, "%s%s", outbox->prefix.text, name);
    wf_text_add_bytes(&outbox->letters, "", 1);
    return !outbox->letters.failed || wf_fail(err, "out of memory");
}

static bool write_metric(void *outbox, const char *name, int64_t step, double value, wf_error *err)
{
    return begin_letter(outbox, (heading){step, value, -1}, name, err);
}

static bool write_media(void *context, const wf_media *media, wf_error *err)
{
    wf_outbox *outbox = context;
    json_t *about = json_pack("{so sO*}", "shape", wf_shape_save(wf_tensor_shape(media->data)),
                              "details", media->details);
    char *text = about ? json_dumps(about, JSON_COMPACT) : NULL;
    const bool begun = text && begin_letter(outbox, (heading){media->step, media->fps, media->kind},
                                            media->name, err);
    if (begun) {
        wf_text_add_bytes(&outbox->letters, text, (int64_t)strlen(text) + 1);
        wf_text_add_bytes(&outbox->letters, wf_tensor_data(media->data),
                          wf_tensor_bytes(media->data));
    }
    free(text);
    json_decref(about);
    return (begun && !outbox->letters.failed) || wf_fail(err, "out of memory");
}

wf_recorder wf_outbox_recorder(wf_outbox *outbox)
{
    wf_recorder recorder = wf_null_recorder(outbox);
    recorder.metric = write_metric;
    recorder.media = write_media;
    return recorder;
}

/* Moves `at` past what it reads. */
static bool read_media(const char **at, wf_media media, const wf_recorder *recorder, wf_error *err)
{
    json_t *about = json_loads(*at, 0, NULL);
    *at += strlen(*at) + 1;
    wf_shape shape;
    if (wf_shape_load(json_object_get(about, "shape"), &shape, err))
        media.data = wf_tensor_new(WF_UINT8, &shape, *at, err);
    media.details = json_object_get(about, "details");
    const bool ok = media.data && recorder->media(recorder->context, &media, err);
    if (ok)
        *at += wf_tensor_bytes(media.data);
    wf_tensor_unref(media.data);
    json_decref(about);
    return ok;
}

static bool read_letters(const char *at, int64_t bytes, const wf_recorder *recorder, wf_error *err)
{
    bool ok = true;
    for (const char *end = at + bytes; ok && at < end;) {
        heading head;
        memcpy(&head, at, sizeof head);
        const char *name = at + sizeof head;
        at = name + strlen(name) + 1;
        const wf_media media = {name, head.step, (wf_media_kind)head.kind, .fps = head.value};
        ok = head.kind < 0 ? recorder->metric(recorder->context, name, head.step, head.value, err)
                           : read_media(&at, media, recorder, err);
    }
    return ok;
}

static bool send_letters(wf_text *letters, wf_ranks *ranks, wf_error *err)
{
    const wf_message messages[] = {
        {0, WF_HOST_CHANNEL, &letters->length, sizeof letters->length},
        {0, WF_HOST_CHANNEL, letters->bytes, letters->length},
    };
    return wf_ranks_exchange(ranks, messages, WF_COUNT(messages), NULL, 0, err);
}

static bool receive_letters(int rank, wf_ranks *ranks, const wf_recorder *recorder, wf_error *err)
{
    int64_t bytes = 0;
    if (!wf_ranks_exchange(ranks, NULL, 0,
                           &(wf_message){rank, WF_HOST_CHANNEL, &bytes, sizeof bytes}, 1, err))
        return false;
    const wf_message letters = {rank, WF_HOST_CHANNEL, wf_alloc_array(bytes, 1, err), bytes};
    const bool ok = letters.data && wf_ranks_exchange(ranks, NULL, 0, &letters, 1, err) &&
                    read_letters(letters.data, bytes, recorder, err);
    free(letters.data);
    return ok;
}

bool wf_outbox_deliver(wf_outbox *outbox, wf_ranks *ranks, const wf_recorder *recorder,
                       wf_error *err)
{
    wf_text *letters = &outbox->letters;
    const bool leads = wf_ranks_index(ranks) == 0;
    bool ok = leads ? read_letters(wf_text_string(letters), letters->length, recorder, err)
                    : send_letters(letters, ranks, err);
    for (int rank = 1; ok && leads && rank < wf_ranks_count(ranks); rank++)
        ok = receive_letters(rank, ranks, recorder, err);
    wf_outbox_clear(outbox);
    return ok;
}

void wf_outbox_clear(wf_outbox *outbox)
{
    wf_text_clear(&outbox->letters);
}
