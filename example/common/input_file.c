#include "input_file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static bool unreadable(failure *why) {
    return REFUSE(why, "cannot read it: %s", strerror(errno));
}

static bool map_file(input_file *file, int descriptor, failure *why) {
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return unreadable(why);
    if (!S_ISREG(status.st_mode))
        return REFUSE(why, "it is a %s; name a .npy file",
                      S_ISDIR(status.st_mode) ? "directory" : "pipe or a device");
    if (status.st_size == 0)
        return true;
    void *mapping = mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (mapping == MAP_FAILED)
        return unreadable(why);
    file->mapping = mapping;
    file->size = (size_t)status.st_size;
    return true;
}

static bool read_array(input_file *file, failure *why) {
    /* Without O_NONBLOCK, opening a pipe would wait for a writer. */
    const int descriptor = open(file->path, O_RDONLY | O_NONBLOCK);
    if (descriptor < 0)
        return unreadable(why);
    const bool mapped = map_file(file, descriptor, why);
    close(descriptor);
    return mapped && npy_parse(file->mapping, file->size, &file->array, why);
}

bool input_file_open(input_file *file, const char *path, failure *why) {
    *file = (input_file){.path = path};
    return !path || read_array(file, why) || FAIL_IN(why, "%s", path);
}

void input_file_close(input_file *file) {
    if (file->mapping)
        munmap(file->mapping, file->size);
    *file = (input_file){0};
}
