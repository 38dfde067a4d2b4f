#include "buffer.h"

#include "suite.h"

#include <stdlib.h>
#include <string.h>

enum { GUARD_BYTES = 1024 }; /* A wave of 64 lanes, each storing 16 bytes. */

static size_t total_bytes(const device_buffer *buffer) {
    return buffer->before + buffer->bytes + buffer->after;
}

static void *allocation(const device_buffer *buffer) {
    return (char *)buffer->data - buffer->before;
}

static device_buffer upload(device_buffer buffer, const void *host) {
    if (buffer.bytes == 0)
        return (device_buffer){0};

    char *image = allocate_filled(total_bytes(&buffer), buffer.poison);
    if (host)
        memcpy(image + buffer.before, host, buffer.bytes);
    void *device = NULL;
    expect_ok(oriel_malloc(&device, total_bytes(&buffer)));
    expect_ok(oriel_copy(device, image, total_bytes(&buffer)));
    free(image);
    buffer.data = (char *)device + buffer.before;
    return buffer;
}

device_buffer buffer_to_read(const void *host, size_t bytes, size_t shift) {
    return upload((device_buffer){.bytes = bytes, .before = shift, .poison = NAN_POISON}, host);
}

device_buffer buffer_to_write(size_t bytes, size_t shift, int poison) {
    const device_buffer buffer = {
        .bytes = bytes, .before = GUARD_BYTES + shift, .after = GUARD_BYTES, .poison = poison};
    return upload(buffer, NULL);
}

bool buffer_download(const device_buffer *buffer, void **host) {
    char *image = allocate_filled(total_bytes(buffer), 0);
    if (buffer->data)
        expect_ok(oriel_copy(image, allocation(buffer), total_bytes(buffer)));
    const char *data = image + buffer->before;
    const bool guarded = is_all_poison(image, buffer->before, buffer->poison) &&
                         is_all_poison(data + buffer->bytes, buffer->after, buffer->poison);
    *host = memmove(image, data, buffer->bytes);
    return guarded;
}

void buffer_free(const device_buffer *buffer) {
    if (buffer->data)
        expect_ok(oriel_free(allocation(buffer)));
}

bool is_all_poison(const void *host, size_t bytes, int poison) {
    const unsigned char *first = host;
    return bytes == 0 || (*first == poison && memcmp(first, first + 1, bytes - 1) == 0);
}
