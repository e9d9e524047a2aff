/* Clip-SGD over the protocol of docs/plugging-in.md.
 *
 *     cc -O2 -o clip_sgd examples/clip_sgd.c -lm
 *     tailproof check exec:./clip_sgd --as clip-sgd
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static void receive(double *numbers, int count) {
    for (int i = 0; i < count; i++)
        if (scanf("%lf", &numbers[i]) != 1) exit(0); /* the harness is done */
}

/* Send a request with a point, and read the numbers of its answer. */
static void ask(const char *request, const double *point, int d, double *answer, int count) {
    printf("%s", request);
    for (int i = 0; i < d; i++) printf(" %.17g", point[i]);
    printf("\n");
    fflush(stdout);
    receive(answer, count);
}

static double schedule(const char *name, long t) {
    char request[64];
    double value;
    snprintf(request, sizeof request, "get %s %ld", name, t);
    ask(request, NULL, 0, &value, 1);
    return value;
}

static void run(int d) {
    double x[d], g[d], go_on = 1;
    receive(x, d);
    for (long t = 1; go_on; t++) {
        double step = schedule("step", t), threshold = schedule("threshold", t), norm = 0;
        ask("gradient 0", x, d, g, d);
        for (int i = 0; i < d; i++) norm = hypot(norm, g[i]);
        for (int i = 0; i < d; i++) x[i] -= step * (norm > threshold ? g[i] / norm * threshold : g[i]);
        ask("project", x, d, x, d);
        ask("yield", x, d, &go_on, 1);
    }
}

int main(void) {
    for (;;) {
        double dimensions[2];
        receive(dimensions, 2);
        run((int)dimensions[0]);
    }
}
