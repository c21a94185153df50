#include "base/text.h"
#include "expect.h"

static void test_escapes(void)
{
    expect_text(text_printable("é\n\033[m\xc2\x9b\xff\xc3"), "é\\x0a\\x1b[m\\u009b\\xff\\xc3");
    expect_text(text_valid("é\n\xff\xc3"), "é\n\\xff\\xc3");
}

static void test_clipping(void)
{
    g_assert_cmpuint(text_width("aé計"), ==, 4);
    expect_text(text_clipped("abcdef", 6), "abcdef");
    expect_text(text_clipped("abcdefg", 6), "abc...");
    expect_text(text_clipped("計計計計", 6), "計...");
    expect_text(text_clipped("libsolver.so.1+0x1f", 14), "libsol...+0x1f");
    expect_text(text_clipped("libsolver.so.1+0x1f", 8), "libso...");
    expect_text(text_clipped("libsolver.so+0x1f y", 14), "libsolver.s...");
}

static void test_shell_words(void)
{
    expect_text(text_shell_command((const char *[]){"./a-1.out", "", "$x y", "it's", NULL}),
                "./a-1.out '' '$x y' 'it'\\''s'");
    expect_text(text_shell_word("a'\n\\\xff"), "$'a\\'\\n\\\\\\377'");
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/text/escapes", test_escapes);
    g_test_add_func("/text/clipping", test_clipping);
    g_test_add_func("/text/shell-words", test_shell_words);
    return g_test_run();
}
