#include "tests/support/media_files.h"

#include <stdio.h>

#include "src/base/draft.h"
#include "src/media/writer.h"

void write_clip(const wf_tensor *clip, const char *path, double fps, int scale)
{
    wf_error err = {0};
    const wf_frames frames = frames_of(clip);
    assert_ok(wf_video_write(&frames, path, fps, scale, &err), err);
}

void write_flat(const char *path, int64_t count)
{
    wf_tensor *clip = flat_clip((wf_frames){NULL, count, 16, 32, 3}, 0, 10);
    write_clip(clip, path, 10, 1);
    wf_tensor_unref(clip);
}

void write_text(const char *name, const char *text)
{
    wf_error err = {0};
    assert_ok(wf_write_file(scratch_path(name).text, text, strlen(text), &err), err);
}

wf_clip *open_clip(const char *name, wf_read_options options, int64_t keep_bytes,
                   wf_phrase *warning)
{
    wf_error err = {0};
    wf_clip *clip = wf_clip_open(scratch_path(name).text, &options, keep_bytes, warning, &err);
    assert_ok(clip, err);
    return clip;
}

file_bytes *load_bytes(const char *name)
{
    static file_bytes loaded;
    FILE *file = fopen(scratch_path(name).text, "rb");
    require(file);
    loaded.count = fread(loaded.data, 1, sizeof loaded.data, file);
    fclose(file);
    require(loaded.count < sizeof loaded.data);
    return &loaded;
}

void save_bytes(const char *name, const file_bytes *file)
{
    wf_error err = {0};
    assert_ok(wf_write_file(scratch_path(name).text, file->data, file->count, &err), err);
}

uint8_t *find_bytes(file_bytes *file, const char *text)
{
    uint8_t *found = memmem(file->data, file->count, text, strlen(text));
    require(found);
    return found;
}

void insert_bytes(file_bytes *file, size_t at, const void *bytes, size_t count)
{
    require(at <= file->count && file->count + count <= sizeof file->data);
    memmove(file->data + at + count, file->data + at, file->count - at);
    memcpy(file->data + at, bytes, count);
    file->count += count;
}
