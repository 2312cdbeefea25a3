/* Turns the arguments of an FFTW planner into a job for the daemon. */
#ifndef CLIENT_FFTW_PROBLEM_H
#define CLIENT_FFTW_PROBLEM_H

#include "client/fftw/copy.h"

enum family { FAMILY_DFT, FAMILY_R2C, FAMILY_C2R, FAMILY_R2R };

/* The guru interface's dimensions, laid out as FFTW's manual gives them. Strides count elements. */
struct iodim {
    int n, input_stride, output_stride;
};
struct iodim64 {
    ptrdiff_t n, input_stride, output_stride;
};

/* What all planners take. */
struct plan_arguments {
    enum family family;
    bool is_single;
    int sign;         /* for FAMILY_DFT */
    const int *kinds; /* for FAMILY_R2R, one for each dimension */
    void *input, *output;
    unsigned flags;
};

/* One array of the advanced interface. */
struct embedding {
    const int *shape; /* or NULL */
    int stride, distance;
};

struct problem {
    struct plan_arguments arguments;
    bool is_unsupported;
    unsigned rank;
    struct dimension {
        struct iodim64 size;
        bool is_transformed, is_halved;
    } dimensions[FFTD_MAX_RANK];
};

/* A problem as the daemon sees it, with its axes in the order of their strides. */
struct job {
    enum family family;
    bool is_in_place;
    struct fftd_spec spec;
    struct array_layout input, output;
    /* For the rule. A Fourier transform and its inverse cost the same, so they share a key, and
     * what is learnt of one serves both. */
    uint64_t key;
};

/* Each takes arguments that FFTW has accepted. */
void problem_from_many(struct problem *problem, struct plan_arguments arguments, int rank,
                       const int *n, int howmany, struct embedding input, struct embedding output);
void problem_from_guru(struct problem *problem, struct plan_arguments arguments, int rank,
                       const struct iodim *dims, int batch_rank, const struct iodim *batch);
void problem_from_guru64(struct problem *problem, struct plan_arguments arguments, int rank,
                         const struct iodim64 *dims, int batch_rank, const struct iodim64 *batch);

/* Returns false if the daemon has no such job. */
bool problem_lower(const struct problem *problem, struct job *job);

/* Gives the other job of the same key. Returns false if there is none. */
bool job_invert(const struct job *job, struct job *inverse);

#endif
