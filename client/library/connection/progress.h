/* A request's progress on the wire. Once both sides have sent their last frame, it gives up its
 * places in the pacer, the ring and the staging buffer, and goes to the connection's `on_done`.
 * After either call it may so be gone. */
#ifndef CLIENT_LIBRARY_CONNECTION_PROGRESS_H
#define CLIENT_LIBRARY_CONNECTION_PROGRESS_H

#include "client/library/connection/request.h"

void progress_frame_sent(struct request *request, bool was_last);
void progress_answered(struct request *request);

#endif
