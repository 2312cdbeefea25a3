/* droplet.c: solves the Allen-Cahn equation, in a loop whose arrays stay on the device. */
#include <fftd.h>
#include <math.h>
#include <stdio.h>

enum { SIDE = 128, BINS = SIDE / 2 + 1, REPEATS = 500 };

static float field[SIDE][SIDE]; /* 1 inside the droplet, and -1 outside */
static float decay[SIDE][BINS]; /* what one step of diffusion leaves of each frequency */

static int evolve(fftd_client *client)
{
    struct fftd_spec forward = { .size = sizeof forward }, inverse = { .size = sizeof inverse };
    const uint64_t shape[] = { SIDE, SIDE }, half[] = { SIDE, BINS };
    fftd_device_array *u, *spectrum, *factor;
    if (fftd_spec_parse("rfft f32 128x128 axes=0,1", &forward) ||
        fftd_spec_parse("irfft cf32 128x65 axes=0,1", &inverse) ||
        fftd_device_create(client, FFTD_F32, 2, shape, &u) ||
        fftd_device_create(client, FFTD_CF32, 2, half, &spectrum) ||
        fftd_device_create(client, FFTD_F32, 2, half, &factor) || fftd_device_write(u, field) ||
        fftd_device_write(factor, decay))
        return 1;

    const struct fftd_step steps[] = {
        { .size = sizeof *steps, .output = spectrum, .spec = &forward, .input = u },
        { .size = sizeof *steps,
          .output = spectrum,
          .expression = "a * b",
          .operands = (struct fftd_operand[]){ { .array = spectrum }, { .array = factor } },
          .operand_count = 2 },
        { .size = sizeof *steps, .output = u, .spec = &inverse, .input = spectrum },
        { .size = sizeof *steps,
          .output = u,
          .expression = "a + (a - a * a * a) / 2",
          .operands = (struct fftd_operand[]){ { .array = u } },
          .operand_count = 1 },
    };
    const struct fftd_steps loop = { .size = sizeof loop,
                                     .steps = steps,
                                     .count = sizeof steps / sizeof *steps,
                                     .repeats = REPEATS,
                                     .flags = FFTD_NO_OUTCOME };
    return fftd_submit_steps(client, &loop, NULL) || fftd_device_read(u, field);
}

int main(void)
{
    const double pi = acos(-1);
    for (int y = 0; y < SIDE; y++) {
        for (int x = 0; x < SIDE; x++)
            field[y][x] = hypot(y - SIDE / 2.0, x - SIDE / 2.0) < 40 ? 1 : -1;
        for (int x = 0; x < BINS; x++) {
            double k = 2 * pi * hypot(y < BINS ? y : y - SIDE, x) / SIDE;
            decay[y][x] = (float)exp(-k * k / 2);
        }
    }

    fftd_client *client;
    int failed = fftd_connect(NULL, &client) || evolve(client);
    if (failed)
        fprintf(stderr, "droplet: %s\n", fftd_last_error());
    fftd_close(client); /* frees the device arrays too */
    if (failed)
        return 1;

    double area = 0;
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            area += (field[y][x] + 1) / 2;
    printf("the radius fell from 40 to %.1f\n", sqrt(area / pi));
    return 0;
}
