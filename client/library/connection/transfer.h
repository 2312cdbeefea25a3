/* Copies the samples of staged jobs between the caller's memory and the staging buffer. An operand
 * that fits is copied whole. One that wraps round in a window is copied a round at a time, as the
 * daemon reports its progress, and each round is announced to it with an `advance` notice.
 *
 * A request's `input_sent` and `output_received` count the bytes copied so far. */
#ifndef CLIENT_LIBRARY_CONNECTION_TRANSFER_H
#define CLIENT_LIBRARY_CONNECTION_TRANSFER_H

#include "client/library/connection/request.h"
#include "client/library/copier.h"

/* A power of two that keeps these threads and the daemon busy. */
uint64_t transfer_widest_window(const struct copier *copier);

/* For a job that has just been placed: copies its input, or the first round of that. */
void transfer_begin(struct request *request);

/* Takes the daemon's counts from a frame of progress. */
void transfer_read_progress(struct request *request, const struct frame *frame);

/* Whether the rest of a staged job's output can lie in its room. */
bool transfer_can_finish(const struct request *request);

/* For a staged job that has succeeded: copies that rest. */
void transfer_finish(struct request *request);

/* Copies one round of each wrapped job. */
void transfers_advance(struct connection *connection);

/* Whether another round would copy anything. */
bool transfers_have_work(const struct connection *connection);

/* Adds the notices that are owed, as far as memory allows. */
void transfers_write_notices(struct connection *connection, struct writer *writer);

#endif
