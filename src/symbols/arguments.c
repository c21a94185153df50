#include "symbols/arguments.h"

#include "symbols/parameters.h"
#include "symbols/value_text.h"

static void find_in_call(const CallFrame *frame, gsize call, ArgumentFound found, gpointer data)
{
    for (guint index = 0; index < frame->scopes->len; index++) {
        g_autoptr(GArray) parameters = parameters_of(
            debug_info_reader(frame->info), &g_array_index(frame->scopes, Scope, index).die);
        for (guint i = 0; i < parameters->len; i++) {
            Parameter *parameter = &g_array_index(parameters, Parameter, i);
            g_autofree char *value =
                parameter->die.addr ? value_text(frame, &parameter->die) : NULL;
            found(call, index, parameter->name, value, data);
        }
    }
}

void arguments_find(const StoppedThread *thread, ArgumentFound found, gpointer data)
{
    CallFrame *frames = call_frames_new(thread);
    for (gsize call = 0; call < thread->call_count; call++)
        if (frames[call].function)
            find_in_call(&frames[call], call, found, data);
    call_frames_free(frames, thread->call_count);
}
