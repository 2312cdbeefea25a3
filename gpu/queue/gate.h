/* What a job waits for, apart from its turn: its client, who sends the input and takes the output.
 *
 * A gated job's chunk can run once its samples have arrived. A wrapped operand is never all in host
 * memory at once, and a chunk may need more of it than its window holds. So it passes through a
 * spool, a circular buffer on the device, and the job has three kinds of chunk:
 *
 *     window --fill--> spool --compute--> spool --drain--> window
 *
 * All go to one worker. Fills share the upload queue with the reading of the first spool, and
 * drains the download queue with the writing of the second. So a chunk can be taken as soon as
 * those that it depends on have been taken, and none ever waits in a slot for the client. */
#ifndef GPU_QUEUE_GATE_H
#define GPU_QUEUE_GATE_H

#include "gpu/queue/job.h"

struct spool {
    uint64_t bytes;         /* 0: the operand is not wrapped */
    uint64_t operand_bytes; /* that pass through it */
    uint64_t taken, done;   /* of those, what workers have taken to copy, and have copied */
};

struct gate {
    /* Under the scheduler's lock. */
    uint64_t arrived, released; /* bytes of the input and of the output, as the client told */
    struct spool input, output;

    /* The worker's. */
    char *memory;               /* of both spools, from the first chunk's launch */
    struct device_block *block; /* that memory */
    struct fault failure;       /* of a launch. It left another client's bytes in a spool. */
};

/* An array in which byte i lies at i % wrap, unless that is 0. */
struct location {
    char *memory;
    uint64_t wrap;
};

static inline char *location_at(struct location location, uint64_t offset)
{
    return location.memory + (location.wrap ? offset % location.wrap : offset);
}

/* Sizes the spools for a job with these operands, of which it reads only the wraps. */
void gate_init(struct gate *gate, const struct recipe *recipe, const struct layout *layout,
               const struct operands *operands);

static inline uint64_t gate_spool_bytes(const struct gate *gate)
{
    return gate ? gate->input.bytes + gate->output.bytes : 0;
}

/* What the job can do next; CHUNK_NONE if it has to wait. These need the scheduler's lock. */
struct action gate_next(const struct job *job);
void gate_note_taken(struct gate *gate, struct action action);
void gate_note_done(struct gate *gate, struct action action);
bool gate_has_undrained(const struct gate *gate);

/* Where its chunks find an operand: in the client's array, or in a spool. */
struct location gate_input(const struct job *job);
struct location gate_output(const struct job *job);

#endif
