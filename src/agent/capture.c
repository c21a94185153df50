#include "agent/capture.h"

#include "agent/loads.h"

static RuleCache rule_cache;

static bool find_module(Unwinder *unwinder, uintptr_t pc, UnwindModule *module)
{
    return loads_find(pc, &((Scratch *)unwinder)->module_reader, module);
}

static void unwind(Scratch *scratch, StackBounds bounds, Registers *registers)
{
    uintptr_t sp = registers->value[ARCH_SP];
    bool on_own_stack = bounds.low <= sp && sp < bounds.top;
    scratch->unwinder = (Unwinder){
        .find_module = find_module,
        .stack = peeker_reset(&scratch->stack_reader, sp, on_own_stack ? bounds.top : sp),
        .cache = &rule_cache,
        .initial_sp = (uintptr_t)__libc_stack_end,
    };
    unwind_stack(&scratch->unwinder, registers, &scratch->stack);
}

static bool is_ours(Frame frame)
{
    return FRAME_MODULE(frame) == loads_agent_id();
}

/* Keeps the frames from `from` on, but not ours, behind the first `kept`. */
static void hide_agent(Stack *stack, uint32_t kept, uint32_t from)
{
    for (; from < stack->length; from++)
        if (!is_ours(stack->frames[from]))
            stack->frames[kept++] = stack->frames[from];
    stack->length = kept;
}

void capture_interrupted(Scratch *scratch, StackBounds bounds, const ucontext_t *context)
{
    Registers registers;
    arch_registers_from_context(&registers, context);
    unwind(scratch, bounds, &registers);

    /* While the agent is busy, whatever it has called is its cost too. */
    Stack *stack = &scratch->stack;
    uint32_t first = 0;
    while (this_thread.busy && first + 1 < stack->length && !is_ours(stack->frames[first]))
        first++;
    if (is_ours(stack->frames[first])) {
        stack->frames[0] = FRAME_ASSAY;
        hide_agent(stack, 1, first + 1);
    } else {
        hide_agent(stack, 0, 0);
    }
}

void capture_callers(Scratch *scratch, StackBounds bounds)
{
    Registers registers;
    ARCH_CAPTURE_REGISTERS(&registers);
    unwind(scratch, bounds, &registers);
    hide_agent(&scratch->stack, 0, 0);
}
