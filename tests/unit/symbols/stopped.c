#include "stopped.h"

#include "unwind/expression.h"
#include "unwind/module_layout.h"
#include "unwind/unwind.h"

#include <dlfcn.h>
#include <setjmp.h>
#include <signal.h>

static Memory own_memory;
static ModuleLayout layout;
static Stopped *current;
static guint64 stack_end;
static sigjmp_buf after_fault;

static bool fetch(G_GNUC_UNUSED Memory *memory, uintptr_t address, void *out, size_t size)
{
    memcpy(out, (void *)address, size);
    return true;
}

static gboolean read_copy(guint64 address, void *out, gsize size, gpointer data)
{
    const Stopped *stopped = data;
    gsize length;
    const guint8 *bytes = g_bytes_get_data(stopped->stack, &length);
    Memory stack = {stopped->stack_start, length, bytes, NULL};
    /* Fortran passes constants by their address, which is before the unwind tables. */
    Memory constants = {layout.tables_start, layout.tables_end - layout.tables_start,
                        (const guint8 *)layout.tables_start, NULL};
    return memory_read(&stack, address, out, size) || memory_read(&constants, address, out, size);
}

static bool read_layout(const void *code, ModuleLayout *found)
{
    Dl_info info;
    uintptr_t headers;
    size_t count;
    return dladdr(code, &info) &&
           module_layout_find_headers(&own_memory, (uintptr_t)info.dli_fbase, &headers, &count) &&
           module_layout_read(&own_memory, headers, count, (uintptr_t)info.dli_fbase, found);
}

static bool find_module(G_GNUC_UNUSED Unwinder *unwinder, uintptr_t pc, UnwindModule *module)
{
    ModuleLayout found;
    if (!read_layout((void *)pc, &found))
        return false;
    *module = (UnwindModule){
        1, found.code_start, found.code_end, {.header = found.eh_frame_header}, &own_memory};
    return true;
}

static void keep_call(Unwinder *unwinder, const UnwindModule *module, uintptr_t pc,
                      Registers *registers)
{
    if (current->thread.call_count == STOPPED_MOST_CALLS)
        return;
    StoppedCall *call = &current->calls[current->thread.call_count++];
    if (module->start == layout.code_start)
        *call = (StoppedCall){current->binary, pc - layout.bias, layout.bias, {.known = 0}};
    for (int reg = 0; reg < ARCH_REGISTERS; reg++)
        if (register_value(registers, unwinder->stack, reg, &call->registers.value[reg]))
            call->registers.known |= 1u << reg;
}

static void on_fault(G_GNUC_UNUSED int signal, G_GNUC_UNUSED siginfo_t *info, void *data)
{
    static RuleCache cache;
    static Stack stack;
    const ucontext_t *context = data;
    Registers registers;
    arch_registers_from_context(&registers, context);
    for (int i = 0; i < ARCH_VECTOR_REGISTERS; i++)
        memcpy(&current->vectors[i], &context->uc_mcontext.fpregs->_xmm[i], sizeof(guint64));
    current->stack_start = registers.value[ARCH_SP] - ARCH_RED_ZONE;
    current->stack = g_bytes_new((void *)current->stack_start, stack_end - current->stack_start);
    Unwinder unwinder = {
        .find_module = find_module, .stack = &own_memory, .cache = &cache, .visit = keep_call};
    unwind_stack(&unwinder, &registers, &stack);
    siglongjmp(after_fault, 1);
}

static __attribute__((noinline)) void call_below(void (*function)(void))
{
    stack_end = (guint64)__builtin_frame_address(0);
    function();
    g_error("the function did not fault");
}

Stopped *stopped_new(const char *library, const char *function)
{
    own_memory.fetch = fetch;
    void *handle = dlopen(library, RTLD_NOW);
    g_assert_nonnull(handle);
    void *code = dlsym(handle, function);
    g_assert_true(read_layout(code, &layout));
    current = g_new0(Stopped, 1);
    current->thread = (StoppedThread){current->calls, 0, current->vectors, read_copy, current};
    current->binary = binary_open(&(BinaryIdentity){.path = library}, NULL, NULL);
    g_assert_nonnull(current->binary);

    struct sigaction before;
    sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO},
              &before);
    if (!sigsetjmp(after_fault, TRUE))
        call_below(code);
    sigaction(SIGSEGV, &before, NULL);
    return g_steal_pointer(&current);
}

void stopped_free(Stopped *stopped)
{
    binary_free(stopped->binary);
    g_bytes_unref(stopped->stack);
    g_free(stopped);
}

typedef struct {
    const Stopped *stopped;
    GString *text;
    gsize call, frame;
} Description;

static void append_function(G_GNUC_UNUSED gsize index, const SourceFrame *frames, gsize count,
                            gpointer data)
{
    Description *description = data;
    g_assert_cmpuint(description->frame, <, count);
    g_string_append_printf(description->text, "%s%s(", description->text->len ? ") " : "",
                           frames[description->frame].name);
}

static void append_argument(gsize call, gsize frame, const char *name, const char *value,
                            gpointer data)
{
    Description *description = data;
    if (call == description->call && frame == description->frame) {
        g_string_append(description->text, ", ");
    } else {
        const StoppedCall *stopped = &description->stopped->calls[call];
        description->call = call;
        description->frame = frame;
        binary_resolve(stopped->binary, &stopped->address, 1, append_function, description);
    }
    g_string_append_printf(description->text, "%s=%s", name, value ? value : "?");
}

char *stopped_describe(const Stopped *stopped)
{
    Description description = {stopped, g_string_new(NULL), G_MAXSIZE, 0};
    arguments_find(&stopped->thread, append_argument, &description);
    if (description.text->len)
        g_string_append_c(description.text, ')');
    return g_string_free(description.text, FALSE);
}
