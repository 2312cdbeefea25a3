#include "gpu/worker/recorder.h"

#include <assert.h>

#include "gpu/chain/demands.h"
#include "gpu/ops/op_type.h"
#include "gpu/worker/transfer.h"
#include "protocol/common/sizes.h"

/* A filter's load, FFT and copy, and a window's copy. */
#define TABLE_COMMANDS 4
/* The carried samples, the new ones, and the result. */
#define COPIES_PER_CHUNK 3
/* A kernel's reads may span the slices that host memory was pinned in. */
#define NO_SLICES (UINT64_C(1) << 63)

/* It poses as the device, and its two FFTs as plans. */
struct recorder {
    struct command *next, *end;
    const struct operands *operands;
    const struct fft_key *key;
    char *fft_work;
    char forward, inverse;
};

static struct command *append(struct device *device, enum command_kind kind)
{
    struct recorder *recorder = (struct recorder *)device;
    assert(recorder->next < recorder->end);
    recorder->next->kind = kind;
    return recorder->next++;
}

static void record_copy(struct device *device, enum queue queue, const struct device_copy *copy)
{
    const struct operands *operands = ((const struct recorder *)device)->operands;
    bool is_download = queue == QUEUE_DOWNLOAD;
    struct device_copy *kept =
        &append(device, is_download ? COMMAND_DOWNLOAD : COMMAND_UPLOAD)->copy;
    *kept = *copy;
    if (is_download)
        kept->target = (void *)((uintptr_t)copy->target - (uintptr_t)operands->output);
    else
        kept->source = (void *)((uintptr_t)copy->source - (uintptr_t)operands->input);
}

static void record_stage(struct device *device, enum queue queue, const struct stage *stage)
{
    (void)queue;
    append(device, COMMAND_STAGE)->stage = *stage;
}

static uint32_t next_radix(uint32_t rest)
{
    uint32_t radix = rest % 4 ? 2 : 4;
    while (rest % radix)
        radix++;
    return radix;
}

static void choose_passes(struct command_fft *fft)
{
    struct fft_pass pass = { .stride = fft->length[0] * fft->length[1] * fft->length[2] };
    fft->pass_count = 0;
    for (int axis = 0; axis < STAGE_AXES; axis++) {
        pass.length = fft->length[axis];
        pass.stride /= pass.length;
        pass.done = 1;
        for (uint32_t rest = pass.length; rest > 1; rest /= pass.radix) {
            assert(fft->pass_count < PROGRAM_MOST_PASSES);
            pass.radix = next_radix(rest);
            fft->passes[fft->pass_count++] = pass;
            pass.done *= pass.radix;
        }
        pass.roots += fft_root_place(pass.length);
    }
    assert(fft->pass_count > 0);
}

static void record_fft(struct device *device, enum queue queue, struct device_fft *plan,
                       void *input, void *output, void *work, uint64_t count)
{
    (void)queue;
    (void)work;
    const struct recorder *recorder = (const struct recorder *)device;
    const struct fft_key *key = recorder->key;
    struct command_fft *fft = &append(device, COMMAND_FFT)->fft;
    bool is_undoing = (const char *)plan == &recorder->inverse;
    bool is_real = key->kind == FFT_FROM_REAL || key->kind == FFT_TO_REAL;
    fft->source = input;
    fft->target = output;
    fft->work = recorder->fft_work;
    fft->points = (uint32_t)(count * fft_points(key));
    fft->is_inverse = is_undoing || key->kind == FFT_INVERSE || key->kind == FFT_TO_REAL;
    fft->reads_real = is_real && !fft->is_inverse;
    fft->writes_real = is_real && fft->is_inverse;
    for (uint32_t axis = 0, unused = STAGE_AXES - key->rank; axis < STAGE_AXES; axis++)
        fft->length[axis] = axis < unused ? 1 : (uint32_t)key->length[axis - unused];
    choose_passes(fft);
}

static int never_fails(struct device *device, struct fault *fault)
{
    (void)device;
    (void)fault;
    return 0;
}

/* A program's plan has no spare rows, so nothing is zeroed. */
static const struct backend recording = {
    .copy = record_copy, .stage = record_stage, .fft_run = record_fft, .check = never_fails
};

/* The slot comes first, then the scratch arrays. */
void recorder_lay_out(struct recipe *recipe)
{
    const struct chain *chain = &recipe->chain;
    const struct route route = recipe->program.route = route_copied(chain, &recipe->cut);
    uint64_t used = route_slot_bytes(&route) + route_scratch_bytes(&route);
    for (enum resident_role role = 0; role < RESIDENT_ROLES; role++) {
        recipe->program.tables_at[role] = used;
        used += round_up(chain_table_bytes(chain, role), DEVICE_ALIGNMENT);
    }
    uint64_t points = fft_points(&chain->fft),
             roots = fft_root_place((uint32_t)points + STAGE_AXES);
    uint64_t elements = 2 * route_scratch_count(&recipe->cut) * points + roots;
    recipe->program.fft_work_at = used;
    recipe->program.bytes = used + elements * dtype_bytes(dtype_of(true, chain->fft.is_double));
}

bool recorder_can_record(const struct chain *chain)
{
    for (const struct chain_op *op = chain->ops; op < chain_end(chain); op++)
        if (op->needs_launch)
            return false;
    return !chain->input.packets.header;
}

uint64_t recorder_most_commands(const struct chain *chain, uint64_t chunks)
{
    return TABLE_COMMANDS + chunks * (COPIES_PER_CHUNK + chain->op_count);
}

/* They are small, and making them anew spares the device a table for each client. */
static void make_tables(const struct target *target, const struct job *job, struct launch *launch,
                        char *memory)
{
    const struct chain *chain = launch->chain;
    for (const struct chain_op *op = chain->ops; op < chain_end(chain); op++) {
        if (!op->entry_bytes)
            continue;
        char *samples = job->operands.residents[op->table_role]->samples;
        char *table = launch->tables[op->table_role] =
            memory + job->recipe->program.tables_at[op->table_role];
        if (op->type->fill_table)
            op->type->fill_table(launch, op, samples, 0, chain->filter.entries);
        else
            transfer(target, QUEUE_UPLOAD, (struct location){ samples, 0 },
                     &(struct extent){ .width = op->entry_bytes }, table);
    }
}

bool recorder_can_repeat(const struct job *job)
{
    const struct operands *operands = &job->operands;
    return !job->recipe->chain.is_stream && !operands->open_row &&
           !operands->residents[RESIDENT_FILTER] && !operands->residents[RESIDENT_WINDOW];
}

uint32_t recorder_record(const struct job *job, const void *named_window, char *memory,
                         struct mailbox *mailbox)
{
    const struct recipe *recipe = job->recipe;
    const struct chain *chain = &recipe->chain;
    const struct route *route = &recipe->program.route;
    struct recorder recorder = { .next = mailbox->commands,
                                 .end = mailbox->commands + PROGRAM_MOST_COMMANDS,
                                 .operands = &job->operands,
                                 .key = &chain->fft,
                                 .fft_work = memory + recipe->program.fft_work_at };
    struct target target;
    struct fault fault;
    target.backend = &recording;
    target.device = (struct device *)&recorder;
    target.pin_slice = NO_SLICES;
    fault.code = 0;
    struct launch launch = { .backend = target.backend,
                             .device = target.device,
                             .fault = &fault,
                             .chain = chain,
                             .cut = &recipe->cut,
                             .route = route,
                             .input = memory,
                             .output = memory + route->slot_input,
                             .scratch = memory + route_slot_bytes(route),
                             .fft = (struct device_fft *)&recorder.forward,
                             .inverse = (struct device_fft *)&recorder.inverse,
                             .named_window = named_window };
    make_tables(&target, job, &launch, memory);
    for (launch.part = cut_first(chain, launch.cut); launch.part.planes;
         launch.part = cut_next(chain, launch.cut, launch.part)) {
        launch.state = job_state(job, launch.part);
        transfer_input(&target, job, launch.part, launch.input);
        launch_ops(&launch);
        transfer_output(&target, job, launch.part, launch.output);
    }
    return (uint32_t)(recorder.next - mailbox->commands);
}
