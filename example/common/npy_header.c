#include "npy_header.h"

#include <ctype.h>
#include <string.h>

typedef struct scanner {
    const char *next;
    const char *end;
} scanner;

/* The next character, or 0 at the end. */
static int peek(const scanner *text) {
    return text->next < text->end ? (unsigned char)*text->next : 0;
}

static void skip_spaces(scanner *text) {
    while (isspace(peek(text)))
        text->next++;
}

/* Steps over `token` if it comes next. */
static bool accept(scanner *text, const char *token) {
    skip_spaces(text);
    const size_t length = strlen(token);
    if ((size_t)(text->end - text->next) < length || memcmp(text->next, token, length) != 0)
        return false;
    text->next += length;
    return true;
}

static bool damaged(const char *expected, failure *why) {
    return REFUSE(why, "the .npy header is damaged: expected %s; save the file again", expected);
}

static bool scan_string(scanner *text, char *string, size_t capacity, failure *why) {
    if (!accept(text, "'") && !accept(text, "\""))
        return damaged("a quoted string", why);
    const int quote = (unsigned char)text->next[-1];
    size_t length = 0;
    while (length + 1 < capacity && peek(text) != quote && isprint(peek(text)))
        string[length++] = *text->next++;
    string[length] = '\0';
    if (peek(text) != quote)
        return damaged("a closing quote", why);
    text->next++;
    return true;
}

static bool scan_length(scanner *text, int64_t *length, failure *why) {
    skip_spaces(text);
    if (!isdigit(peek(text)))
        return damaged("a length of 0 or more in the shape", why);
    for (*length = 0; isdigit(peek(text)); text->next++)
        if (__builtin_mul_overflow(*length, 10, length) ||
            __builtin_add_overflow(*length, peek(text) - '0', length))
            return REFUSE(why, "a length in its shape does not fit in 64 bits");
    accept(text, "L"); /* Python 2 marked long integers. */
    return true;
}

static bool scan_shape(scanner *text, numbers *shape, failure *why) {
    if (!accept(text, "("))
        return damaged("a shape in parentheses", why);
    for (shape->count = 0; !accept(text, ")");) {
        int64_t length = 0;
        if (!scan_length(text, &length, why))
            return false;
        if (shape->count == MAX_RANK)
            return REFUSE(why, "it has more than %d axes; squeeze or reshape it", MAX_RANK);
        shape->values[shape->count++] = length;
        accept(text, ",");
    }
    return true;
}

typedef enum header_key { KEY_DESCR, KEY_FORTRAN_ORDER, KEY_SHAPE, KEY_COUNT } header_key;

static bool scan_entry(scanner *text, npy_header *header, bool seen[KEY_COUNT], failure *why) {
    char key[32];
    if (!scan_string(text, key, sizeof key, why))
        return false;
    if (!accept(text, ":"))
        return damaged("a colon", why);

    if (strcmp(key, "descr") == 0) {
        seen[KEY_DESCR] = true;
        if (accept(text, "["))
            return REFUSE(why, "it holds structured records; save one numeric field of them");
        return scan_string(text, header->descr, sizeof header->descr, why);
    }
    if (strcmp(key, "fortran_order") == 0) {
        seen[KEY_FORTRAN_ORDER] = true;
        header->fortran_order = accept(text, "True");
        return header->fortran_order || accept(text, "False") || damaged("True or False", why);
    }
    if (strcmp(key, "shape") == 0) {
        seen[KEY_SHAPE] = true;
        return scan_shape(text, &header->shape, why);
    }
    return damaged("descr, fortran_order or shape", why);
}

bool npy_header_parse(const char *text, size_t length, npy_header *header, failure *why) {
    *header = (npy_header){0};
    scanner rest = {.next = text, .end = text + length};
    if (!accept(&rest, "{"))
        return damaged("a dictionary", why);
    bool seen[KEY_COUNT] = {false};
    while (!accept(&rest, "}")) {
        if (!scan_entry(&rest, header, seen, why))
            return false;
        accept(&rest, ",");
    }
    if (!seen[KEY_DESCR] || !seen[KEY_FORTRAN_ORDER] || !seen[KEY_SHAPE])
        return damaged("all of descr, fortran_order and shape", why);
    return true;
}
