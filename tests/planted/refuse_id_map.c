// Preloaded, this answers as Ubuntu 24.04 does to a user who is not root: a user namespace is
// granted, and setting up its IDs is then refused.
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int unshare(int flags) {
  if (!(flags & CLONE_NEWUSER)) return errno = EPERM, -1;
  return syscall(SYS_unshare, flags);
}

int open64(const char* path, int flags, ...) {
  va_list rest;
  va_start(rest, flags);
  const int mode = va_arg(rest, int);
  va_end(rest);
  if (!strncmp(path, "/proc/", 6) && (strstr(path, "id_map") || strstr(path, "setgroups"))) {
    return errno = EACCES, -1;
  }
  return syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}
