#include "ui/viewer/wire.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "src/base/memory.h"
#include "src/base/system.h"

enum { POLL_MILLISECONDS = 50 };

/* Both ends are of one build, so numbers travel as they lie in memory. A tensor's header is
 * followed by its name, the names of its dimensions, and its values. */
typedef struct {
    int64_t dtype;
    wf_shape shape;
} tensor_header;

static bool await(int socket, short event, wf_error *err)
{
    struct pollfd watch = {socket, event, 0};
    while (!wf_interrupt_requested()) {
        const int ready = poll(&watch, 1, POLL_MILLISECONDS);
        if (ready > 0)
            return true;
        if (ready < 0 && errno != EINTR)
            return wf_fail(err, "waiting for the viewer: %s", strerror(errno));
    }
    return wf_fail_as(err, WF_INTERRUPTED, "interrupted");
}

/* Counts the bytes that one call moved. */
static bool advance(ssize_t moved, int64_t *done, wf_error *err)
{
    if (moved > 0)
        *done += moved;
    else if (moved == 0 || (errno != EINTR && errno != EAGAIN))
        return wf_fail(err, "the viewer ended before it opened a window");
    return true;
}

bool wf_wire_send(int socket, const void *bytes, int64_t count, wf_error *err)
{
    const int flags = MSG_DONTWAIT | MSG_NOSIGNAL;
    for (int64_t done = 0; done < count;)
        if (!await(socket, POLLOUT, err) ||
            !advance(send(socket, (const char *)bytes + done, (size_t)(count - done), flags), &done,
                     err))
            return false;
    return true;
}

bool wf_wire_receive(int socket, void *bytes, int64_t count, wf_error *err)
{
    for (int64_t done = 0; done < count;)
        if (!await(socket, POLLIN, err) ||
            !advance(recv(socket, (char *)bytes + done, (size_t)(count - done), MSG_DONTWAIT),
                     &done, err))
            return false;
    return true;
}

static bool send_string(int socket, const char *text, wf_error *err)
{
    const int64_t length = text ? (int64_t)strlen(text) : 0;
    return wf_wire_send(socket, &length, sizeof length, err) &&
           wf_wire_send(socket, text, length, err);
}

/* For free(). */
static char *receive_string(int socket, wf_error *err)
{
    int64_t length = 0;
    if (!wf_wire_receive(socket, &length, sizeof length, err))
        return NULL;
    char *text = wf_alloc_array(length + 1, 1, err);
    if (text && wf_wire_receive(socket, text, length, err))
        return text;
    free(text);
    return NULL;
}

/* The name is interned. */
static bool receive_name(int socket, const char **name, wf_error *err)
{
    char *text = receive_string(socket, err);
    *name = text ? wf_intern(text, err) : NULL;
    free(text);
    return *name != NULL;
}

static bool send_tensor(int socket, const wf_named_tensor *item, wf_error *err)
{
    const wf_tensor *t = item->tensor;
    const tensor_header header = {wf_tensor_dtype(t), *wf_tensor_shape(t)};
    bool ok =
        wf_wire_send(socket, &header, sizeof header, err) && send_string(socket, item->name, err);
    for (int i = 0; ok && i < header.shape.rank; i++)
        ok = send_string(socket, header.shape.dims[i].name, err);
    return ok && wf_wire_send(socket, wf_tensor_data(t), wf_tensor_bytes(t), err);
}

static bool receive_tensor(int socket, wf_bundle *bundle, wf_error *err)
{
    tensor_header header = {0};
    const char *name = NULL;
    bool ok =
        wf_wire_receive(socket, &header, sizeof header, err) && receive_name(socket, &name, err);
    for (int i = 0; ok && i < header.shape.rank; i++)
        ok = receive_name(socket, &header.shape.dims[i].name, err);
    wf_tensor *t = ok ? wf_tensor_new((wf_dtype)header.dtype, &header.shape, NULL, err) : NULL;
    ok = t && wf_wire_receive(socket, wf_tensor_edit(t), wf_tensor_bytes(t), err) &&
         wf_bundle_put(bundle, name, t, err);
    wf_tensor_unref(t);
    return ok;
}

static bool send_plot(int socket, const wf_plot *plot, wf_error *err)
{
    char *description = json_dumps(plot->description, JSON_COMPACT);
    if (!description)
        return wf_fail(err, "out of memory while describing the plot");
    bool ok = send_string(socket, description, err) &&
              wf_wire_send(socket, &plot->data.count, sizeof plot->data.count, err);
    free(description);
    for (int64_t i = 0; ok && i < plot->data.count; i++)
        ok = send_tensor(socket, &plot->data.items[i], err);
    return ok;
}

static bool receive_plot(int socket, wf_plot *plot, wf_error *err)
{
    char *description = receive_string(socket, err);
    if (!description)
        return false;
    plot->description = json_loads(description, 0, NULL);
    free(description);
    int64_t count = 0;
    bool ok = wf_wire_receive(socket, &count, sizeof count, err);
    for (int64_t i = 0; ok && i < count; i++)
        ok = receive_tensor(socket, &plot->data, err);
    return ok && wf_plot_check(plot, err);
}

bool wf_wire_send_request(int socket, const wf_window_request *request, wf_error *err)
{
    return wf_wire_send(socket, &request->run, sizeof request->run, err) &&
           wf_wire_send(socket, &request->replay, sizeof request->replay, err) &&
           wf_wire_send(socket, &request->game, sizeof request->game, err) &&
           (request->game || (request->run ? send_string(socket, request->store, err)
                                           : send_plot(socket, &request->plot, err)));
}

bool wf_wire_receive_request(int socket, wf_window_request *request, wf_error *err)
{
    return wf_wire_receive(socket, &request->run, sizeof request->run, err) &&
           wf_wire_receive(socket, &request->replay, sizeof request->replay, err) &&
           wf_wire_receive(socket, &request->game, sizeof request->game, err) &&
           (request->game || (request->run ? receive_name(socket, &request->store, err)
                                           : receive_plot(socket, &request->plot, err)));
}

bool wf_wire_answer(int socket, const wf_error *outcome)
{
    wf_error ignored;
    return wf_wire_send(socket, outcome, sizeof *outcome, &ignored) && outcome->status == WF_OK;
}

bool wf_wire_send_scene(int socket, const wf_game_scene *scene, wf_error *err)
{
    bool ok = wf_wire_send(socket, scene, sizeof *scene, err);
    for (int i = 0; ok && i < scene->screen_count; i++) {
        const wf_frames *picture = &scene->screens[i].picture;
        ok = wf_wire_send(socket, picture->pixels, wf_frame_bytes(picture), err);
    }
    return ok;
}

wf_game_scene *wf_wire_receive_scene(int socket, wf_error *err)
{
    wf_game_scene plain = {0};
    if (!wf_wire_receive(socket, &plain, sizeof plain, err))
        return NULL;
    int64_t bytes = 0;
    for (int i = 0; i < plain.screen_count; i++)
        bytes += wf_frame_bytes(&plain.screens[i].picture);
    wf_game_scene *scene = wf_alloc_array((int64_t)sizeof plain + bytes, 1, err);
    if (!scene || !wf_wire_receive(socket, scene + 1, bytes, err)) {
        free(scene);
        return NULL;
    }
    *scene = plain;
    const uint8_t *pixels = (const uint8_t *)(scene + 1);
    for (int i = 0; i < scene->screen_count; i++) {
        scene->screens[i].picture.pixels = pixels;
        pixels += wf_frame_bytes(&scene->screens[i].picture);
    }
    return scene;
}
