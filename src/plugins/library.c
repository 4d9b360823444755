#include "src/plugins/library.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "src/base/names.h"
#include "src/base/text.h"

#define NO_LIBRARY "it is not a shared library; build one with cc -shared -fPIC"

typedef ElfW(Ehdr) elf_header;
typedef ElfW(Phdr) elf_segment;

static const elf_header *own_header(void)
{
    static const char anchor;
    Dl_info program;
    return dladdr(&anchor, &program) ? program.dli_fbase : NULL;
}

static const char *cpu_name(const elf_header *header)
{
    if (header->e_ident[EI_CLASS] == ELFCLASS32)
        return "a 32-bit CPU";
    switch (header->e_machine) {
    case EM_X86_64:
        return "x86-64";
    case EM_AARCH64:
        return "arm64";
    default:
        return "another CPU";
    }
}

static bool check_cpu(const elf_header *header, wf_error *err)
{
    const elf_header *own = own_header();
    return !own ||
           (header->e_ident[EI_CLASS] == own->e_ident[EI_CLASS] &&
            header->e_ident[EI_DATA] == own->e_ident[EI_DATA] &&
            header->e_machine == own->e_machine) ||
           wf_fail(err, "it was built for %s, but this weft for %s; build it on this machine",
                   cpu_name(header), cpu_name(own));
}

static bool check_holds(size_t size, uint64_t offset, uint64_t length, wf_error *err)
{
    return (offset <= size && length <= size - offset) ||
           wf_fail(err, "it is cut off after %s bytes; copy or build it again",
                   wf_format_count((int64_t)size).text);
}

static bool check_bytes(const char *bytes, size_t size, wf_error *err)
{
    elf_header header;
    if (memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return wf_fail(err, NO_LIBRARY);
    if (!check_holds(size, 0, sizeof header, err))
        return false;
    memcpy(&header, bytes, sizeof header);
    if (!check_cpu(&header, err))
        return false;
    if (header.e_type != ET_DYN)
        return wf_fail(err, NO_LIBRARY);
    bool ok = check_holds(size, header.e_phoff, header.e_phnum * sizeof(elf_segment), err) &&
              check_holds(size, header.e_shoff, (uint64_t)header.e_shnum * header.e_shentsize, err);
    for (size_t i = 0; ok && i < header.e_phnum; i++) {
        elf_segment segment;
        memcpy(&segment, bytes + header.e_phoff + i * sizeof segment, sizeof segment);
        ok = check_holds(size, segment.p_offset, segment.p_filesz, err);
    }
    return ok;
}

static bool check_file(int file, uint64_t *digest, wf_error *err)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return wf_fail(err, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode) || status.st_size < SELFMAG)
        return wf_fail(err, NO_LIBRARY);
    const size_t size = (size_t)status.st_size;
    char *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    if (bytes == MAP_FAILED)
        return wf_fail(err, "%s", strerror(errno));
    const bool ok = check_bytes(bytes, size, err);
    if (ok)
        *digest = wf_hash(bytes, size, 0);
    munmap(bytes, size);
    return ok;
}

bool wf_library_check(const char *path, uint64_t *digest, wf_error *err)
{
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK); /* It may be a pipe. */
    if (file < 0)
        return wf_fail(err, "%s", strerror(errno));
    const bool ok = check_file(file, digest, err);
    close(file);
    return ok;
}
