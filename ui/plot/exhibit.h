/* Stored media put on show. Export and the viewer present an exhibit in the same way. */
#ifndef WF_UI_PLOT_EXHIBIT_H
#define WF_UI_PLOT_EXHIBIT_H

#include "src/data/spool.h"
#include "src/run/recorder.h"

enum { WF_MAX_MAKERS = 6 };

/* All of it is borrowed, and all that follows `count` is optional. */
typedef struct {
    const char *title;     /* "next_frame_tiny, run 3, step 1,000"; may be NULL */
    const wf_media *items; /* with their details, in any order; text is passed over */
    int count;
    const char *note; /* goes beneath the title */
    /* For each item, who made it: "run 3". What several made of one sample stands side by side. */
    const char *const *makers;
    /* For each item, NULL or the frames that follow those of its data. A file is written from them
     * a frame at a time, so a clip may have any length. */
    const wf_spool *const *sequels;
    bool timeline;   /* the items are of several steps, which are shown one after another */
    bool glance;     /* shows no more samples than fit at once */
    double fps;      /* in place of the clips' own rate, at which a short summary is slowed down */
    double most_fps; /* clips that are faster are slowed down by a whole factor */
    int width;       /* in pixels, in place of the size that suits it */
    int height;
    const wf_watcher *watcher; /* hears how far a film is written */
} wf_exhibit;

/* Whether any item is a clip or an image. */
bool wf_exhibit_has_pictures(const wf_exhibit *exhibit);

/* A new reference to an item's pixels, with any sequel. */
wf_tensor *wf_exhibit_pixels(const wf_exhibit *exhibit, int item, wf_error *err);

/* Writes the presentation in the format of the extension: video plays it, and .png and .svg lay its
 * frames out side by side. The file appears only when it is complete, and a failure leaves an
 * earlier one whole. */
bool wf_exhibit_export(const wf_exhibit *exhibit, const char *path, wf_error *err);

#endif
