/* tile-run: runs a program with the drop-ins preloaded, and then says what they did. */
#include "interfaces/run/run.h"

#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <getopt.h>
#include <link.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* As in env and the shells. */
enum { EXIT_OWN_FAILURE = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127, EXIT_BY_SIGNAL = 128 };

static const char usage[] =
    "Usage: tile-run [--quiet] PROGRAM [ARGUMENT]...\n"
    "Runs PROGRAM so that tile serves its Cholesky calls of LAPACK, cuSOLVER and ScaLAPACK.\n"
    "At exit it lists on stderr the calls that tile took, those it passed on, and why.\n"
    "  -q, --quiet  count nothing and print nothing\n"
    "  -h, --help   print this\n"
    "  --version    print tile's version\n"
    "The exit status is the program's.\n";

static void append_to(const char *variable, const char *text, size_t length) {
    const char *old = getenv(variable);
    char *value = NULL;
    if (asprintf(&value, "%s%s%.*s", old ? old : "", old && *old ? ":" : "", (int)length, text) <
            0 ||
        setenv(variable, value, 1))
        err(EXIT_OWN_FAILURE, "cannot set %s", variable);
    free(value);
}

/* The loader finds the library beside this program, or in the installation's folder. It goes after
 * any others, since a sanitizer's must be first. */
static void preload(const char *name) {
    struct link_map *object = NULL;
    void *library = dlopen(name, RTLD_LAZY);
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &object))
        errx(EXIT_OWN_FAILURE, "%s", dlerror());
    const char *path = object->l_name;
    if (strchr(path, ':'))
        errx(EXIT_OWN_FAILURE, "the loader cannot preload %s, since its path has a colon", path);
    if (strchr(path, ' ')) { /* which separates the entries of LD_PRELOAD */
        append_to("LD_LIBRARY_PATH", path, strlen(path) - strlen(name));
        path = name;
    }
    append_to("LD_PRELOAD", path, strlen(path));
}

/* The file has no name, so nothing is left behind. The program opens it through this process. */
static const ledger *create_ledger(void) {
    char path[64];
    const int file = memfd_create("tile-run", MFD_CLOEXEC);
    void *book = file < 0 || ftruncate(file, sizeof(ledger))
                     ? MAP_FAILED
                     : mmap(NULL, sizeof(ledger), PROT_READ, MAP_SHARED, file, 0);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", (int)getpid(), file);
    if (book == MAP_FAILED || setenv(LEDGER_VARIABLE, path, 1))
        err(EXIT_OWN_FAILURE, "cannot share a count of the calls");
    return book;
}

static _Noreturn void become(char **command) {
    execvp(command[0], command);
    err(errno == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN, "cannot run %s", command[0]);
}

/* Returns the program's wait status. Signals that are sent to this process go on to the program,
 * while those from a terminal reach it by themselves. */
static int run(char **command) {
    static const int passed[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGCHLD};
    sigset_t awaited, before;
    sigemptyset(&awaited);
    for (size_t i = 0; i < sizeof passed / sizeof *passed; i++)
        sigaddset(&awaited, passed[i]);
    signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &before);
    const pid_t child = fork();
    if (child < 0)
        err(EXIT_OWN_FAILURE, "cannot start a process");
    if (!child) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        sigprocmask(SIG_SETMASK, &before, NULL);
        become(command);
    }
    int status = 0;
    for (siginfo_t sent; waitpid(child, &status, WNOHANG) == 0;)
        if (sigwaitinfo(&awaited, &sent) > 0 && sent.si_code <= SI_USER)
            kill(child, sent.si_signo);
    return status;
}

/* Ends as the program did, but leaves no second core file. */
static int end_like(int status) {
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t none;
    sigemptyset(&none);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    signal(WTERMSIG(status), SIG_DFL);
    sigprocmask(SIG_SETMASK, &none, NULL);
    raise(WTERMSIG(status));
    return EXIT_BY_SIGNAL + WTERMSIG(status);
}

int main(int argc, char **argv) {
    static const struct option options[] = {
        {"quiet", .val = 'q'}, {"help", .val = 'h'}, {"version", .val = 'v'}, {0}};
    static const char *const drop_ins[] = {DROP_INS};
    bool quiet = false;
    int option = 0;
    while ((option = getopt_long(argc, argv, "+qh", options, NULL)) == 'q')
        quiet = true;
    if (option == 'h' || option == 'v')
        return fputs(option == 'h' ? usage : "tile " VERSION "\n", stdout) < 0;
    if (option != -1 || optind == argc) {
        fputs(usage, stderr);
        return EXIT_OWN_FAILURE;
    }
    char **command = argv + optind;
    for (size_t i = 0; i < sizeof drop_ins / sizeof *drop_ins; i++)
        preload(drop_ins[i]);
    if (quiet)
        become(command);
    const ledger *book = create_ledger();
    const int status = run(command);
    signal(SIGPIPE, SIG_IGN);
    if (!WIFEXITED(status) || WEXITSTATUS(status) < EXIT_CANNOT_RUN ||
        WEXITSTATUS(status) > EXIT_NOT_FOUND)
        tl_print_summary(book, command);
    return end_like(status);
}
