/* Device arrays: their memory, and the recipes of the jobs that use them. */
#include <inttypes.h>

#include "gpu/engine/broadcast.h"
#include "gpu/engine/internals.h"
#include "gpu/ops/lower.h"
#include "gpu/ops/passes.h"
#include "protocol/expression.h"

#define BUDGET_PER_ARRAYS 2

static uint64_t room_on_a_device(const struct engine *engine)
{
    return engine->rules.budget / BUDGET_PER_ARRAYS;
}

uint64_t engine_array_room(const struct engine *engine)
{
    return engine->worker_count * room_on_a_device(engine);
}

unsigned engine_roomiest_worker(const struct engine *engine)
{
    unsigned best = 0;
    for (unsigned i = 1; i < engine->worker_count; i++)
        if (engine->workers[i]->promised_bytes < engine->workers[best]->promised_bytes)
            best = i;
    return best;
}

uint64_t device_memory_bytes_for(uint64_t bytes)
{
    return block_bytes_for(bytes);
}

struct device_memory *device_memory_create(struct engine *engine, unsigned worker, uint64_t bytes,
                                           struct fault *fault)
{
    uint64_t *promised = &engine->workers[worker]->promised_bytes, room = room_on_a_device(engine);
    uint64_t block_bytes = block_bytes_for(bytes);
    if (block_bytes > room - *promised) {
        fault_set(fault, block_bytes > room ? FAULT_TOO_LARGE : FAULT_LIMIT,
                  "memory_budget leaves a device %" PRIu64 " bytes for arrays, with %" PRIu64
                  " in use and %" PRIu64 " more asked for",
                  room, *promised, block_bytes);
        return NULL;
    }
    struct device_memory *memory = malloc(sizeof *memory);
    struct resident *resident = memory ? resident_create(NULL, bytes) : NULL;
    if (!resident) {
        free(memory);
        fault_no_memory(fault);
        return NULL;
    }
    *memory = (struct device_memory){ .bytes = bytes, .worker = worker, .resident = resident };
    *promised += block_bytes;
    return memory;
}

void device_memory_destroy(struct engine *engine, struct device_memory *memory)
{
    if (!memory)
        return;
    engine->workers[memory->worker]->promised_bytes -= block_bytes_for(memory->bytes);
    if (memory->block)
        block_return(memory->block);
    resident_destroy(engine, memory->resident); /* which wakes the workers */
    free(memory);
}

static struct device_operand operand_of(const struct device_view *given)
{
    return (struct device_operand){ given->memory, given->view,
                                    given->memory && view_is_dense(&given->view) };
}

static struct device_operands *operands_of(const struct device_views *views, struct fault *fault)
{
    struct device_operands *operands = malloc(sizeof *operands);
    if (!operands) {
        fault_no_memory(fault);
        return NULL;
    }
    operands->input = operand_of(&views->input);
    operands->output = operand_of(&views->output);
    operands->filter = operand_of(&views->filter);
    return operands;
}

/* Takes the operands over. The layout's bytes become those of the sides on the host. */
static struct prepared *prepare(const struct engine *engine, const struct spec *spec,
                                struct layout layout, struct chain *chain,
                                struct device_operands *operands, struct fault *fault)
{
    if (!operands)
        return NULL;
    chain->input.is_on_device = operands->input.memory || !chain->input.element_bytes;
    chain->output.is_on_device = operands->output.memory;
    layout.input_bytes *= !chain->input.is_on_device;
    layout.output_bytes *= !chain->output.is_on_device;
    return prepared_of_chain(engine, spec, &layout, chain, operands, fault);
}

struct prepared *engine_prepare_on_device(const struct engine *engine, const struct spec *spec,
                                          const struct layout *layout,
                                          const struct device_views *views, struct fault *fault)
{
    struct chain chain;
    chain_compile(&chain, spec, layout, false);
    return prepare(engine, spec, *layout, &chain, operands_of(views, fault), fault);
}

/* A pass has no transform, so its spec only describes an array. */
static struct prepared *prepare_pass(const struct engine *engine, const struct view *view,
                                     struct chain *chain, struct device_operands *operands,
                                     struct fault *fault)
{
    uint64_t bytes = dtype_array_bytes(view->dtype, view_elements(view));
    struct spec spec = { .dtype = view->dtype, .rank = view->rank };
    struct layout layout = { .input_bytes = bytes,
                             .output_bytes = bytes,
                             .dtype = view->dtype,
                             .rank = view->rank,
                             .time_dim = -1 };
    memcpy(spec.shape, view->shape, sizeof spec.shape);
    memcpy(layout.shape, view->shape, sizeof layout.shape);
    return prepare(engine, &spec, layout, chain, operands, fault);
}

struct prepared *engine_prepare_copy(const struct engine *engine, const struct device_views *views,
                                     struct fault *fault)
{
    const struct view *view = views->input.memory ? &views->input.view : &views->output.view;
    struct chain chain;
    chain_of_copy(&chain, view->dtype, view_elements(view), true);
    return prepare_pass(engine, view, &chain, operands_of(views, fault), fault);
}

struct prepared *engine_prepare_clearing(const struct engine *engine, struct device_memory *memory,
                                         struct fault *fault)
{
    /* Even an empty array needs a chunk, which gets it its block. */
    const struct view bytes = {
        .dtype = DTYPE_U8, .rank = 1, .shape = { larger(memory->bytes, 1) }, .strides = { 1 }
    };
    const struct device_views views = { .output = { memory, bytes } };
    struct chain chain;
    chain_of_copy(&chain, DTYPE_U8, bytes.shape[0], false);
    return prepare_pass(engine, &bytes, &chain, operands_of(&views, fault), fault);
}

/* The machine writes only floating-point types, and is no faster than a copy. */
static struct prepared *prepare_as_copy(const struct engine *engine,
                                        const struct expression_order *order, struct fault *fault)
{
    const struct view *output = &order->output.view;
    struct device_views views = { .input = order->arrays[order->expression->terms[0].index],
                                  .output = order->output };
    views.input.view = view_broadcast(&views.input.view, output->shape, output->rank);
    return engine_prepare_copy(engine, &views, fault);
}

struct prepared *engine_prepare_expression(const struct engine *engine,
                                           const struct expression_order *order,
                                           struct fault *fault)
{
    const struct expression *expression = order->expression;
    const struct view *output = &order->output.view;
    struct device_operands *operands =
        operands_of(&(struct device_views){ .output = order->output }, fault);
    if (!operands || broadcast(order, &operands->evaluation, fault)) {
        free(operands);
        return NULL;
    }
    if (!order->reduce && expression_is_array(expression) &&
        order->arrays[expression->terms[0].index].view.dtype == output->dtype) {
        free(operands);
        return prepare_as_copy(engine, order, fault);
    }
    struct chain chain;
    chain_of_evaluation(&chain, &operands->evaluation);
    operands->output.is_dense = true; /* the machine goes through the view itself */
    return prepare_pass(engine, output, &chain, operands, fault);
}

void device_operands_lend(const struct device_operands *device, struct job *job)
{
    struct device_memory *filter = device->filter.memory;
    if (device->input.memory)
        job->operands.input = device_operand_address(&device->input);
    if (filter) {
        filter->version += !views_are_same(&filter->filter_view, &device->filter.view);
        filter->filter_view = device->filter.view;
        job->operands.residents[RESIDENT_FILTER] = filter->resident;
        job->filter_version = filter->version;
    }
    if (device->output.memory) {
        job->operands.output = device_operand_address(&device->output);
        device->output.memory->version++;
    }
}
