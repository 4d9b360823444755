/* What data sets of clips and of images share. Opening one finds its files and its digest. Its
 * frames are decoded once, at the size of the model that is to read them. */
#ifndef WF_DATA_PICTURES_SET_H
#define WF_DATA_PICTURES_SET_H

#include "src/data/dataset.h"
#include "src/data/pictures/album.h"
#include "src/media/color.h"

/* Which frames of each clip are taken. {0} takes all. */
typedef struct {
    double from; /* seconds */
    double to;   /* 0 for the end */
    int64_t step;
} wf_trim;

bool wf_trim_check(const wf_trim *trim, wf_error *err);

typedef struct {
    /* Frames are scaled to cover this size, and their middle is cut out. A height of 0 asks for
     * no pixels, only for the frames to be counted. */
    wf_frames size;
    bool exact; /* a frame of any other size is an error instead */
    wf_trim trim;
    bool debug; /* debug images are wanted too */
} wf_take;

typedef struct {
    wf_take take;
    wf_windows windows; /* the longest that the model reads; 1 for images */
    wf_augmentation augmentation;
    bool symmetry; /* a training example may also be mirrored either way, and played backwards */
} wf_picture_use;

/* A file, or a folder of frames. */
typedef struct {
    const char *path;
    const char *labels; /* a file of them, or NULL */
    wf_split split;
    int32_t label;
} wf_picture_file;

typedef struct wf_picture_format wf_picture_format;

/* The state of a data set of either kind. */
typedef struct {
    const wf_picture_format *format;
    bool has_clips; /* or else images */
    uint64_t digest;
    int64_t bytes;   /* of its files */
    wf_frames size;  /* of its first frame */
    double fps;      /* of its first clip, before any step */
    unsigned fields; /* WF_HAS_... */
    /* Of a game's rewards: a class counts from the lowest. With no classes, it is the sign. */
    int64_t lowest_reward;
    int64_t reward_classes;
    wf_lines classes;
    wf_lines warnings;
    wf_trim trim;    /* which its maker asks for, and which fills a run's settings */
    wf_trim trimmed; /* which its frames have had, if they were stored with a run */

    wf_lines paths; /* owns those of `files` */
    WF_LIST(wf_picture_file) files;
    wf_bundle held; /* what it was unpacked from */

    /* Once it is loaded: */
    wf_picture_use use;
    wf_album album;
} wf_picture_set;

/* NULL unless the data holds clips or images. */
wf_picture_set *wf_dataset_pictures(const wf_dataset *data);

typedef bool wf_frame_sink(void *context, const wf_frame_record *record, wf_error *err);
/* Gives the sink each frame, clip after clip. Files that cannot be read are named in `warnings`.
 * Having no frame is an error. */
bool wf_pictures_scan(const wf_picture_set *set, const wf_take *take, wf_frame_sink *sink,
                      void *context, wf_lines *warnings, wf_error *err);
/* Makes it ready to give examples. `warnings` also hears of clips that are too short. */
bool wf_pictures_load(wf_picture_set *set, const wf_picture_use *use, wf_lines *warnings,
                      wf_error *err);
/* The size of about `area` pixels that has the proportions of the set's frames. Frames that are
 * no larger keep their size. */
wf_frames wf_pictures_fit_area(const wf_picture_set *set, int64_t area);
/* Fills in a height or a width of 0 from the other, by those proportions, or both with its own. */
wf_frames wf_pictures_fit_side(const wf_picture_set *set, int64_t height, int64_t width);

/* For the kinds: their functions, and the parts of those that they do not share. */

bool wf_pictures_open(wf_dataset *data, const char *source, wf_text *absolute, wf_error *err);
bool wf_pictures_unpack(wf_dataset *data, const wf_bundle *tensors, wf_error *err);
void wf_pictures_clear(wf_dataset *data);
bool wf_pictures_describe(const wf_dataset *data, wf_text *text, wf_error *err);
/* Whether the source looks like clips, or like images. */
bool wf_pictures_recognize(const char *source, bool clips);
/* Fails unless it is loaded at this size, and has these optional fields. One that is not loaded
 * yet need only have the fields. */
bool wf_pictures_check(const wf_dataset *data, const wf_frames *size, unsigned fields,
                       wf_error *err);
int64_t wf_pictures_count(const wf_picture_set *set, wf_split split, int64_t length);
/* Writes an example's window of frames, with colours drawn anew for each in training. Returns the
 * number of its first frame in the album. */
int64_t wf_pictures_fill(const wf_picture_set *set, wf_example example, int64_t length,
                         uint8_t *pixels);

#endif
