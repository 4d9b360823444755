#include "ui/commands/events.h"

#include <pthread.h>

#include "ui/commands/output.h"
#include "ui/plot/canvas.h"

enum { MOST_FRAMES = 16, WIDEST_STRIP = 8192 };

/* The numbers of the fields, in event.proto, summary.proto and tensor.proto. */
enum { EVENT_TIME = 1, EVENT_STEP = 2, EVENT_VERSION = 3, EVENT_SUMMARY = 5 };
enum { SUMMARY_VALUE = 1 };
enum { VALUE_TAG = 1, VALUE_SCALAR = 2, VALUE_IMAGE = 4, VALUE_TENSOR = 8, VALUE_METADATA = 9 };
enum { IMAGE_HEIGHT = 1, IMAGE_WIDTH = 2, IMAGE_CHANNELS = 3, IMAGE_PNG = 4 };
enum { TENSOR_TYPE = 1, TENSOR_STRING = 8, TYPE_STRING = 7 };
enum { METADATA_PLUGIN = 1, PLUGIN_NAME = 1 };

/* Protocol buffers. Fixed numbers are little-endian, as weft's machines are. */

typedef enum { WIRE_VARINT, WIRE_FIXED64, WIRE_BYTES, WIRE_FIXED32 = 5 } wire_type;

static void add_varint(wf_text *out, uint64_t value)
{
    do {
        const uint8_t byte = (uint8_t)((value & 0x7f) | (value > 0x7f ? 0x80 : 0));
        wf_text_add_bytes(out, &byte, 1);
        value >>= 7;
    } while (value > 0);
}

static void add_key(wf_text *out, int field, wire_type type)
{
    add_varint(out, (uint64_t)field << 3 | type);
}

static void add_integer(wf_text *out, int field, int64_t value)
{
    add_key(out, field, WIRE_VARINT);
    add_varint(out, (uint64_t)value);
}

/* A message or a string, which it clears. */
static void add_nested(wf_text *out, int field, wf_text *inner)
{
    add_key(out, field, WIRE_BYTES);
    add_varint(out, (uint64_t)inner->length);
    wf_text_add_bytes(out, wf_text_string(inner), inner->length);
    out->failed |= inner->failed;
    wf_text_clear(inner);
}

/* A reader refuses one that is not UTF-8. */
static void add_string(wf_text *out, int field, const char *string)
{
    wf_text valid = {0};
    wf_text_add_inline(&valid, string);
    add_nested(out, field, &valid);
}

/* Records */

static uint32_t crc_table[256];

static void fill_crc_table(void)
{
    for (uint32_t byte = 0; byte < 256; byte++) {
        uint32_t crc = byte;
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78 : 0);
        crc_table[byte] = crc;
    }
}

/* The bytes, and then their masked CRC-32C. zlib's CRC has another polynomial. */
static void add_checked(wf_text *file, const void *bytes, int64_t count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, fill_crc_table);
    uint32_t crc = UINT32_MAX;
    for (int64_t i = 0; i < count; i++)
        crc = crc >> 8 ^ crc_table[(crc ^ ((const uint8_t *)bytes)[i]) & 0xff];
    crc = ~crc;
    const uint32_t masked = (crc >> 15 | crc << 17) + 0xa282ead8;
    wf_text_add_bytes(file, bytes, count);
    wf_text_add_bytes(file, &masked, sizeof masked);
}

/* Completes the event with its time, and clears it. */
static void add_record(wf_text *file, wf_text *event, double time)
{
    add_key(event, EVENT_TIME, WIRE_FIXED64);
    wf_text_add_bytes(event, &time, sizeof time);
    add_checked(file, &event->length, sizeof event->length);
    add_checked(file, wf_text_string(event), event->length);
    file->failed |= event->failed;
    wf_text_clear(event);
}

/* Events */

void wf_events_begin(wf_text *file, double time)
{
    wf_text message = {0};
    add_string(&message, EVENT_VERSION, "brain.Event:2");
    add_record(file, &message, time);
}

/* Clears the value. */
static void add_value(wf_text *file, wf_event event, wf_text *value)
{
    wf_text summary = {0};
    wf_text message = {0};
    add_string(value, VALUE_TAG, event.name);
    add_nested(&summary, SUMMARY_VALUE, value);
    add_integer(&message, EVENT_STEP, event.step);
    add_nested(&message, EVENT_SUMMARY, &summary);
    add_record(file, &message, event.time);
}

void wf_events_add_scalar(wf_text *file, wf_event event, double value)
{
    const float narrow = (float)value;
    wf_text message = {0};
    add_key(&message, VALUE_SCALAR, WIRE_FIXED32);
    wf_text_add_bytes(&message, &narrow, sizeof narrow);
    add_value(file, event, &message);
}

/* Indented lines are a block of code, in which Markdown and HTML do nothing. */
static void add_verbatim(wf_text *out, const char *bytes, int64_t length)
{
    for (const char *end = bytes + length; bytes < end;) {
        const char *line_end = memchr(bytes, '\n', (size_t)(end - bytes));
        wf_text_add(out, "    ");
        wf_text_add_safe(out, bytes, (line_end ? line_end : end) - bytes);
        wf_text_add(out, "\n");
        bytes = line_end ? line_end + 1 : end;
    }
}

void wf_events_add_text(wf_text *file, wf_event event, const char *bytes, int64_t length)
{
    wf_text text = {0};
    wf_text tensor = {0};
    wf_text plugin = {0};
    wf_text metadata = {0};
    wf_text value = {0};
    add_verbatim(&text, bytes, length);
    add_integer(&tensor, TENSOR_TYPE, TYPE_STRING);
    add_nested(&tensor, TENSOR_STRING, &text);
    add_nested(&value, VALUE_TENSOR, &tensor);
    add_string(&plugin, PLUGIN_NAME, "text");
    add_nested(&metadata, METADATA_PLUGIN, &plugin);
    add_nested(&value, VALUE_METADATA, &metadata);
    add_value(file, event, &value);
}

static void add_strip(wf_text *png, const wf_frames *frames, int64_t shown)
{
    const double width = (double)frames->width;
    cairo_surface_t *surface = cairo_image_surface_create(
        CAIRO_FORMAT_RGB24, (int)(shown * frames->width), (int)frames->height);
    cairo_t *cr = cairo_create(surface);
    for (int64_t i = 0; i < shown; i++) {
        const wf_frames frame =
            wf_frames_slice(frames, i * (frames->count - 1) / wf_max_i64(shown - 1, 1), 1);
        wf_draw_frame(cr, (wf_box){(double)i * width, 0, width, (double)frames->height}, &frame);
    }
    wf_text_add_png(png, surface);
    cairo_destroy(cr);
    cairo_surface_destroy(surface);
}

void wf_events_add_image(wf_text *file, wf_event event, const wf_frames *frames)
{
    const int64_t fitting = wf_max_i64(WIDEST_STRIP / frames->width, 1);
    const int64_t shown = wf_min_i64(wf_min_i64(frames->count, MOST_FRAMES), fitting);
    wf_text png = {0};
    wf_text image = {0};
    wf_text value = {0};
    add_strip(&png, frames, shown);
    add_integer(&image, IMAGE_HEIGHT, frames->height);
    add_integer(&image, IMAGE_WIDTH, shown * frames->width);
    add_integer(&image, IMAGE_CHANNELS, 3);
    add_nested(&image, IMAGE_PNG, &png);
    add_nested(&value, VALUE_IMAGE, &image);
    add_value(file, event, &value);
}
