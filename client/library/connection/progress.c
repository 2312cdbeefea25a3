#include "client/library/connection/progress.h"

#include <string.h>

#include "client/library/connection/connection.h"
#include "client/library/error.h"
#include "protocol/common/sizes.h"

/* How the message of a `busy` starts when the same job would be taken without `wrap`. */
#define WRAP_REFUSAL "wrap:"

/* Both sides have sent their last frame. A job that lost its daemon keeps its place in the pacer's
 * window, which is reset when the connection ends. */
static void hand_back(struct request *request)
{
    struct connection *connection = request->connection;
    int code = request->fault.code;
    if (request->kind->is_job && !error_means_daemon_lost(code))
        pacer_job_ended(&connection->pacer, request_inline_bytes(request), code != FAULT_BUSY);
    connection->ring.unanswered -= request->is_in_ring;
    request->is_in_ring = false;
    connection->sender.alive_at = larger(connection->sender.alive_at, request->begun_at);
    if (request_wraps(request)) {
        TAILQ_REMOVE(&connection->queues.wrapped, request, stage.wrapped_link);
        request->must_not_wrap = code == FAULT_BUSY && strncmp(request->fault.message, WRAP_REFUSAL,
                                                               strlen(WRAP_REFUSAL)) == 0;
    }
    if (request->stage.buffer && !code)
        transfer_finish(request);
    staging_release(request);
    connection->on_done(request);
}

void progress_frame_sent(struct request *request, bool was_last)
{
    if (!was_last) {
        /* The pacer has admitted it already. It goes to the back, so that others can pass. */
        enum lane lane = request->is_setup ? LANE_SETUP : LANE_UNPACED;
        queues_move(request, &request->connection->queues.lanes[lane]);
        return;
    }
    request_enter(request, REQUEST_SENT);
    if (request->answered)
        hand_back(request);
    else if (request->cancelled && request->is_sequenced)
        request->cancelled = request_post_cancel(request);
}

void progress_answered(struct request *request)
{
    request->answered = true;
    if (request->state == REQUEST_SENT)
        hand_back(request);
}
