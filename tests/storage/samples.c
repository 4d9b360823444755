#include "tests/storage/samples.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

int restore_samples(void **state)
{
    (void)state;
    if (!scratch_exists("samples.db"))
        weft_ok("run", "--db", "samples.db", source_path("tests/storage/formats/make.lua").text,
                "samples");
    copy_store(scratch_path("samples.db").text);
    return 0;
}

void copy_store(const char *path)
{
    require(remove_store(NULL) == 0);
    const int from = open(path, O_RDONLY | O_CLOEXEC);
    const int to = open(scratch_path("weft.db").text, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    struct stat status;
    require(from >= 0 && to >= 0 && fstat(from, &status) == 0);
    require(sendfile(to, from, NULL, (size_t)status.st_size) == status.st_size);
    require(close(from) == 0 && close(to) == 0);
}

int64_t store_size(void)
{
    struct stat status;
    require(stat(scratch_path("weft.db").text, &status) == 0);
    return status.st_size;
}

uint64_t store_hash(void)
{
    return wf_hash(scratch_read("weft.db"), (size_t)store_size(), 0);
}

void flip_bit(int64_t bit)
{
    const int file = open(scratch_path("weft.db").text, O_RDWR | O_CLOEXEC);
    uint8_t byte = 0;
    require(file >= 0 && pread(file, &byte, 1, bit / 8) == 1);
    byte ^= (uint8_t)(1 << bit % 8);
    require(pwrite(file, &byte, 1, bit / 8) == 1 && close(file) == 0);
}

void assert_one_file(void)
{
    assert_false(scratch_exists("weft.db-wal"));
    assert_false(scratch_exists("weft.db-shm"));
    assert_false(scratch_exists("weft.db-journal"));
}
