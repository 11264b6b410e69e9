// Usage: pingpong TRIPS USE_PIPES CPU CPU
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static long trips, counter;
static int use_pipes, cpus[2], pipes[2][2];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turns[2] = {PTHREAD_COND_INITIALIZER, PTHREAD_COND_INITIALIZER};

static void need(int ok, const char *what) {
	if (!ok) {
		perror(what);
		exit(1);
	}
}

static void pin(int cpu) {
#ifdef __linux__
	cpu_set_t *set = CPU_ALLOC(cpu + 1);
	size_t size = CPU_ALLOC_SIZE(cpu + 1);
	CPU_ZERO_S(size, set);
	CPU_SET_S(cpu, size, set);
	need(sched_setaffinity(0, size, set) == 0, "pinning");
	CPU_FREE(set);
#else
	(void)cpu;
	fputs("pinning a thread needs Linux\n", stderr);
	exit(1);
#endif
}

static void play_with_pipes(int side) {
	long ball = 0;
	for (long i = 0; i < trips; i++) {
		if (side == 1) need(read(pipes[1][0], &ball, sizeof ball) == sizeof ball, "read");
		ball++;
		need(write(pipes[1 - side][1], &ball, sizeof ball) == sizeof ball, "write");
		if (side == 0) need(read(pipes[0][0], &ball, sizeof ball) == sizeof ball, "read");
	}
	if (side == 0) counter = ball;
}

static void play_with_condition(int side) {
	for (long i = 0; i < trips; i++) {
		pthread_mutex_lock(&mutex);
		while (counter % 2 != side) pthread_cond_wait(&turns[side], &mutex);
		counter++;
		pthread_mutex_unlock(&mutex);
		pthread_cond_signal(&turns[1 - side]); // after the unlock, so that the other does not wake to a held mutex
	}
}

static void *play(void *side_pointer) {
	int side = *(int *)side_pointer;
	pin(cpus[side]);
	(use_pipes ? play_with_pipes : play_with_condition)(side);
	return NULL;
}

int main(int argc, char **argv) {
	if (argc != 5) return 2;
	trips = atol(argv[1]);
	use_pipes = atoi(argv[2]);
	int sides[2] = {0, 1};
	for (int i = 0; i < 2; i++) {
		cpus[i] = atoi(argv[3 + i]);
		need(pipe(pipes[i]) == 0, "pipe");
	}
	struct timespec start, end;
	clock_gettime(CLOCK_MONOTONIC, &start);
	pthread_t other;
	need(pthread_create(&other, NULL, play, &sides[1]) == 0, "starting a thread");
	play(&sides[0]);
	pthread_join(other, NULL);
	clock_gettime(CLOCK_MONOTONIC, &end);
	printf("%ld %lld\n", counter, (end.tv_sec - start.tv_sec) * 1000000000LL + end.tv_nsec - start.tv_nsec);
	return 0;
}
