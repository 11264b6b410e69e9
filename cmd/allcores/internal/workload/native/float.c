// Usage: float TERMS
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

int main(int argc, char **argv) {
	if (argc != 2) return 2;
	long terms = atol(argv[1]);
	struct timespec start, end;
	clock_gettime(CLOCK_MONOTONIC, &start);
	double sum = 0;
	for (long i = 0; i < terms; i++) {
		double t = 10000 + 0.01 * i;
		sum += t * t - t;
	}
	volatile double result = sum; // or the loop could move past the clock
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%.17g %lld\n", result, (end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec);
	return 0;
}
