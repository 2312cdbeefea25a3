/* A stream's "push" requests: their order, their outcomes and the gaps between them. */
#ifndef CLIENT_LIBRARY_CALLS_PIECE_H
#define CLIENT_LIBRARY_CALLS_PIECE_H

#include "client/library/calls/stream.h"

/* Lays the waiting pieces out anew, for a daemon that has none of the earlier samples. */
void pieces_restart(fftd_stream *stream);

#endif
