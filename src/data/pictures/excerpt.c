#include "src/data/pictures/excerpt.h"

static bool copy_out(const wf_picture_set *set, const wf_album *album, const wf_reel *reels,
                     int64_t count, wf_bundle *tensors, wf_error *err)
{
    const wf_frames *size = &set->size;
    const wf_shape *shape = WF_SHAPE({WF_BATCH, count}, {"height", size->height},
                                     {"width", size->width}, {"channel", size->channels});
    wf_tensor *images = wf_tensor_new(WF_UINT8, shape, NULL, err);
    wf_tensor *labels = wf_tensor_new(WF_INT32, WF_SHAPE({WF_BATCH, count}), NULL, err);
    const int64_t bytes = wf_frame_bytes(size);
    bool ok = images && labels;
    for (int64_t i = 0; ok && i < count; i++) {
        uint8_t *pixels = (uint8_t *)wf_tensor_edit(images) + i * bytes;
        wf_spool_read(&album->pixels, reels[i].first * bytes, bytes, pixels);
        ((int32_t *)wf_tensor_edit(labels))[i] = wf_album_notes(album, reels[i].first).label;
    }
    ok = ok && wf_bundle_put(tensors, "image", images, err) &&
         (!(set->fields & WF_HAS_LABEL) || wf_bundle_put(tensors, "label", labels, err));
    wf_tensor_unref(images);
    wf_tensor_unref(labels);
    return ok;
}

bool wf_images_excerpt(const wf_dataset *data, wf_split split, int64_t most, wf_bundle *tensors,
                       wf_error *err)
{
    const wf_picture_set *set = wf_dataset_pictures(data);
    if (!set || set->has_clips)
        return wf_fail(err, "only images can be given as tensors, but '%s' holds %s", data->source,
                       data->kind->content);
    wf_album album = {0};
    wf_lines warnings = {0};
    const wf_reels *reels = &album.reels[split];
    bool ok = wf_pictures_scan(set, &(wf_take){set->size}, wf_album_add, &album, &warnings, err) &&
              (split == WF_SPLIT_TEST || wf_album_hold_out(&album, 1, err));
    if (ok && reels->count == 0)
        ok = wf_fail(err, "'%s' has no images in the split %s", data->source, wf_split_name(split));
    ok = ok && copy_out(set, &album, reels->items, wf_min_i64(reels->count, most), tensors, err) &&
         wf_dataset_check_intact(data, err);
    wf_lines_clear(&warnings);
    wf_album_clear(&album);
    return ok;
}
