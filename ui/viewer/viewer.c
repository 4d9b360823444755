/* weft's side of the viewer: starting the child, and collecting it when it ends. */
#include "ui/viewer/viewer.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "src/base/companion.h"
#include "src/base/memory.h"
#include "src/base/system.h"
#include "ui/viewer/wire.h"

typedef struct child {
    pid_t pid;
    int socket;
    struct child *next;
} child;

/* The children with open windows. Each has a thread that sleeps until it ends, so that none stays
 * a zombie while the prompt waits for a key. */
static child *children;
static pthread_mutex_t children_lock = PTHREAD_MUTEX_INITIALIZER;

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && value[0];
}

bool wf_viewer_has_display(void)
{
    return is_set("DISPLAY") || is_set("WAYLAND_DISPLAY") || is_set("SDL_VIDEODRIVER");
}

/* Returns an errno value. A process group of its own keeps the prompt's Ctrl-C from the child. */
static int spawn(char *program, int socket, pid_t *pid)
{
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t actions;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
    posix_spawn_file_actions_init(&actions);
    int cause = posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    if (cause == 0)
        cause =
            posix_spawn(pid, program, &actions, &attributes, (char *[]){program, NULL}, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    return cause;
}

static bool start(child *c, wf_error *err)
{
    char *program = wf_companion_path("weft-viewer", err);
    if (!program)
        return false;
    int ends[2];
    int cause = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0 ? 0 : errno;
    if (cause == 0) {
        cause = spawn(program, ends[1], &c->pid);
        c->socket = ends[0];
        close(ends[1]);
        if (cause != 0)
            close(ends[0]);
    }
    free(program);
    return cause == 0 || wf_fail(err, "cannot start the viewer: %s", strerror(cause));
}

static void reap(const child *c)
{
    while (waitpid(c->pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}

static void *outlive(void *argument)
{
    child *c = argument;
    reap(c);
    pthread_mutex_lock(&children_lock);
    child **link = &children;
    while (*link != c)
        link = &(*link)->next;
    *link = c->next;
    close(c->socket);
    free(c);
    pthread_mutex_unlock(&children_lock);
    return NULL;
}

/* Hands the child to a thread, which takes no signals: they are for the prompt. */
static bool adopt(child *c, wf_error *err)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pthread_mutex_lock(&children_lock);
    pthread_t thread;
    const int cause = pthread_create(&thread, NULL, outlive, c);
    if (cause == 0) {
        pthread_detach(thread);
        c->next = children;
        children = c;
    }
    pthread_mutex_unlock(&children_lock);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return cause == 0 || wf_fail(err, "cannot start a thread for the viewer: %s", strerror(cause));
}

/* What a game has beside its request. */
typedef struct {
    const wf_game_scene *scene;
    int line; /* a copy of the socket, since the child's is closed as soon as that ends */
} game_link;

static bool begin_game(const child *c, game_link *game, wf_error *err)
{
    game->line = fcntl(c->socket, F_DUPFD_CLOEXEC, 0);
    if (game->line < 0)
        return wf_fail(err, "cannot speak to the viewer: %s", strerror(errno));
    return wf_wire_send_scene(c->socket, game->scene, err);
}

static bool hand_over(const child *c, const wf_window_request *request, game_link *game,
                      wf_error *err)
{
    wf_error answer = {0};
    if (!wf_wire_send_request(c->socket, request, err) || (game && !begin_game(c, game, err)) ||
        !wf_wire_receive(c->socket, &answer, sizeof answer, err))
        return false;
    return answer.status == WF_OK || wf_fail(err, "%s", answer.message);
}

static void dismiss(const child *c)
{
    kill(c->pid, SIGKILL);
    reap(c);
    close(c->socket);
}

static bool open_window(const wf_window_request *request, game_link *game, wf_error *err)
{
    if (!wf_viewer_has_display())
        return wf_fail(err, "there is no display to open a window on");
    child *c = wf_alloc_array(1, sizeof *c, err);
    if (!c)
        return false;
    if (start(c, err)) {
        if (hand_over(c, request, game, err) && adopt(c, err))
            return true;
        dismiss(c);
    }
    free(c);
    return false;
}

static bool open_or_advise(const wf_window_request *request, const char *remedy, wf_error *err)
{
    if (open_window(request, NULL, err))
        return true;
    if (err->status != WF_INTERRUPTED)
        wf_error_append(err, "%s%s", *remedy ? "; " : "", remedy);
    return false;
}

bool wf_viewer_show_plot(const wf_plot *plot, const char *remedy, wf_error *err)
{
    return wf_plot_check(plot, err) &&
           open_or_advise(&(wf_window_request){.plot = *plot}, remedy, err);
}

bool wf_viewer_watch(const char *store, int64_t id, const char *remedy, wf_error *err)
{
    return open_or_advise(&(wf_window_request){id, store}, remedy, err);
}

bool wf_viewer_replay(const char *store, int64_t id, const char *remedy, wf_error *err)
{
    return open_or_advise(&(wf_window_request){id, store, .replay = true}, remedy, err);
}

bool wf_viewer_open_game(const wf_game_scene *scene, int *line, wf_error *err)
{
    game_link game = {scene, -1};
    const bool ok = open_window(&(wf_window_request){.game = true}, &game, err);
    if (ok)
        *line = game.line;
    else if (game.line >= 0)
        close(game.line);
    return ok;
}

bool wf_viewer_try(const wf_plot *plot, wf_error *err)
{
    child c = {0};
    if (!wf_plot_check(plot, err) || !start(&c, err))
        return false;
    const bool opened = hand_over(&c, &(wf_window_request){.plot = *plot}, NULL, err);
    dismiss(&c);
    return opened;
}

void wf_viewer_wait(void)
{
    for (;;) {
        pthread_mutex_lock(&children_lock);
        const bool any_open = children != NULL;
        for (const child *c = children; c && wf_interrupt_requested(); c = c->next)
            shutdown(c->socket, SHUT_RDWR);
        pthread_mutex_unlock(&children_lock);
        if (!any_open)
            return;
        nanosleep(&(struct timespec){.tv_nsec = 30000000}, NULL);
    }
}
