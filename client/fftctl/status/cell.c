#include "client/fftctl/status/cell.h"

#include <pwd.h>

#include "client/fftctl/report.h"

double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

void print_text_at(FILE *stream, const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    report_text(stream, text && *text ? text : "-");
}

struct cell cell_count(double count)
{
    struct cell cell;
    snprintf(cell.text, sizeof cell.text, "%.0f", count);
    return cell;
}

static struct cell scaled(double value, double step, const char *const *units)
{
    size_t unit = 0;
    for (; value >= step && units[unit + 1]; unit++)
        value /= step;
    struct cell cell;
    snprintf(cell.text, sizeof cell.text, "%.*f %s", unit ? 1 : 0, value, units[unit]);
    return cell;
}

struct cell cell_bytes(double bytes)
{
    return scaled(bytes, 1024, (const char *[]){ "B", "KiB", "MiB", "GiB", "TiB", "PiB", NULL });
}

struct cell cell_rate(double bytes_per_s)
{
    return scaled(bytes_per_s, 1000, (const char *[]){ "B/s", "kB/s", "MB/s", "GB/s", NULL });
}

struct cell cell_duration(double ns)
{
    if (ns <= 0)
        return (struct cell){ "-" };
    return scaled(ns, 1000, (const char *[]){ "ns", "us", "ms", "s", NULL });
}

struct cell cell_user(const json_t *holder)
{
    double uid = number_at(holder, "uid"), token_line = number_at(holder, "token_line");
    struct cell cell = cell_count(uid);
    if (token_line > 0) {
        snprintf(cell.text, sizeof cell.text, "token:%.0f", token_line);
        return cell;
    }
    const struct passwd *user = getpwuid((uid_t)uid);
    if (user)
        snprintf(cell.text, sizeof cell.text, "%s", user->pw_name);
    return cell;
}
