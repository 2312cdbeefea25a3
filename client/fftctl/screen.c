#include "client/fftctl/screen.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* The alternate screen, no cursor and no wrapping; and the reverse. */
#define ENTER "\033[?1049h\033[?25l\033[?7l"
#define LEAVE "\033[?7h\033[?25h\033[?1049l"
#define HOME "\033[H"
#define CLEAR_LINE "\033[K"
#define CLEAR_BELOW "\033[J"
#define USUAL_ROWS 24

static const int signals[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGTSTP, SIGWINCH };
#define SIGNAL_COUNT (sizeof signals / sizeof *signals)

static bool is_terminal, has_keyboard, has_shown;
static struct termios original;
static struct sigaction original_actions[SIGNAL_COUNT];

static void set_mode(const char *codes, const struct termios *mode)
{
    if (has_keyboard)
        tcsetattr(STDIN_FILENO, TCSANOW, mode);
    while (write(STDOUT_FILENO, codes, strlen(codes)) < 0 && errno == EINTR)
        continue;
}

static void enter(void)
{
    struct termios keys = original;
    keys.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    keys.c_cc[VMIN] = 1;
    keys.c_cc[VTIME] = 0;
    set_mode(ENTER, &keys);
}

/* The handler does the work itself, as the process may be waiting for a daemon that hangs. */
static void on_signal(int number)
{
    if (number == SIGWINCH)
        return;
    int saved_errno = errno;
    struct sigaction own;
    sigset_t only;
    set_mode(LEAVE, &original);
    sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, &own);
    /* By hand, since ThreadSanitizer ignores SA_NODEFER. */
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, NULL);
    raise(number);
    /* Only a process that was stopped, and is continued, gets here. */
    sigaction(number, &own, NULL);
    enter();
    errno = saved_errno;
}

bool screen_is_terminal(void)
{
    const char *kind = getenv("TERM");
    return isatty(STDOUT_FILENO) && kind && *kind && strcmp(kind, "dumb") != 0;
}

void screen_open(void)
{
    is_terminal = screen_is_terminal();
    if (!is_terminal)
        return;
    has_keyboard = tcgetattr(STDIN_FILENO, &original) == 0;
    struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_RESTART };
    for (size_t i = 0; i < SIGNAL_COUNT; i++) {
        sigaction(signals[i], NULL, &original_actions[i]);
        if (original_actions[i].sa_handler != SIG_IGN)
            sigaction(signals[i], &action, NULL);
    }
    enter();
}

void screen_close(void)
{
    if (!is_terminal)
        return;
    set_mode(LEAVE, &original);
    for (size_t i = 0; i < SIGNAL_COUNT; i++)
        sigaction(signals[i], &original_actions[i], NULL);
}

static void draw(const char *lines)
{
    struct winsize size = { 0 };
    ioctl(STDOUT_FILENO, TIOCGWINSZ, &size);
    unsigned rows = size.ws_row ? size.ws_row : USUAL_ROWS;
    fputs(HOME, stdout);
    /* The last row stays empty: a line end there would scroll. */
    for (unsigned row = 1; row < rows && *lines; row++) {
        size_t length = strcspn(lines, "\n");
        printf(CLEAR_LINE "%.*s\n", (int)length, lines);
        lines += length + (lines[length] != '\0');
    }
    fputs(CLEAR_BELOW, stdout);
}

bool screen_show(const char *lines)
{
    if (is_terminal)
        draw(lines);
    else
        printf("%s%s", has_shown ? "\n" : "", lines);
    has_shown = true;
    return fflush(stdout) == 0;
}

bool screen_wait(double seconds)
{
    struct pollfd keyboard = { .fd = has_keyboard ? STDIN_FILENO : -1, .events = POLLIN };
    char keys[64];
    if (poll(&keyboard, 1, (int)ceil(seconds * 1000)) <= 0)
        return true;
    ssize_t count = read(STDIN_FILENO, keys, sizeof keys);
    return count > 0 && !memchr(keys, 'q', (size_t)count);
}
