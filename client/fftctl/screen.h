/* Standard output as a screen that is redrawn, or as plain text where it is no terminal. The
 * terminal is given back as it was, also when a signal ends or stops the process. */
#ifndef FFTCTL_SCREEN_H
#define FFTCTL_SCREEN_H

#include <stdbool.h>

/* Whether it takes colours and moves its cursor. */
bool screen_is_terminal(void);

void screen_open(void);
void screen_close(void);

/* Replaces what is shown with these lines, cut to fit. False if they could not be written. */
bool screen_show(const char *lines);

/* Returns early if the screen needs redrawing. False once the user has asked to quit. */
bool screen_wait(double seconds);

#endif
