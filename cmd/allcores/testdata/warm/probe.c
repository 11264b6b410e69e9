// A program that tells what its first argument asks for.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

extern int version, loaded_in;
extern unsigned long long drawn, reseeded;

static void show(const char *path) {
	FILE *file = fopen(path, "r");
	for (int c; (c = getc(file)) != EOF;) putchar(c ? c : '|');
	fclose(file);
	putchar('\n');
}

// describe prints all that must be the same in a warm process and a fresh one.
static void describe(int argc, char **argv, char **envp) {
	struct stat file;
	struct sigaction action;
	sigset_t blocked;
	cpu_set_t cpus;
	for (int i = 0; i < argc; i++) printf("argument [%s]\n", argv[i]);
	printf("environment follows %d, name %s\n", envp == argv + argc + 1, program_invocation_name);
	printf("run as %s in %s\n", (char *)getauxval(AT_EXECFN), get_current_dir_name());
	show("/proc/self/cmdline");
	show("/proc/self/environ");
	show("/proc/self/comm");
	show("/proc/self/limits");
	show("/proc/self/cgroup");
	for (int fd = 0; fd < 64; fd++)
		if (!fstat(fd, &file)) printf("descriptor %d: %o %x\n", fd, file.st_mode & S_IFMT, fcntl(fd, F_GETFL));
	sigprocmask(0, NULL, &blocked);
	for (int signal = 1; signal < 32; signal++)
		if (!sigaction(signal, NULL, &action)) printf("%d%d ", action.sa_handler == SIG_IGN, sigismember(&blocked, signal));
	pthread_getaffinity_np(pthread_self(), sizeof cpus, &cpus);
	printf("\nleads %d %d, nice %d, CPUs %d\n", getpgrp() == getpid(), getsid(0) == getpid(), getpriority(PRIO_PROCESS, 0), CPU_COUNT(&cpus));
}

int main(int argc, char **argv, char **envp) {
	const char *what = argv[1];
	if (!strcmp(what, "describe")) describe(argc, argv, envp);
	if (!strcmp(what, "status")) show("/proc/self/status");
	if (!strcmp(what, "start")) puts(loaded_in == getpid() ? "fresh" : "warm");
	if (!strcmp(what, "version")) printf("%d\n", version);
	if (!strcmp(what, "drawn")) printf("%llx\n", drawn);
	if (!strcmp(what, "reseeded")) printf("%llx\n", reseeded);
	if (!strcmp(what, "seed")) printf("%llx\n", *(unsigned long long *)getauxval(AT_RANDOM));
	if (!strcmp(what, "copy")) printf("%d\n", loaded_in);
	if (!strcmp(what, "kill-copy") && loaded_in != getpid()) kill(loaded_in, SIGKILL);
	if (!strcmp(what, "replace")) rename(argv[2], argv[3]);
	if (!strcmp(what, "crash")) pthread_kill(pthread_self(), SIGSEGV);
	if (!strcmp(what, "hang")) {
		FILE *file = fopen(argv[2], "w");
		fprintf(file, "%d %d\n", loaded_in, getpid());
		fclose(file);
		pause();
	}
	return 0;
}
