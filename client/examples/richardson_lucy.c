/* Sharpens a blurred star field by Richardson-Lucy deconvolution. The images stay on the device,
 * and all the iterations are one job. With an argument it saves the blurred and the sharpened image
 * there, as raw floats.
 *     cc richardson_lucy.c $(pkg-config --cflags --libs fftd) -lm */
#include <fftd.h>
#include <math.h>
#include <stdio.h>

enum { SIDE = 64, PSF_SIDE = 9, ITERATIONS = 50 };

static const struct star {
    int y, x;
    float flux;
} stars[] = { { 20, 20, 900 }, { 20, 25, 600 }, { 45, 12, 300 }, { 38, 50, 500 } };
#define STARS (sizeof stars / sizeof *stars)

/* The point spread function: a Gaussian that is a little off centre, and sums to 1. */
static void draw_psf(float psf[PSF_SIDE][PSF_SIDE])
{
    float sum = 0;
    for (int y = 0; y < PSF_SIDE; y++)
        for (int x = 0; x < PSF_SIDE; x++)
            sum += psf[y][x] = expf(-powf(hypotf((float)y - 4, (float)x - 4.5F), 2) / 6);
    for (int y = 0; y < PSF_SIDE; y++)
        for (int x = 0; x < PSF_SIDE; x++)
            psf[y][x] /= sum;
}

static void observe(float psf[PSF_SIDE][PSF_SIDE], float image[SIDE][SIDE])
{
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            image[y][x] = 1; /* the sky */
    for (const struct star *star = stars; star < stars + STARS; star++)
        for (int y = 0; y < PSF_SIDE; y++)
            for (int x = 0; x < PSF_SIDE; x++)
                image[star->y + y - PSF_SIDE / 2][star->x + x - PSF_SIDE / 2] +=
                    star->flux * psf[y][x];
}

static int create_image(fftd_client *client, uint64_t side, const void *pixels,
                        fftd_device_array **image)
{
    return fftd_device_create(client, FFTD_F32, 2, (uint64_t[]){ side, side }, image) ||
           (pixels && fftd_device_write(*image, pixels));
}

/* fftd_close() frees the arrays. */
static int deconvolve(fftd_client *client, const void *psf_pixels, const void *blurred, void *sharp)
{
    fftd_device_array *psf, *observed, *estimate, *ratio, *correction;
    if (create_image(client, PSF_SIDE, psf_pixels, &psf) ||
        create_image(client, SIDE, blurred, &observed) ||
        create_image(client, SIDE, blurred, &estimate) ||
        create_image(client, SIDE, NULL, &ratio) || create_image(client, SIDE, NULL, &correction))
        return 1;

    const struct fftd_spec convolve = { .size = sizeof convolve,
                                        .transform = FFTD_CONVOLVE,
                                        .dtype = FFTD_F32,
                                        .rank = 2,
                                        .shape = { SIDE, SIDE },
                                        .axis_count = 2,
                                        .axes = { 0, 1 },
                                        .mode = FFTD_MODE_SAME };
    struct fftd_spec correlate = convolve;
    correlate.transform = FFTD_CORRELATE;

    /* estimate *= correlate(observed / convolve(estimate, psf), psf) */
    const struct fftd_step iteration[] = {
        { .size = sizeof *iteration,
          .output = ratio,
          .spec = &convolve,
          .input = estimate,
          .filter = psf },
        { .size = sizeof *iteration,
          .output = ratio,
          .expression = "a / b",
          .operands = (struct fftd_operand[]){ { .array = observed }, { .array = ratio } },
          .operand_count = 2 },
        { .size = sizeof *iteration,
          .output = correction,
          .spec = &correlate,
          .input = ratio,
          .filter = psf },
        { .size = sizeof *iteration,
          .output = estimate,
          .expression = "a * b",
          .operands = (struct fftd_operand[]){ { .array = estimate }, { .array = correction } },
          .operand_count = 2 },
    };
    const struct fftd_steps loop = { .size = sizeof loop,
                                     .steps = iteration,
                                     .count = sizeof iteration / sizeof *iteration,
                                     .repeats = ITERATIONS,
                                     .flags = FFTD_NO_OUTCOME };
    /* The read comes after the loop, and reports its failure too. */
    return fftd_submit_steps(client, &loop, NULL) || fftd_device_read(estimate, sharp);
}

static int save(const char *path, const void *images, size_t bytes)
{
    FILE *file = fopen(path, "wbx");
    int failed = !file || fwrite(images, bytes, 1, file) != 1;
    if ((file && fclose(file)) || failed) {
        perror(path);
        return 1;
    }
    return 0;
}

int main(int argc, char **argv)
{
    enum { BLURRED, SHARP };
    static float psf[PSF_SIDE][PSF_SIDE], images[2][SIDE][SIDE];
    draw_psf(psf);
    observe(psf, images[BLURRED]);

    fftd_client *client;
    int failed =
        fftd_connect(NULL, &client) || deconvolve(client, psf, images[BLURRED], images[SHARP]);
    if (failed)
        fprintf(stderr, "richardson_lucy: %s\n", fftd_last_error());
    fftd_close(client);
    if (failed || (argc > 1 && save(argv[1], images, sizeof images)))
        return 1;

    size_t sharper = 0;
    for (const struct star *star = stars; star < stars + STARS; star++) {
        float before = images[BLURRED][star->y][star->x], after = images[SHARP][star->y][star->x];
        printf("star of flux %3.0f: its pixel had %5.1f, and has %5.1f\n", star->flux, before,
               after);
        sharper += after > 3 * before;
    }
    return sharper != STARS;
}
