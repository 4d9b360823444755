/* Tensors, in chunks with checksums. SQLite has none of its own, and limits the size of a blob. */
#include <stdlib.h>
#include <zlib.h>

#include "src/graph/save.h"
#include "storage/tables.h"

static const char *const owner_columns[] = {
    [WF_OF_RECIPE] = "recipe", [WF_OF_CHECKPOINT] = "checkpoint", [WF_OF_MEDIA] = "media"};

/* A row of `tensors`. */
typedef struct {
    int64_t id;
    const char *name;
    const char *dtype;
    const char *shape;
    bool compressed;
} tensor_row;

/* Covers the description and the position too, so a chunk cannot pass for another. */
static int64_t checksum(const tensor_row *row, int64_t start, const void *data, int64_t length)
{
    const char *const description[] = {row->name, row->dtype, row->shape};
    uint64_t seed = (uint64_t)start;
    for (int i = 0; i < WF_COUNT(description); i++)
        seed = wf_hash(description[i], strlen(description[i]), seed);
    return (int64_t)wf_hash(data, (size_t)length, seed);
}

/* For free(). */
static char *dump_shape(const wf_shape *shape, wf_error *err)
{
    json_t *dims = wf_shape_save(shape);
    char *text = NULL;
    if (dims)
        wf_sql_dump_json(dims, &text, err);
    else
        wf_error_set(err, WF_FAILED, "cannot store the shape %s; its names must be UTF-8",
                     wf_shape_text(shape).text);
    json_decref(dims);
    return text;
}

static bool parse_shape(const char *text, wf_shape *shape, wf_error *err)
{
    json_t *dims = json_loads(text, 0, NULL);
    const bool ok = wf_shape_load(dims, shape, err);
    json_decref(dims);
    return ok;
}

/* A piece is a chunk. */
typedef struct {
    sqlite3 *db;
    wf_tensor_owner owner;
    wf_sql insert; /* of a chunk */
    Bytef *packed; /* NULL unless they are compressed */
    tensor_row row;
    char *shape; /* the row's */
    int64_t count;
} tensor_writer;

static bool write_row(tensor_writer *w, const wf_piece *piece, wf_error *err)
{
    free(w->shape);
    w->shape = dump_shape(piece->shape, err);
    if (!w->shape)
        return false;
    const char *dtype = wf_dtype_name(piece->dtype);
    const int64_t bytes = wf_shape_count(piece->shape) * wf_dtype_size(piece->dtype);
    const wf_phrase insert =
        wf_format("INSERT INTO tensors (%s, name, dtype, shape, bytes, encoding)"
                  " VALUES (?1, ?2, ?3, ?4, ?5, ?6)",
                  owner_columns[w->owner.table]);
    if (!wf_sql_run(w->db, insert.text,
                    WF_VALUES(wf_sql_integer(w->owner.id), wf_sql_text(piece->name),
                              wf_sql_text(dtype), wf_sql_text(w->shape), wf_sql_integer(bytes),
                              wf_sql_text(w->packed ? "zlib" : "raw")),
                    err))
        return false;
    w->row =
        (tensor_row){.id = sqlite3_last_insert_rowid(w->db), .dtype = dtype, .shape = w->shape};
    w->count++;
    return true;
}

static bool write_piece(void *context, const wf_piece *piece, wf_error *err)
{
    tensor_writer *w = context;
    if (piece->first == 0 && !write_row(w, piece, err))
        return false;
    w->row.name = piece->name;
    const int64_t start = piece->first * wf_dtype_size(piece->dtype);
    const int64_t length = wf_piece_bytes(piece);
    if (length == 0)
        return true;
    wf_cell blob = wf_sql_blob(piece->data, length);
    if (w->packed) {
        uLongf used = compressBound(WF_PIECE_BYTES);
        if (compress2(w->packed, &used, piece->data, (uLong)length, Z_BEST_SPEED) != Z_OK)
            return wf_fail(err, "out of memory while compressing '%s'", piece->name);
        blob = wf_sql_blob(w->packed, (int64_t)used);
    }
    return wf_sql_repeat(
        &w->insert, WF_VALUES(wf_sql_integer(w->row.id), wf_sql_integer(start),
                              wf_sql_integer(checksum(&w->row, start, piece->data, length)), blob));
}

bool wf_write_tensors(sqlite3 *db, wf_tensor_owner owner, wf_stream tensors, int64_t *count,
                      wf_error *err)
{
    tensor_writer w = {.db = db, .owner = owner};
    if (owner.table == WF_OF_MEDIA) { /* Weights would hardly shrink. */
        w.packed = wf_alloc_aligned((int64_t)compressBound(WF_PIECE_BYTES), err);
        if (!w.packed)
            return false;
    }
    w.insert = wf_sql_start(
        db, "INSERT INTO chunks (tensor, start, checksum, data) VALUES (?1, ?2, ?3, ?4)",
        WF_NO_VALUES, err);
    const bool ok = wf_stream_send(tensors, (wf_sink){write_piece, &w}, err);
    *count = w.count;
    free(w.packed);
    free(w.shape);
    return wf_sql_finish(&w.insert) && ok;
}

typedef struct {
    const char *name;
    const wf_tensor *tensor;
} lone_tensor;

static bool send_lone(const void *context, wf_sink sink, wf_error *err)
{
    const lone_tensor *lone = context;
    return wf_sink_take_tensor(sink, lone->name, lone->tensor, err);
}

bool wf_write_tensor(sqlite3 *db, wf_tensor_owner owner, const char *name, const wf_tensor *tensor,
                     wf_error *err)
{
    const lone_tensor lone = {name, tensor};
    int64_t count = 0;
    return wf_write_tensors(db, owner, (wf_stream){send_lone, &lone}, &count, err);
}

/* Puts the current row's blob at `target`, where there is room for `*length` bytes, and sets
 * `length` to what it took. Returns false if it does not fit or is not what zlib wrote. */
static bool unpack_chunk(const wf_sql *chunk, bool compressed, Bytef *target, int64_t *length)
{
    const Bytef *data = sqlite3_column_blob(chunk->statement, 0);
    const int stored = sqlite3_column_bytes(chunk->statement, 0);
    uLongf used = (uLongf)stored;
    if (compressed) {
        used = (uLongf)*length;
        if (!data || uncompress(target, &used, data, (uLong)stored) != Z_OK)
            return false;
    } else {
        if (!data || stored > *length)
            return false;
        memcpy(target, data, used);
    }
    *length = (int64_t)used;
    return true;
}

typedef struct {
    sqlite3 *db;
    wf_sink sink;
    Bytef *buffer; /* for one piece */
    bool refused;  /* by the sink, so the fault is not the store's */
} tensor_reader;

static bool pass_on(tensor_reader *r, const wf_piece *piece, wf_error *err)
{
    r->refused = r->sink.take && !r->sink.take(r->sink.context, piece, err);
    return !r->refused;
}

/* `piece` starts as the tensor's first, and empty. */
static bool read_chunks(tensor_reader *r, const tensor_row *row, wf_piece *piece, wf_error *err)
{
    wf_sql chunk =
        wf_sql_start(r->db, "SELECT data, checksum FROM chunks WHERE tensor = ?1 ORDER BY start",
                     WF_VALUES(wf_sql_integer(row->id)), err);
    const int64_t size = wf_dtype_size(piece->dtype);
    const int64_t count = wf_shape_count(piece->shape);
    bool ok = count > 0 || pass_on(r, piece, err);
    while (ok && wf_sql_next(&chunk)) {
        int64_t length = wf_min_i64((count - piece->first) * size, WF_PIECE_BYTES);
        const bool whole =
            unpack_chunk(&chunk, row->compressed, r->buffer, &length) && length > 0 &&
            length % size == 0 &&
            checksum(row, piece->first * size, r->buffer, length) == wf_sql_get_integer(&chunk, 1);
        piece->count = length / size;
        ok = whole ? pass_on(r, piece, err) : wf_fail(err, "its data does not match its checksum");
        piece->first += piece->count;
    }
    return wf_sql_finish(&chunk) && ok &&
           (piece->first == count || wf_fail(err, "part of its data is missing"));
}

static bool read_tensor(tensor_reader *r, const tensor_row *row, int64_t bytes, wf_error *err)
{
    wf_shape shape = {0};
    wf_piece piece = {.name = row->name, .shape = &shape, .data = r->buffer};
    if (!wf_dtype_parse(row->dtype, &piece.dtype, err) || !parse_shape(row->shape, &shape, err))
        return false;
    if (wf_shape_count(&shape) * wf_dtype_size(piece.dtype) != bytes)
        return wf_fail(err, "its shape does not match its size");
    return read_chunks(r, row, &piece, err);
}

bool wf_send_tensors(sqlite3 *db, wf_tensor_owner owner, wf_sink sink, int64_t *count,
                     wf_error *err)
{
    tensor_reader r = {db, sink, wf_alloc_aligned(WF_PIECE_BYTES, err)};
    if (!r.buffer)
        return false;
    const wf_phrase select = wf_format("SELECT id, name, dtype, shape, encoding = 'zlib', bytes"
                                       " FROM tensors WHERE %s = ?1 ORDER BY id",
                                       owner_columns[owner.table]);
    wf_sql sql = wf_sql_start(db, select.text, WF_VALUES(wf_sql_integer(owner.id)), err);
    bool ok = true;
    for (*count = 0; ok && wf_sql_next(&sql); ++*count) {
        const tensor_row row = {
            .id = wf_sql_get_integer(&sql, 0),
            .name = wf_sql_get_text(&sql, 1),
            .dtype = wf_sql_get_text(&sql, 2),
            .shape = wf_sql_get_text(&sql, 3),
            .compressed = wf_sql_get_integer(&sql, 4) != 0,
        };
        ok = read_tensor(&r, &row, wf_sql_get_integer(&sql, 5), err);
        if (!ok && !r.refused)
            wf_error_prefix(err, "cannot read the tensor '%s'", row.name);
    }
    free(r.buffer);
    return wf_sql_finish(&sql) && ok;
}

bool wf_read_tensors(sqlite3 *db, wf_tensor_owner owner, wf_bundle *tensors, wf_error *err)
{
    int64_t count = 0;
    return wf_send_tensors(db, owner, wf_bundle_sink(tensors), &count, err);
}
