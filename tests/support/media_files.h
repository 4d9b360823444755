/* Making video and image files, and altering their bytes. A name is one in the scratch folder. */
#ifndef WF_TESTS_MEDIA_FILES_H
#define WF_TESTS_MEDIA_FILES_H

#include "src/media/clip.h"
#include "tests/support/pictures.h"

#define GIF_CONTROL "\x21\xF9\x04" /* comes before each frame */
enum { GIF_DELAY_AT = 4 };

void write_clip(const wf_tensor *clip, const char *path, double fps, int scale);
/* 32x16 at 10 fps, with frame t all of the value 10 t. */
void write_flat(const char *path, int64_t count);
void write_text(const char *name, const char *text);

wf_clip *open_clip(const char *name, wf_read_options options, int64_t keep_bytes,
                   wf_phrase *warning);

typedef struct {
    size_t count;
    uint8_t data[1 << 17];
} file_bytes;

/* All of a small file, until the next call. */
file_bytes *load_bytes(const char *name);
void save_bytes(const char *name, const file_bytes *file);
/* The first place of some text, which must be there. */
uint8_t *find_bytes(file_bytes *file, const char *text);
void insert_bytes(file_bytes *file, size_t at, const void *bytes, size_t count);

#endif
