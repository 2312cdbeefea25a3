/* Finds how far images are shifted against a reference, by phase correlation. The reference stays
 * with the daemon, and only seven numbers come back for each image.
 *     cc registration.c $(pkg-config --cflags --libs fftd) -lm */
#include <fftd.h>
#include <math.h>
#include <stdio.h>

enum { SIDE = 64, IMAGES = 3 };

struct peak {
    double value, index[2], neighbours[2][2]; /* for each axis: before and after */
};

/* A point source seen through band-limited optics, in a field that wraps around. */
static double blur(double distance)
{
    double sum = 1;
    for (int k = 1; k <= SIDE / 2; k++)
        sum += (k < SIDE / 2 ? 2 : 1) * cos(2 * acos(-1) * k * distance / SIDE);
    return sum / SIDE;
}

static void draw_stars(float image[SIDE][SIDE], const double shift[2])
{
    static const double stars[][3] = { { 9, 14, 8 }, { 40, 21, 3 }, { 27, 50, 2 }, { 55, 37, 1 } };
    for (size_t i = 0; i < sizeof stars / sizeof *stars; i++)
        for (int y = 0; y < SIDE; y++) {
            double row = stars[i][2] * blur(y - stars[i][0] - shift[0]);
            for (int x = 0; x < SIDE; x++)
                image[y][x] += (float)(row * blur(x - stars[i][1] - shift[1]));
        }
}

/* The peak is a sinc, so its ratio to the larger neighbour gives the fraction of a pixel. */
static double shift_along(const struct peak *peak, int axis)
{
    double before = peak->neighbours[axis][0], after = peak->neighbours[axis][1];
    double fraction =
        after > before ? after / (after + peak->value) : -before / (before + peak->value);
    return remainder(peak->index[axis] + fraction, SIDE);
}

int main(void)
{
    static const double still[2],
        shifts[IMAGES][2] = { { 3, -7 }, { -0.25, 12.4 }, { 20.7, -1.3 } };
    static float reference[SIDE][SIDE], images[IMAGES][SIDE][SIDE];
    draw_stars(reference, still);
    for (int i = 0; i < IMAGES; i++)
        draw_stars(images[i], shifts[i]);

    fftd_client *client;
    fftd_array *filter = NULL;
    int failed =
        fftd_connect(NULL, &client) ||
        fftd_array_create(client, FFTD_F32, 2, (uint64_t[]){ SIDE, SIDE }, reference, &filter);
    struct fftd_spec spec = { .size = sizeof spec,
                              .transform = FFTD_CORRELATE,
                              .dtype = FFTD_F32,
                              .rank = 3,
                              .shape = { IMAGES, SIDE, SIDE },
                              .axis_count = 2,
                              .axes = { 1, 2 },
                              .filter = filter,
                              .mode = FFTD_MODE_CIRCULAR,
                              .whiten = 1,
                              .peak = 1 };
    struct peak peaks[IMAGES];
    failed = failed || fftd_run(client, &spec, images, peaks);
    if (failed)
        fprintf(stderr, "registration: %s\n", fftd_last_error());
    fftd_close(client);

    int right = 0;
    for (int i = 0; i < IMAGES && !failed; i++) {
        double down = shift_along(&peaks[i], 0), across = shift_along(&peaks[i], 1);
        printf("image %d: %6.2f down, %6.2f across\n", i, down, across);
        right += hypot(down - shifts[i][0], across - shifts[i][1]) < 0.05;
    }
    return right != IMAGES;
}
