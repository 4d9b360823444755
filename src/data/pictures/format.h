/* The ways in which clips and images are stored. The table is in open.c. */
#ifndef WF_DATA_PICTURES_FORMAT_H
#define WF_DATA_PICTURES_FORMAT_H

#include "src/data/pictures/set.h"
#include "src/media/fitting.h"

/* What a source names: the files in a folder and below it, or one file. Paths are absolute. */
typedef struct {
    const char *root;
    bool is_folder;
    const wf_lines *paths;
} wf_listing;

/* A scan under way. Formats use what comes before the sink. */
typedef struct {
    const wf_picture_set *set;
    wf_take take;
    wf_lines *warnings;
    /* Each is mentioned once, for all the clips. */
    bool met_sound;
    bool met_other_rate;

    wf_frame_sink *sink;
    void *context;
    wf_fitting fitting;
    uint8_t *fitted;
    int64_t number; /* of the next frame in its clip, after trimming */
    int64_t total;
} wf_intake;

struct wf_picture_format {
    bool trims;        /* its scan applies take.trim */
    bool is_exclusive; /* what it claims as clips is not images, and the reverse */
    /* Whether it is the format of these files, going by little more than their names. */
    bool (*claims)(const wf_listing *listing, bool clips);
    /* Optional: of files that it claims, whether they are what the user would mean, unasked. */
    bool (*is_likely)(const wf_listing *listing);
    /* Fills a set that has only `format` and `has_clips`, up to its `files`. */
    bool (*open)(wf_picture_set *set, const wf_listing *listing, wf_error *err);
    /* Calls wf_intake_add for each frame of one of those. A set in memory lists one, with no path.
     */
    bool (*scan_file)(wf_intake *intake, const wf_picture_file *file, wf_error *err);
    /* Optional: draws any frame at any size, so that none need be kept. */
    void (*draw)(const wf_picture_format *format, int64_t origin, const wf_frames *size,
                 uint8_t *pixels);
};

extern const wf_picture_format wf_shards_format;
extern const wf_picture_format wf_idx_format;
extern const wf_picture_format wf_cifar_format;
extern const wf_picture_format wf_clip_files_format;
extern const wf_picture_format wf_image_files_format;
extern const wf_picture_format wf_held_format;
extern const wf_picture_format wf_played_format;

/* For scans */

/* Whether a frame of this number in its clip is kept, and with its pixels. */
bool wf_intake_needs_pixels(const wf_intake *intake, int64_t number);
/* Takes a grey or RGB frame of any size. An interrupt fails it. */
bool wf_intake_add(wf_intake *intake, const wf_frame_record *record, wf_error *err);

/* For opening */

/* Adds a line to a list. */
bool wf_lines_format(wf_lines *lines, wf_error *err, const char *format, ...) WF_PRINTF(3, 4);
/* Keeps a copy of the first `length` bytes of a path for as long as the set. NULL on failure. */
const char *wf_set_keep_path(wf_picture_set *set, const char *path, size_t length, wf_error *err);
void wf_set_hash(wf_picture_set *set, const void *bytes, size_t count);
bool wf_set_hash_file(wf_picture_set *set, const char *path, wf_error *err);
/* Lists a file, whose split and label join the digest. */
bool wf_set_add_file(wf_picture_set *set, wf_picture_file file, wf_error *err);
/* Names `count` classes by the lines of the first of the files that lies beside `path`, or else by
 * their numbers. `names` ends in NULL. */
bool wf_set_name_classes(wf_picture_set *set, int64_t count, const char *path,
                         const char *const *names, wf_error *err);
/* "32x32 RGB" */
wf_phrase wf_picture_size_text(const wf_frames *size);

#endif
