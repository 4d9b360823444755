/* A game as it is being played: its screens, a banner over them, and its keys. */
#ifndef WF_UI_PLOT_GAME_SCENE_H
#define WF_UI_PLOT_GAME_SCENE_H

#include "ui/plot/figure.h"
#include "ui/plot/game_screen.h"

enum { WF_SCENE_SCREENS = 2, WF_SCENE_KEYS = 18, WF_KEY_BYTES = 24 };

typedef struct {
    char key[WF_KEY_BYTES]; /* "left", "space", "1" */
    char action[2 * WF_KEY_BYTES];
    bool lit;
    bool barred; /* it is no legal move */
} wf_key_cap;

/* A plain value, but for the pixels that its screens borrow. */
typedef struct {
    wf_phrase title;
    wf_phrase remark;
    wf_game_screen screens[WF_SCENE_SCREENS];
    int screen_count;
    wf_phrase banner; /* may be "" */
    wf_phrase advice; /* beneath that */
    wf_key_cap keys[WF_SCENE_KEYS];
    int key_count;
    wf_phrase controls; /* for the window's bar */
} wf_game_scene;

/* It borrows the scene. */
wf_figure wf_game_scene_figure(const wf_game_scene *scene);
/* Where the first screen's picture lies, when the figure is drawn in `box`. */
wf_box wf_game_scene_picture(const wf_game_scene *scene, wf_box box);

#endif
