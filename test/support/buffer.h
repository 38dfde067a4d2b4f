/* Device memory laid out so that a stray read or write shows. */
#ifndef ORIEL_TEST_BUFFER_H
#define ORIEL_TEST_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

enum {
    /* As a float of any width it is huge but finite, so it passes for neither a sum nor a NaN. */
    OUTPUT_POISON = 0x7b,
    /* As a float of any width it is NaN, which spreads to any output that reads it. */
    NAN_POISON = 0xff
};

typedef struct device_buffer {
    void *data; /* NULL if `bytes` is zero. */
    size_t bytes;
    size_t before; /* Poisoned bytes on either side. */
    size_t after;
    int poison;
} device_buffer;

/* A copy of `host` that starts `shift` bytes past an aligned address and ends where its allocation
 * does, so that a sanitizer sees any read beyond it. */
device_buffer buffer_to_read(const void *host, size_t bytes, size_t shift);

/* Poison, with a guard band of more poison on each side. */
device_buffer buffer_to_write(size_t bytes, size_t shift, int poison);

/* A host copy of the data; free() it. Gives whether the guard bands are as they were. */
bool buffer_download(const device_buffer *buffer, void **host);

void buffer_free(const device_buffer *buffer);

bool is_all_poison(const void *host, size_t bytes, int poison);

#endif
