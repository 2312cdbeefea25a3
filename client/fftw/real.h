/* Finds the functions of the FFTW that the program would have used without this library. */
#ifndef CLIENT_FFTW_REAL_H
#define CLIENT_FFTW_REAL_H

/* `soname` is loaded if no FFTW of that precision is. If that fails too, the process ends with
 * status 127, as it does when the dynamic loader misses a function. */
void *real_find(const char *name, const char *soname);

#endif
