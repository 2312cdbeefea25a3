#include "client/fftctl/spectra/live.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

#include "client/fftctl/clock.h"
#include "client/fftctl/report.h"

/* timeout(1) sends its signal twice at once, which must count as one. */
#define REPEAT_SECONDS 1

/* Restarting protects writes to a slow pipe. ThreadSanitizer would delay the handler for as long as
 * a restarted read waits. */
#ifdef __SANITIZE_THREAD__
#define SIGNAL_FLAGS 0
#else
#define SIGNAL_FLAGS SA_RESTART
#endif

static int input, nothing;
static double first_signal;
static struct sigaction earlier_interrupt, earlier_termination;

/* Swapping the descriptor also ends a read that is waiting inside a library. */
static void on_signal(int number)
{
    int saved_errno = errno;
    if (first_signal == 0) {
        first_signal = clock_seconds();
        dup2(nothing, input);
    } else if (clock_seconds() - first_signal >= REPEAT_SECONDS) {
        sigaction(number, number == SIGINT ? &earlier_interrupt : &earlier_termination, NULL);
        raise(number);
    }
    errno = saved_errno;
}

static void watch(int number, struct sigaction *earlier)
{
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SIGNAL_FLAGS };
    sigfillset(&action.sa_mask);
    if (sigaction(number, NULL, earlier) == 0 && earlier->sa_handler != SIG_IGN)
        sigaction(number, &action, NULL);
}

int live_end_on_signal(int descriptor)
{
    input = descriptor;
    nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    if (nothing < 0)
        return report_errno("/dev/null");
    watch(SIGINT, &earlier_interrupt);
    watch(SIGTERM, &earlier_termination);
    return 0;
}
