/* Even a stripped LAPACK keeps the names that it gives to xerbla. A program that holds one of
 * those, and imports no potrf, has its own. */
#include "interfaces/run/run.h"

#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

typedef struct {
    const char *data;
    size_t size;
} bytes;

/* A part of the file, which is empty if it lies outside. */
static bytes part_of(bytes file, size_t offset, size_t size) {
    return offset <= file.size && size <= file.size - offset ? (bytes){file.data + offset, size}
                                                             : (bytes){file.data, 0};
}

static bool read_entry(bytes table, size_t index, void *entry, size_t size) {
    const bytes part = part_of(table, index * size, size);
    memcpy(entry, part.data, part.size);
    return part.size == size;
}

static bool imports_potrf(bytes symbols, bytes names) {
    ElfW(Sym) symbol;
    for (size_t i = 0; read_entry(symbols, i, &symbol, sizeof symbol); i++) {
        const bytes name = part_of(names, symbol.st_name, names.size - symbol.st_name);
        const size_t length = strnlen(name.data, name.size);
        if (symbol.st_shndx == SHN_UNDEF && !memmem(name.data, length, "cusolver", 8) &&
            (memmem(name.data, length, "potrf", 5) || memmem(name.data, length, "POTRF", 5)))
            return true;
    }
    return false;
}

static bool names_potrf(bytes text) {
    static const char *const names[] = {"SPOTRF", "DPOTRF", "CPOTRF", "ZPOTRF"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (memmem(text.data, text.size, names[i], strlen(names[i])))
            return true;
    return false;
}

static bool holds_lapack(bytes file) {
    ElfW(Ehdr) header;
    ElfW(Shdr) section, names;
    if (!read_entry(file, 0, &header, sizeof header) ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    const bytes sections = part_of(file, header.e_shoff, header.e_shnum * sizeof section);
    bool named = false;
    for (size_t i = 0; read_entry(sections, i, &section, sizeof section); i++) {
        const bytes contents = part_of(file, section.sh_offset, section.sh_size);
        if (section.sh_type == SHT_DYNSYM &&
            read_entry(sections, section.sh_link, &names, sizeof names) &&
            imports_potrf(contents, part_of(file, names.sh_offset, names.sh_size)))
            return false;
        named |= section.sh_type == SHT_PROGBITS && section.sh_flags & SHF_ALLOC &&
                 names_potrf(contents);
    }
    return named;
}

bool tl_has_static_lapack(const char *path) {
    struct stat about;
    const int file = stat(path, &about) || !S_ISREG(about.st_mode) ? -1 : open(path, O_RDONLY);
    if (file < 0)
        return false;
    void *data = mmap(NULL, (size_t)about.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (data == MAP_FAILED)
        return false;
    const bool found = holds_lapack((bytes){data, (size_t)about.st_size});
    munmap(data, (size_t)about.st_size);
    return found;
}
