/*
 * Prints as much of libiberty's demangle.h as Assay uses, for toolchains that have the library
 * without it. The kinds of node are numbered anew in each release, so the library is shown a
 * specimen of each.
 */
#include <stdio.h>
#include <stdlib.h>

#define DECLARE(...) __VA_ARGS__ static const char declarations[] = #__VA_ARGS__;

/* clang-format off */
DECLARE(
    enum { DMGL_PARAMS = 1 << 0, DMGL_ANSI = 1 << 1, DMGL_TYPES = 1 << 4 };
    enum { DMGL_NO_RECURSE_LIMIT = 1 << 18 };
    struct demangle_component {
        unsigned type, private_counts[2];
        union {
            struct { struct demangle_component *left, *right; } s_binary;
            struct { struct demangle_component *sub; int num; } s_unary_num;
        } u;
    };
    typedef void (*demangle_callbackref)(const char *, size_t, void *);
    char *cplus_demangle_v3(const char *, int);
    int cplus_demangle_v3_callback(const char *, int, demangle_callbackref, void *);
    struct demangle_component *cplus_demangle_v3_components(const char *, int, void **);
    int cplus_demangle_print_callback(int, struct demangle_component *, demangle_callbackref, void *);
)
/* clang-format on */

typedef enum {
    ROOT,
    LEFT,
    RIGHT
} Place;

static const struct {
    const char *kind, *mangled;
    Place place;
} specimens[] = {
    {"QUAL_NAME", "_ZN1a1bE", ROOT},
    {"LOCAL_NAME", "_ZZ1fvE1x", ROOT},
    {"TYPED_NAME", "_Z1fv", ROOT},
    {"TEMPLATE", "_Z1xIiE", ROOT},
    {"THUNK", "_ZThn8_1fv", ROOT},
    {"VIRTUAL_THUNK", "_ZTv0_n8_1fv", ROOT},
    {"COVARIANT_THUNK", "_ZTch0_h0_1fv", ROOT},
    {"TLS_INIT", "_ZTH1x", ROOT},
    {"TLS_WRAPPER", "_ZTW1x", ROOT},
    {"SUB_STD", "_ZNSs1bE", LEFT},
    {"RESTRICT_THIS", "_ZNr1a1bE", ROOT},
    {"VOLATILE_THIS", "_ZNV1a1bE", ROOT},
    {"CONST_THIS", "_ZNK1a1bE", ROOT},
    {"REFERENCE_THIS", "_ZNR1a1bE", ROOT},
    {"RVALUE_REFERENCE_THIS", "_ZNO1a1bE", ROOT},
    {"CONVERSION", "_ZN1acviE", RIGHT},
    {"LAMBDA", "_ZN1aUlvE_E", RIGHT},
    {"DEFAULT_ARG", "_ZZ1fvEd_1x", RIGHT},
    {"TRANSACTION_CLONE", "_ZGTt1fv", ROOT},
    {"TAGGED_NAME", "_Z1xB1t", ROOT},
    {"CLONE", "_Z1fv.cold", ROOT},
};

/* -1 if the library does not know the specimen. */
static int kind_at(const char *mangled, Place place)
{
    void *memory = NULL;
    struct demangle_component *node = cplus_demangle_v3_components(mangled, DMGL_PARAMS, &memory);
    if (node && place != ROOT)
        node = place == LEFT ? node->u.s_binary.left : node->u.s_binary.right;
    int kind = node ? (int)node->type : -1;
    free(memory);
    return kind;
}

/* Nodes had another layout before GCC 10. The sixth lambda in a scope has the number 5. */
static int has_our_layout(void)
{
    void *memory = NULL;
    struct demangle_component *node = cplus_demangle_v3_components("_ZUlvE4_", 0, &memory);
    int has = node && node->u.s_unary_num.num == 5;
    free(memory);
    return has;
}

int main(void)
{
    if (!has_our_layout())
        return EXIT_FAILURE;
    puts("#pragma once\n#include <stddef.h>\nenum demangle_component_type {");
    for (size_t i = 0; i < sizeof specimens / sizeof *specimens; i++) {
        int kind = kind_at(specimens[i].mangled, specimens[i].place);
        if (kind < 0)
            return EXIT_FAILURE;
        printf("    DEMANGLE_COMPONENT_%s = %d,\n", specimens[i].kind, kind);
    }
    printf("};\n%s\n", declarations);
    return EXIT_SUCCESS;
}
