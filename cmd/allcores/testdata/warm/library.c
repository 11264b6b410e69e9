// A library whose constructor does what $AT_LOAD says.
#define _GNU_SOURCE
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

int version = VERSION;
int loaded_in;
unsigned long long drawn, reseeded;

static void *idle(void *unused) { pause(); return unused; }
static void reseed(void) { getentropy(&reseeded, sizeof reseeded); }

static int is_traced(void) {
	char status[4096] = "";
	int file = open("/proc/self/status", O_RDONLY);
	read(file, status, sizeof status - 1);
	close(file);
	return !strstr(status, "TracerPid:\t0");
}

__attribute__((constructor)) static void load(int argc, char **argv) {
	const char *what = getenv("AT_LOAD") ? getenv("AT_LOAD") : "";
	pthread_t thread;
	timer_t timer;
	sigset_t blocked;
	char byte;
	loaded_in = getpid();
	getentropy(&drawn, sizeof drawn);
	reseed();
	pthread_atfork(NULL, NULL, reseed);

	if (!strcmp(what, "print")) write(2, "loading\n", 8);
	if (!strcmp(what, "read")) read(0, &byte, 1);
	if (!strcmp(what, "seek")) lseek(0, 0, SEEK_CUR);
	if (!strcmp(what, "thread")) pthread_create(&thread, NULL, idle, NULL);
	if (!strcmp(what, "child") && fork() == 0) _exit(0);
	if (!strcmp(what, "alarm")) alarm(1000);
	if (!strcmp(what, "timer")) timer_create(CLOCK_MONOTONIC, NULL, &timer);
	if (!strcmp(what, "open")) open("/dev/null", O_RDONLY);
	if (!strcmp(what, "share")) mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (!strcmp(what, "lock")) mlock(&drawn, 1);
	if (!strcmp(what, "chdir")) chdir("/");
	if (!strcmp(what, "exit")) _exit(0);
	if (!strcmp(what, "slow")) usleep(500000);
	if (!strcmp(what, "hang") && is_traced()) sleep(20);
	if (!strcmp(what, "input")) access(argv[argc - 1], F_OK);
	if (!strcmp(what, "log")) close(open("log", O_WRONLY | O_CREAT, 0666));
	if (!strcmp(what, "mkdir")) mkdir("scratch", 0777);
	if (!strcmp(what, "redirect")) dup2(1, 2);
	if (!strcmp(what, "wipe")) madvise(mmap(NULL, 1, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 1, MADV_WIPEONFORK);
	if (!strcmp(what, "flag") && !strcmp(argv[argc - 1], "--flag")) version = 0;
	if (!strcmp(what, "cmdline")) close(open("/proc/self/cmdline", O_RDONLY));
	if (!strcmp(what, "config")) {
		int dir = open("config", O_RDONLY), file = openat(dir, "version", O_RDONLY);
		if (read(file, &byte, 1) == 1) version = byte - '0';
		close(file);
		close(dir);
	}
	if (!strcmp(what, "signal")) {
		sigemptyset(&blocked);
		sigaddset(&blocked, SIGUSR1);
		sigprocmask(SIG_BLOCK, &blocked, NULL);
		raise(SIGUSR1);
	}
}
