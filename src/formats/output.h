/* Where an export goes, and the programs that make pictures of it on the way. */
#pragma once

#include <glib.h>
#include <stdio.h>

typedef enum {
    PICTURE_NONE,
    PICTURE_SVG,
    PICTURE_PDF,
    PICTURE_PNG,
    PICTURE_PS,
    PICTURE_GIF,
    PICTURE_TYPE_COUNT,
} PictureType;

/* What is written, as far as pictures can be made of it. */
typedef enum {
    DRAWING_NONE,
    DRAWING_SVG,
    DRAWING_DOT,
} Drawing;

typedef struct {
    const char *path; /* NULL: stdout */
    Drawing drawing;
    PictureType picture; /* to make of a drawing */
    gboolean binary;     /* what is written, before any picture is made */
    /* Write errors are left on `file`. */
    void (*write)(gconstpointer data, FILE *file);
    gconstpointer data;
} Output;

/* By the ending of `path`, which may be NULL. */
PictureType picture_type_of(const char *path, PictureType otherwise);

/* A failure leaves a regular file as it was. stdout is flushed, and stays open. */
gboolean output_save(const Output *output, GError **error);
