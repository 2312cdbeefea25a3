/* What radio programs put in the names of their files. */
#ifndef FFTCTL_FILE_NAME_H
#define FFTCTL_FILE_NAME_H

struct file_name {
    const char *program;    /* whose convention the name follows, or NULL */
    const char *format;     /* or NULL */
    double frequency, rate; /* 0: not given */
};

struct file_name file_name_parse(const char *path);

#endif
