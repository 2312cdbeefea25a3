/* libfftd: run FFTs on the fftd daemon. Results are those of scipy.fft; arrays are in C order.
 * The manual is libfftd(3), or docs/library.md.
 *
 * Errors:  a function that returns int returns 0 or an fftd_error; fftd_last_error() has the cause.
 * Threads: any threads may share a client, but none may be using a handle while it is destroyed.
 *          The library installs no signal handlers, and starts threads only for copy_threads.
 * Loss:    when the daemon restarts, the library reconnects, restores what the client made, and
 *          sends again each job whose input is intact. A stream reports its gap. The option
 *          reconnect_ms bounds the wait.
 * Fork:    a child connects anew. On an inherited handle only fftd_close() works, and leaves the
 *          parent's connection alone; other calls return FFTD_FORKED.
 * Structs: set `size` to the struct's sizeof. A zero field means its default.
 */
#ifndef FFTD_H
#define FFTD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FFTD_MAX_RANK 8
#define FFTD_MAX_AXES 3
#define FFTD_MAX_LEVELS 16
#define FFTD_MAX_PEAKS 256
#define FFTD_MAX_OPERANDS 16
#define FFTD_MAX_STEPS 128

/* The manual's section "Errors" gives each code's meaning and remedy. */
enum fftd_error {
    FFTD_OK = 0,
    FFTD_INVALID = 1,
    FFTD_TOO_LARGE = 2,
    FFTD_LIMIT = 3,
    FFTD_BUSY = 4,
    FFTD_NO_MEMORY = 5,
    FFTD_CANCELLED = 6,
    FFTD_FAILED = 7,
    FFTD_DEVICE_LOST = 8,
    FFTD_STOPPING = 9,
    FFTD_PROTOCOL = 10,
    FFTD_UNREACHABLE = 11,
    FFTD_DISCONNECTED = 12,
    FFTD_TIMEOUT = 13,
    FFTD_FORKED = 14,
    FFTD_EXPIRED = 15,
    FFTD_DENIED = 16,
    FFTD_ARRAY_LOST = 17
};

enum fftd_transform {
    FFTD_FFT = 1,
    FFTD_IFFT = 2,
    FFTD_RFFT = 3,
    FFTD_IRFFT = 4,
    FFTD_CONVOLVE = 5,
    FFTD_CORRELATE = 6,
    FFTD_DCT = 7,
    FFTD_IDCT = 8,
    FFTD_DST = 9,
    FFTD_IDST = 10
};
/* A complex sample is a real part followed by an imaginary part, each of the named width. The types
 * after the first four give single precision. */
enum fftd_dtype {
    FFTD_F32 = 1,
    FFTD_F64 = 2,
    FFTD_CF32 = 3,
    FFTD_CF64 = 4,
    FFTD_I8 = 5,
    FFTD_U8 = 6,
    FFTD_I16 = 7,
    FFTD_U16 = 8,
    FFTD_F16 = 9,
    FFTD_CI8 = 10,
    FFTD_CU8 = 11,
    FFTD_CI16 = 12,
    FFTD_CU16 = 13,
    FFTD_CF16 = 14,
    /* Packed: several parts share a byte. */
    FFTD_U1 = 15,
    FFTD_I2 = 16,
    FFTD_U2 = 17,
    FFTD_I4 = 18,
    FFTD_U4 = 19,
    FFTD_CU1 = 20,
    FFTD_CI2 = 21,
    FFTD_CU2 = 22,
    FFTD_CI4 = 23,
    FFTD_CU4 = 24
};
enum fftd_norm {
    FFTD_NORM_BACKWARD = 0,
    FFTD_NORM_ORTHO = 1,
    FFTD_NORM_FORWARD = 2,
    FFTD_NORM_DENSITY = 3, /* divides by the root of the window's sum of squares */
    FFTD_NORM_SPECTRUM = 4 /* divides by the window's sum */
};
/* Whether a DCT or DST weighs its end points so that its matrix is orthogonal. */
enum fftd_orthogonalize {
    FFTD_ORTHOGONALIZE_AUTO = 0, /* only with FFTD_NORM_ORTHO */
    FFTD_ORTHOGONALIZE_YES = 1,
    FFTD_ORTHOGONALIZE_NO = 2
};
enum fftd_window {
    FFTD_WINDOW_BOXCAR = 0,
    FFTD_WINDOW_OWN = 1,
    FFTD_WINDOW_HANN = 2,
    FFTD_WINDOW_HAMMING = 3,
    FFTD_WINDOW_BLACKMAN = 4,
    FFTD_WINDOW_BLACKMANHARRIS = 5,
    FFTD_WINDOW_NUTTALL = 6,
    FFTD_WINDOW_FLATTOP = 7,
    FFTD_WINDOW_BARTLETT = 8,
    FFTD_WINDOW_TUKEY = 9,
    FFTD_WINDOW_KAISER = 10
};
enum fftd_mode {
    FFTD_MODE_FULL = 0,
    FFTD_MODE_SAME = 1,
    FFTD_MODE_VALID = 2,
    FFTD_MODE_CIRCULAR = 3
};
enum fftd_domain { FFTD_DOMAIN_TIME = 0, FFTD_DOMAIN_SPECTRUM = 1, FFTD_DOMAIN_HALF_SPECTRUM = 2 };
enum fftd_form {
    FFTD_FORM_PLAIN = 0,
    FFTD_FORM_MAGNITUDE = 1,
    FFTD_FORM_POWER = 2,
    FFTD_FORM_DB = 3
};
enum fftd_reduce {
    FFTD_REDUCE_NONE = 0,
    FFTD_REDUCE_SUM = 1,
    FFTD_REDUCE_MEAN = 2,
    FFTD_REDUCE_MAX = 3,
    FFTD_REDUCE_MIN = 4,
    FFTD_REDUCE_MEAN_MAX = 5
};

typedef struct fftd_client fftd_client;
typedef struct fftd_plan fftd_plan;
typedef struct fftd_array fftd_array;
typedef struct fftd_stream fftd_stream;
typedef struct fftd_device_array fftd_device_array;

/* A plain FFT needs only the first group of fields. docs/signals.md explains the others. */
struct fftd_spec {
    size_t size;
    uint32_t transform; /* fftd_transform */
    uint32_t dtype;     /* fftd_dtype of the input */
    uint32_t norm;      /* fftd_norm */
    uint32_t rank;
    uint64_t shape[FFTD_MAX_RANK];   /* of the input */
    uint32_t axis_count;             /* 0: the last axis */
    int32_t axes[FFTD_MAX_AXES];     /* negative counts from the end */
    uint64_t lengths[FFTD_MAX_AXES]; /* pads or crops each listed axis: SciPy's `s` */

    double offset, gain;  /* a sample is (raw - offset) * gain */
    uint64_t frame, hop;  /* cuts the one axis into frames */
    uint64_t taps;        /* folds so many frames into one: a polyphase filter bank */
    uint64_t pad[2];      /* zeros before and after the framed signal */
    uint32_t remove_mean; /* of each frame */
    uint32_t window;      /* fftd_window */
    double window_parameter;
    const fftd_array *weights; /* your own window; implies FFTD_WINDOW_OWN */
    uint32_t ifftshift;

    uint32_t mode;            /* fftd_mode */
    const fftd_array *filter; /* or a bank of them; the next three default to its own */
    uint32_t filter_dtype, filter_rank;
    uint64_t filter_shape[FFTD_MAX_AXES + 1];
    uint32_t whiten; /* keeps only the product's phase */

    uint32_t form;   /* fftd_form */
    uint64_t group;  /* frames to a row of the result; 0: all */
    uint32_t reduce; /* fftd_reduce */
    uint32_t one_sided;
    double scale;
    uint64_t first_bin[FFTD_MAX_AXES], bins[FFTD_MAX_AXES];
    uint32_t fftshift;
    uint32_t peak; /* gives each transform's peak instead of its values */

    uint32_t type;          /* of a DCT or DST, 1 to 4; 0: type 2 */
    uint32_t orthogonalize; /* fftd_orthogonalize */

    uint64_t packet, header;        /* bytes: each packet's samples follow a header to skip */
    double levels[FFTD_MAX_LEVELS]; /* the value of each code of a packed part */
    uint32_t level_count;
    uint32_t msb_first; /* a byte's first packed part is in its highest bits */

    const fftd_array *tuning; /* FFTD_F64 frequencies, in cycles per sample, each moved to 0 */
    uint64_t tunings;         /* their count; default: that of `tuning` */
    uint32_t correct_phase;   /* counts each frame's phase from the signal's sample 0 */
    uint32_t keep_grid; /* a stream's frames start at multiples of the hop, also after a gap */

    uint64_t channel_axis;  /* the dimension that `paired` and `cross` use */
    uint32_t paired;        /* the filter has one entry for each channel, and is no bank */
    uint32_t cross;         /* gives the products of all pairs of channels */
    uint32_t filter_domain; /* fftd_domain */
    uint32_t across_bank;   /* gives one list of `peaks` for all templates and tunings */
    uint64_t block;         /* a filter's stream answers after every N samples */
    uint64_t decimate;      /* keeps every Nth output of a filter */
    uint64_t overlap_add;   /* the hop at which inverse transforms are added up */
    uint64_t average;       /* gives the mean of each N neighbouring outputs */
    uint64_t peaks;         /* gives up to so many local maxima above `threshold` */
    double threshold;
};

/* What a spec takes and gives. */
struct fftd_layout {
    size_t size;
    uint64_t input_bytes;
    uint64_t output_bytes;
    uint32_t dtype; /* of the output, as are rank and shape */
    uint32_t rank;
    uint64_t shape[FFTD_MAX_RANK];
};

#define FFTD_FOREVER (-1)
#define FFTD_NO_RECONNECT (-2)
#define FFTD_NO_POLL (-1)

struct fftd_options {
    size_t size;
    const char *address; /* as for fftd_connect() */
    const char *name;    /* shown in the daemon's status; default: the program's name */
    /* How long requests wait for a daemon to answer before they fail with FFTD_UNREACHABLE: a time,
     * FFTD_FOREVER or FFTD_NO_RECONNECT. Default: 30 s. */
    int64_t reconnect_ms;
    /* How long a wait polls before it sleeps, while answers come that fast: a time or FFTD_NO_POLL.
     * Default: 100 us, and none with fewer than four cores. */
    int64_t poll_us;
    /* The next two are for TCP only. */
    const char *token_file; /* default: $FFTD_TOKEN_FILE */
    uint64_t connections;   /* that share the jobs, so that a proxy can spread them; default 4, at
                               most 64 */
    /* The threads that the library may start, when it first needs them, to help the calling
     * thread copy large jobs in ordinary memory. Default: none; at most 64. */
    uint64_t copy_threads;
};

enum fftd_job_flag {
    FFTD_TIMED = 1,   /* fill in the outcome's times */
    FFTD_NO_WAIT = 2, /* never block in the call; later calls send what is left */
    FFTD_FLUSH = 4,   /* for a piece: after its samples, give all that the stream still holds */
    /* More jobs follow, so the library may hold this one back to send them in one write. Any other
     * call sends it, except a wait that finds an outcome ready. It implies FFTD_NO_WAIT. */
    FFTD_MORE = 8,
    /* fftd_wait() never returns this job. If it fails, so does whatever depends on it. Only for a
     * job that has no input or output in host memory. Its submit blocks while many jobs wait to be
     * sent, whatever the other flags. */
    FFTD_NO_OUTCOME = 16
};

/* Orders a client's jobs, and weighs it against its user's other clients. */
enum fftd_priority { FFTD_PRIORITY_NORMAL = 0, FFTD_PRIORITY_HIGH = 1, FFTD_PRIORITY_LOW = 2 };

/* Memory from fftd_alloc() is read and written where it lies; any other is copied inside the
 * client's calls. Both ranges belong to the job until its outcome. For a complex transform that
 * keeps its shape they may be the same range; otherwise they must not overlap, and the input is not
 * changed. */
struct fftd_job {
    size_t size;
    const void *input;
    void *output;
    uint64_t rows; /* replaces shape[0] of the plan, where that axis is not transformed */
    uint64_t flags;
    void *context;            /* returned in the outcome */
    const fftd_array *filter; /* replaces the plan's; of the same dtype and shape */
    uint64_t priority;        /* fftd_priority */
    uint64_t deadline_us;     /* from now: a job that has not started by then is FFTD_EXPIRED */
    /* In place of `input`, `output` and `filter`; each of that operand's dtype and shape. */
    const fftd_device_array *device_input, *device_output, *device_filter;
    const fftd_array *tuning; /* replaces the plan's; of the same shape */
};

/* An array, or a scalar if `array` is NULL. A scalar of dtype 0 takes the other argument's
 * precision, as a Python number does in NumPy, and is complex unless `imag` is 0. */
struct fftd_operand {
    const fftd_device_array *array;
    double real, imag;
    uint64_t dtype;
};

/* One job on device arrays: a transform if it has a `spec`, and otherwise an expression. */
struct fftd_step {
    size_t size;
    const fftd_device_array *output;

    const struct fftd_spec *spec;
    const fftd_device_array *input, *filter; /* `filter` replaces the spec's */

    /* Like "a * conj(b) + c / 2", whose letters name the operands in order. They broadcast. */
    const char *expression;
    const struct fftd_operand *operands;
    uint32_t operand_count;
    uint32_t reduce; /* fftd_reduce of the expression's values, along `axes` */
    int32_t axes[FFTD_MAX_RANK];
    uint64_t axis_count; /* 0: all */
};

/* Steps that run in order, so many times, as one job. All that it points to is copied. */
struct fftd_steps {
    size_t size;
    const struct fftd_step *steps;
    uint64_t count;
    uint64_t repeats; /* default: 1 */
    uint64_t flags;
    void *context;     /* returned in the outcome */
    uint64_t priority; /* fftd_priority */
};

struct fftd_stream_options {
    size_t size;
    uint64_t first; /* the index of the first sample */
    /* With FFTD_NO_WAIT the call does not block. Pieces may be pushed at once, and a failure to
     * open becomes their outcome. */
    uint64_t flags;
};

/* The next samples of a stream. Both ranges belong to it until its outcome, and must not overlap.
 */
struct fftd_piece {
    size_t size;
    const void *input;
    uint64_t count; /* of samples per channel; may be 0 */
    void *output;   /* with the room that fftd_stream_bytes() gives for `count` */
    uint64_t lost;  /* samples that are missing after these; no frame spans them */
    uint64_t flags;
    void *context;     /* returned in the outcome */
    uint64_t priority; /* fftd_priority */
    /* Each replaces the stream's, for this piece and all later ones; of the same dtype and shape.
     */
    const fftd_array *filter, *tuning;
};

struct fftd_outcome {
    size_t size;
    uint64_t id; /* 0 when no job finished */
    void *context;
    /* With FFTD_TIMED. The last three are sums over the job's chunks, which overlap. */
    uint64_t queue_ns, plan_ns, upload_ns, compute_ns, download_ns;
    uint64_t output_bytes; /* of the result */

    /* The rest is for a piece. Indices count all of a stream's samples, lost ones included. */
    uint64_t first;  /* the index of the first sample that the result covers */
    uint64_t count;  /* the result's rows, or a filter's samples; 0: no result */
    uint64_t frames; /* in the last row of a reduction */
    /* Not 0 if the piece failed, or is the first on a new daemon. Then the `gap_count` samples from
     * `gap_first` will get no result, and fftd_stream_rest() may have one for those before. */
    uint64_t interrupted;
    uint64_t gap_first, gap_count;
};

const char *fftd_version(void);
/* The cause of this thread's latest failure; valid until its next call into the library. */
const char *fftd_last_error(void);
/* "invalid", "too_large", ...: the code as the wire spells it. */
const char *fftd_error_name(int error);

/* These two need no daemon. The text is like "rfft f32 8x4096 axes=1 lengths=8192 norm=ortho".
 * Both take the spec of a stream, whose axis has size 0; its layout is that of an empty result. */
int fftd_spec_parse(const char *text, struct fftd_spec *spec);
int fftd_spec_layout(const struct fftd_spec *spec, struct fftd_layout *layout);

/* The address is a socket's path, tcp://HOST:PORT, or NULL for the default: see "Finding the
 * daemon" in the manual. It fails at once if nobody listens. *client is NULL on failure. */
int fftd_connect(const char *address, fftd_client **client);
int fftd_connect_with(const struct fftd_options *options, fftd_client **client);
/* Abandons unfinished jobs, and frees all that was made with the client. Accepts NULL. */
void fftd_close(fftd_client *client);

/* Runs one job and waits for it. */
int fftd_run(fftd_client *client, const struct fftd_spec *spec, const void *input, void *output);

/* Zeroed, page-aligned memory that the daemon shares and pins. Slow to make: reuse it. Over TCP it
 * is sent like any other. */
int fftd_alloc(fftd_client *client, size_t bytes, void **memory);
/* Unfinished jobs that use the memory still finish. Accepts NULL. */
int fftd_free(fftd_client *client, void *memory);
/* Unless it is freed first, the memory stays mapped after fftd_close(). Then munmap() it. */
int fftd_keep(fftd_client *client, void *memory);

/* Makes a resident: a filter, a bank of them, a window or a tuning, of 1 to 4 dimensions, which
 * stays with the daemon. The samples are copied. */
int fftd_array_create(fftd_client *client, uint32_t dtype, uint32_t rank, const uint64_t *shape,
                      const void *samples, fftd_array **array);
/* With FFTD_NO_WAIT it does not block. The resident can be used at once. If the daemon refuses it,
 * whatever uses it fails with that error. */
int fftd_array_create_with(fftd_client *client, uint32_t dtype, uint32_t rank,
                           const uint64_t *shape, const void *samples, uint64_t flags,
                           fftd_array **array);
/* Waits until the daemon has the resident. Returns 0, FFTD_TIMEOUT, or why it is unusable. */
int fftd_array_ready(fftd_array *array, int timeout_ms);
/* Plans, streams and unfinished jobs that use it keep it alive. Accepts NULL. */
void fftd_array_destroy(fftd_array *array);

/* Returns once the daemon has built what the spec needs. */
int fftd_plan_create(fftd_client *client, const struct fftd_spec *spec, fftd_plan **plan);
/* Unfinished jobs of the plan still finish. Accepts NULL. */
void fftd_plan_destroy(fftd_plan *plan);

/* Returns once the job is sent, waiting while the daemon is away or has no room. On success the job
 * gets exactly one outcome from fftd_wait(); on failure, none. `id` may be NULL. */
int fftd_submit(fftd_plan *plan, const struct fftd_job *job, uint64_t *id);

/* Opens a stream along the spec's one axis. The spec's size for that axis is ignored. */
int fftd_stream_open(fftd_client *client, const struct fftd_spec *spec, fftd_stream **stream);
int fftd_stream_open_with(fftd_client *client, const struct fftd_spec *spec,
                          const struct fftd_stream_options *options, fftd_stream **stream);
/* Waits until the stream is open, as fftd_array_ready() does for a resident. */
int fftd_stream_ready(fftd_stream *stream, int timeout_ms);
/* Unfinished pieces still finish. Results that were not flushed are dropped. Accepts NULL. */
void fftd_stream_close(fftd_stream *stream);
/* The room that the output of a piece of `count` samples needs. */
int fftd_stream_bytes(const fftd_stream *stream, uint64_t count, uint64_t *bytes);
/* Like fftd_submit(): a piece is a job, but cannot be cancelled. The outcomes of a stream come in
 * order. A piece that is lost with the daemon fails and the stream goes on; after any other failed
 * outcome, all later pieces fail too. */
int fftd_stream_push(fftd_stream *stream, const struct fftd_piece *piece, uint64_t *id);
/* Takes what a stopping daemon flushed from the stream: a partial row, or a filter's tail. `output`
 * needs the room for a piece of no samples. The outcome's count is 0 if there is nothing. */
int fftd_stream_rest(fftd_stream *stream, void *output, struct fftd_outcome *outcome);

/* An array of zeros, of 1 to FFTD_MAX_RANK dimensions, in the device's memory. A client's jobs on
 * such arrays run in the order of their submission. One that fails leaves its output failed until a
 * job overwrites all of it, and jobs that read it meanwhile fail with the same cause. */
int fftd_device_create(fftd_client *client, uint32_t dtype, uint32_t rank, const uint64_t *shape,
                       fftd_device_array **array);
/* Makes a view of the same memory, without calling the daemon. `offset` and `strides` count
 * elements from the first of `array`, and may be negative. NULL strides mean C order. */
int fftd_device_view(const fftd_device_array *array, int64_t offset, uint32_t rank,
                     const uint64_t *shape, const int64_t *strides, fftd_device_array **view);
/* Views and unfinished jobs keep the memory alive. Accepts NULL. */
void fftd_device_destroy(fftd_device_array *array);
/* Copy all of an array or a view from or to the host, in C order, and wait for the copy. */
int fftd_device_write(const fftd_device_array *array, const void *samples);
int fftd_device_read(const fftd_device_array *array, void *samples);
/* Like fftd_submit(): copies `input` to `device_output`, or `device_input` to `output`. */
int fftd_submit_copy(fftd_client *client, const struct fftd_job *job, uint64_t *id);
/* Like fftd_submit(), but takes no FFTD_TIMED. With no steps, the job finishes after all earlier
 * jobs on device arrays. */
int fftd_submit_steps(fftd_client *client, const struct fftd_steps *steps, uint64_t *id);

#define FFTD_ANY_JOB 0
/* Takes the outcome of job `id`, or with FFTD_ANY_JOB of the first to finish, and returns that
 * job's error code. Returns FFTD_TIMEOUT if none came in time, and FFTD_INVALID for an endless wait
 * with no such job. `outcome` may be NULL. */
int fftd_wait(fftd_client *client, uint64_t id, int timeout_ms, struct fftd_outcome *outcome);
/* Asks to drop a job. Its outcome still comes: FFTD_CANCELLED, or its result if it was too late. */
int fftd_cancel(fftd_client *client, uint64_t id);
/* A descriptor for poll() or epoll, owned by the client. When it is readable, call fftd_wait() with
 * FFTD_ANY_JOB and a timeout of 0 until that returns FFTD_TIMEOUT. */
int fftd_descriptor(fftd_client *client, int *descriptor);

/* The daemon's status as a JSON object. Release it with free(). */
int fftd_status(fftd_client *client, char **json);

#ifdef __cplusplus
}
#endif
#endif
