/* The request that stays open for each stream, and takes what a stopping daemon flushes from it. */
#ifndef CLIENT_LIBRARY_CALLS_WATCH_H
#define CLIENT_LIBRARY_CALLS_WATCH_H

#include "client/library/calls/stream.h"

/* Without memory for it there is none, and the stream reports a wider gap. */
void watch_open(fftd_stream *stream);

/* For a stream that is being destroyed. */
void watch_abandon(fftd_stream *stream);

#endif
