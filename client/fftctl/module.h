/* cairo and libsndfile bring in dozens of libraries, which would slow the start of every command.
 * So the code that uses each is a module, loaded when a file needs it. */
#ifndef FFTCTL_MODULE_H
#define FFTCTL_MODULE_H

/* The address of an object in the module, which stays loaded. NULL, after a report, on failure. */
const void *module_find(const char *module, const char *object);

#endif
