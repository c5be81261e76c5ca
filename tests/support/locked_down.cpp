// locked_down COMMAND...: runs a command with io_uring denied, as a container's default policy has
// it, and with O_DIRECT refused, as by many FUSE and network file systems.
#include <fcntl.h>
#include <seccomp.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>

int main(int argc, char** argv) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  const scmp_arg_cmp sets_flags{1, SCMP_CMP_EQ, F_SETFL, 0};
  const scmp_arg_cmp is_direct{2, SCMP_CMP_MASKED_EQ, O_DIRECT, O_DIRECT};
  const bool is_set =
      seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(io_uring_setup), 0) == 0 &&
      seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(openat), 1, is_direct) == 0 &&
      seccomp_rule_add(filter, SCMP_ACT_ERRNO(EINVAL), SCMP_SYS(fcntl), 2, sets_flags, is_direct) ==
          0 &&
      seccomp_load(filter) == 0;
  if (is_set && argc > 1) execvp(argv[1], argv + 1);
  std::perror("locked_down");
  seccomp_release(filter);
  return 125;
}
