/* The samples that a stream's pieces leave for later ones.
 *
 * They lie in a block as [plane][pitch], with some room to spare. A piece appends its own last
 * samples, which disturbs no job that still reads earlier ones. Only when the room is used up do
 * the old ones move to a new block, so copying is in proportion to the samples that come. */
#ifndef DAEMON_SESSION_CARRY_H
#define DAEMON_SESSION_CARRY_H

#include "protocol/cursor.h"

#define CARRY_BYTES_PER_CREDIT 2048
/* A further plane takes as long as this many bytes. */
#define CARRY_PLANE_BYTES 64

/* What one piece does to the carry. All but the last two count the samples of one plane. */
struct carry_step {
    uint64_t count;      /* of the piece */
    uint64_t start;      /* of those that its job reads, in the present block */
    uint64_t moved_from; /* of those that go to a new block */
    uint64_t moved, fresh;
    uint64_t end; /* in the next block, afterwards */
    bool needs_block;
    uint64_t copied_bytes;
};

/* The samples that a block has room for in each plane. */
uint64_t carry_pitch(const struct cursor *cursor);
uint64_t carry_block_bytes(const struct cursor *cursor);

/* `end` is that of the step before; it is 0 where there is no block. */
struct carry_step carry_plan(const struct cursor *cursor, uint64_t end, uint64_t count,
                             const struct advance *advance);

/* A piece's samples, as far as they have come. Byte i lies at i % wrap, unless that is 0. */
struct carry_source {
    const char *samples;
    uint64_t wrap, arrived;
};

/* Copies into `next`, which may be `present`, for at most `credit`. Returns what that took. */
uint64_t carry_copy(const struct cursor *cursor, struct carry_step *step, const char *present,
                    struct carry_source piece, char *next, uint64_t credit);
bool carry_is_copied(const struct cursor *cursor, const struct carry_step *step);

/* For a step that is not all copied: the first byte of the piece that it still needs. */
uint64_t carry_next_byte(const struct cursor *cursor, const struct carry_step *step);

#endif
